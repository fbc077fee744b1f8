"""Grid search and greedy feature search, judged by the errors pooled over given folds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from instbench.arrays import Floats, Fold, Ints
from instbench.errors import UsageError, unknown_name
from instbench.parallel import in_worker, parallel_map
from instbench.progress import progress_bar

# Among settings that tie, the lowest values of these win, in this order.
SIMPLER_WHEN_LOWER = ("degree", "C", "gamma")
# With few candidates left, each runs several folds at once, so that cores don't idle.
FEWEST_FITS_AT_ONCE = 4


@dataclass(frozen=True)
class Step:
    """A column that a feature search added or removed, and the error after doing so."""

    column: int
    error: float


@dataclass(frozen=True)
class Choice:
    """What a search chose. Its error is optimistic, as the same folds made the choice."""

    params: dict[str, Any]
    columns: tuple[int, ...]
    error: float
    trace: tuple[Step, ...] = ()


def search_grid(
    model: Any, grid: Mapping[str, Sequence[Any]], X: Floats, y: Ints, folds: Sequence[Fold]
) -> Choice:
    """The setting of `model` with the fewest errors, on features standardised in each fold.

    Ties go to the lowest degree, then C, then gamma. Otherwise the value listed first wins, as it
    does where those three have values that aren't numbers, such as gamma="scale".
    """
    from sklearn.base import clone

    settings = _simplest_first(grid)
    columns = tuple(range(X.shape[1]))
    candidates = [_Candidate(clone(model).set_params(**setting), columns) for setting in settings]
    splits = _splits(X, y, folds)
    race = _Race(candidates, splits)
    race.climb_ladders("Grid search")
    best, errors = race.run("Grid search")
    return Choice(settings[best], columns, errors / _tested(splits))


def search_features(
    model: Any, direction: Literal["forward", "backward"], X: Floats, y: Ints, folds: Sequence[Fold]
) -> Choice:
    """Add or remove the column that leaves the fewest errors, until every step would add errors.

    So a step that ties with the current error is taken. Among columns that tie, the lowest is
    added or removed. At least one column is always chosen.
    """
    if direction not in ("forward", "backward"):
        raise UsageError(unknown_name("direction", direction, ("forward", "backward")))
    splits = _splits(X, y, folds)
    tested = _tested(splits)
    unmoved = list(range(X.shape[1]))
    chosen: set[int] = set()
    current = tested
    if direction == "backward":
        chosen = set(unmoved)
        _, current = _Race([_Candidate(model, tuple(unmoved))], splits).run("All features")

    trace: list[Step] = []
    while unmoved and (direction == "forward" or len(chosen) > 1):
        candidates = [_Candidate(model, tuple(sorted(chosen ^ {column}))) for column in unmoved]
        title = f"{direction.capitalize()} search, step {len(trace) + 1}"
        best, errors = _Race(candidates, splits).run(title, limit=current)
        if errors > current:
            break
        column, current = unmoved.pop(best), errors
        chosen ^= {column}
        trace.append(Step(column, current / tested))
    return Choice({}, tuple(sorted(chosen)), current / tested, tuple(trace))


def _simplest_first(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    axes = {name: list(grid[name]) for name in (*SIMPLER_WHEN_LOWER, *grid) if name in grid}
    for name, values in axes.items():
        if not values:
            raise UsageError(f"The grid has no values for {name}. List some, or leave it out.")
        if name in SIMPLER_WHEN_LOWER and not any(isinstance(value, str) for value in values):
            values.sort()
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


class _Candidate(NamedTuple):
    model: Any
    columns: tuple[int, ...]


class _Split(NamedTuple):
    """A fold, with the scaling learnt from its training rows."""

    X: Floats
    y: Ints
    fold: Fold
    mean: Floats
    scale: Floats

    def arrays(self, columns: Sequence[int]) -> tuple[Floats, Ints, Floats, Ints]:
        """Training features and labels, then test features and labels."""
        train, test = self.fold
        scaled = (self.X.take(columns, 1) - self.mean.take(columns)) / self.scale.take(columns)
        return scaled[train], self.y[train], scaled[test], self.y[test]


def _splits(X: Floats, y: Ints, folds: Sequence[Fold]) -> list[_Split]:
    from sklearn.preprocessing import StandardScaler

    splits = []
    for train, test in folds:
        if len(test):
            scaler = StandardScaler().fit(X[train])
            splits.append(_Split(X, y, (train, test), scaler.mean_, scaler.scale_))
    if not splits:
        raise UsageError("A search needs at least one fold with clips to test on.")
    return splits


def _tested(splits: Sequence[_Split]) -> int:
    return sum(len(split.fold[1]) for split in splits)


def _count_errors(task: tuple[_Candidate, _Split]) -> int:
    from instbench.evaluation.svm_shortcuts import predict

    (model, columns), split = task
    train, labels, test, truth = split.arrays(columns)
    return int((predict(model, train, labels, test) != truth).sum())


@contextmanager
def _progress(title: str, fits: int) -> Iterator[Callable[[int], object]]:
    if in_worker():
        yield lambda _: None
    else:
        with progress_bar(title, fits, "fits") as bar:
            yield bar.update


class _Race:
    """Finds the candidate with the fewest errors, and stops fitting those that can't be it."""

    def __init__(self, candidates: Sequence[_Candidate], splits: Sequence[_Split]) -> None:
        self.candidates, self.splits = candidates, splits
        # By candidate and fold: the errors, which count as 0 until that fit is done.
        self.errors = np.zeros((len(candidates), len(splits)), int)
        self.done = np.zeros(self.errors.shape, bool)

    def run(self, title: str, limit: float = np.inf) -> tuple[int, int]:
        """The first best candidate and its errors, or a figure over `limit` if all exceed that."""
        with _progress(title, int((~self.done).sum())) as advance:
            while cells := self._next_cells(limit):
                tasks = [(self.candidates[row], self.splits[fold]) for row, fold in cells]
                for cell, errors in zip(cells, parallel_map(_count_errors, tasks), strict=True):
                    self.errors[cell], self.done[cell] = errors, True
                    advance(1)
        totals = self.errors.sum(axis=1)
        return int(totals.argmin()), int(totals.min())

    def climb_ladders(self, title: str) -> None:
        """Score together the SVMs that differ only in C. All must use the same columns."""
        from instbench.evaluation.svm_shortcuts import climb, ladders

        models = [candidate.model for candidate in self.candidates]
        columns, splits = self.candidates[0].columns, self.splits
        classes = [len(np.unique(split.y[split.fold[0]])) for split in splits]
        tasks = [
            (ladder, fold) for ladder in ladders(models, classes) for fold in range(len(splits))
        ]

        def score(task: tuple[tuple[Any, dict[int, float]], int]) -> list[int]:
            (model, costs), fold = task
            train, labels, test, truth = splits[fold].arrays(columns)
            predictions = climb(model, list(costs.values()), train, labels, test)
            return [int((predicted != truth).sum()) for predicted in predictions]

        with _progress(title, sum(len(costs) for (_, costs), _ in tasks)) as advance:
            for ((_, costs), fold), errors in zip(tasks, parallel_map(score, tasks), strict=True):
                self.errors[list(costs), fold], self.done[list(costs), fold] = errors, True
                advance(len(costs))

    def _next_cells(self, limit: float) -> list[tuple[int, int]]:
        """The candidates and folds to fit next; none once the race is decided."""
        totals, finished = self.errors.sum(axis=1), self.done.all(axis=1)
        limit = min([limit, *totals[finished]])
        racing = np.flatnonzero(~finished & (totals <= limit))
        if not racing.size:
            return []
        if not self.done.any():
            folds_each = (len(self.splits) + 1) // 2
        elif not finished.any():
            # The leader at halfway finishes first, and sets the limit for the others.
            racing, folds_each = racing[[totals[racing].argmin()]], len(self.splits)
        else:
            folds_each = 1 if in_worker() else max(1, FEWEST_FITS_AT_ONCE // len(racing))
        return [
            (int(row), fold)
            for row in racing
            for fold in np.flatnonzero(~self.done[row])[:folds_each]
        ]
