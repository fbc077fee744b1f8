"""Grid search and greedy feature search, judged by the errors pooled over given folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

from instbench.arrays import Floats, Fold, Ints
from instbench.parallel import spread

# Among settings that tie, the lowest values of these win, in this order.
SIMPLER_WHEN_LOWER = ("degree", "C", "gamma")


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


def _errors(model: Any, columns: Sequence[int], X: Floats, y: Ints, folds: Sequence[Fold]) -> int:
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X = X[:, list(columns)]

    def wrong(fold: Fold) -> int:
        train, test = fold
        fitted = make_pipeline(StandardScaler(), clone(model)).fit(X[train], y[train])
        return int((fitted.predict(X[test]) != y[test]).sum())

    return sum(spread(wrong, folds))


def search_grid(
    model: Any, grid: Mapping[str, Sequence[Any]], X: Floats, y: Ints, folds: Sequence[Fold]
) -> Choice:
    """The setting with the fewest errors."""
    from sklearn.base import clone

    axes = {name: sorted(grid[name]) for name in SIMPLER_WHEN_LOWER if name in grid}
    axes |= {name: list(values) for name, values in grid.items() if name not in axes}
    settings = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    columns = tuple(range(X.shape[1]))
    errors = [_errors(clone(model).set_params(**s), columns, X, y, folds) for s in settings]
    tested = sum(len(test) for _, test in folds)
    return Choice(settings[errors.index(min(errors))], columns, min(errors) / tested)


def search_features(
    model: Any, direction: Literal["forward", "backward"], X: Floats, y: Ints, folds: Sequence[Fold]
) -> Choice:
    """Add or remove the best column, until every step would increase the error."""
    tested = sum(len(test) for _, test in folds)
    left = list(range(X.shape[1]))
    chosen = set() if direction == "forward" else set(left)
    current = _errors(model, left, X, y, folds) if chosen else tested
    trace = []
    while len(left) > (direction == "backward"):
        errors = [_errors(model, sorted(chosen ^ {column}), X, y, folds) for column in left]
        if min(errors) > current:
            break
        current = min(errors)
        column = left.pop(errors.index(current))
        chosen ^= {column}
        trace.append(Step(column, current / tested))
    return Choice({}, tuple(sorted(chosen)), current / tested, tuple(trace))
