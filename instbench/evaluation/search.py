"""Grid search and greedy feature search, judged by the losses pooled over given folds."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import StandardScaler

from instbench.arrays import Floats, Fold, Ints
from instbench.evaluation import svm_shortcuts
from instbench.evaluation.training import Choice, Setting, Step, Trainer
from instbench.features.table import gather
from instbench.models.fitted import model_failures
from instbench.parallel import in_worker, parallel_map
from instbench.progress import progress_bar

# Among settings that tie, the lowest values of these win, in this order.
SIMPLER_WHEN_LOWER = ("degree", "C", "gamma")


def search(trainer: Trainer, folds: Sequence[Fold]) -> Choice:
    """The recipe's grid, then its feature search."""
    judge = _Judge(trainer, folds)
    choice = _search_grid(judge) if trainer.recipe.grid else Choice({}, trainer.columns, 1)
    return _search_features(judge, choice) if trainer.recipe.select else choice


def _search_grid(judge: "_Judge") -> Choice:
    """Ties go to the lowest degree, then C, then gamma, and otherwise to the value listed first."""
    settings = [*map(judge.trainer.setting, _simplest_first(judge.trainer.recipe.grid))]
    errors = judge.errors(settings, "Grid search")
    best = settings[errors.argmin()]
    return Choice(best.params, best.columns, float(errors.min()))


def _simplest_first(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    axes = {name: list(grid[name]) for name in (*SIMPLER_WHEN_LOWER, *grid) if name in grid}
    for name, values in axes.items():
        if name in SIMPLER_WHEN_LOWER and all(isinstance(value, int | float) for value in values):
            values.sort()
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _search_features(judge: "_Judge", start: Setting) -> Choice:
    """Add or remove the column that leaves the fewest errors, until every step would add errors.

    So a step that ties with the current error is taken. Among columns that tie, the lowest is
    added or removed. At least one column is always chosen.
    """
    direction, unmoved = judge.trainer.recipe.select or "", list(start.columns)
    params = start.params
    chosen: set[int] = set()
    current = 1.0
    if direction == "backward":
        chosen = set(unmoved)
        current = float(judge.errors([Setting(params, tuple(unmoved))], "All features")[0])
    trace: list[Step] = []
    while unmoved and (direction == "forward" or len(chosen) > 1):
        settings = [Setting(params, tuple(sorted(chosen ^ {column}))) for column in unmoved]
        errors = judge.errors(settings, f"{direction.capitalize()} search, step {len(trace) + 1}")
        if errors.min() > current:
            break
        column, current = unmoved.pop(errors.argmin()), float(errors.min())
        chosen ^= {column}
        trace.append(Step(column, current))
    return Choice(params, tuple(sorted(chosen)), current, tuple(trace))


class _Trial(NamedTuple):
    """One piece of work: it gives the summed losses of some settings on one fold."""

    settings: list[int]
    work: Callable[[], list[float]]


class _Judge:
    """Gives settings their errors. A plain SVC takes short cuts to the same predictions."""

    def __init__(self, trainer: Trainer, folds: Sequence[Fold]) -> None:
        self.trainer, self.folds = trainer, folds
        self._scalers = [
            StandardScaler().fit(trainer.training_rows(t)[0]) if trainer.is_standard_table else None
            for t, _ in folds
        ]
        task, size = trainer.task, len(trainer.classes)
        self._classes = [int(task.classes_in(trainer.targets[t], size).sum()) for t, _ in folds]

    def errors(self, settings: Sequence[Setting], title: str) -> Floats:
        trials, losses = self._trials(settings), np.zeros(len(settings))
        outcomes = parallel_map(_run, trials, self.trainer.runs_on)
        with progress_bar(title, len(settings) * len(self.folds), "fits", in_worker()) as bar:
            for trial, lost in zip(trials, outcomes, strict=True):
                losses[trial.settings] += lost
                bar.update(len(lost))
        return losses / sum(len(test) for _, test in self.folds)

    def _trials(self, settings: Sequence[Setting]) -> list[_Trial]:
        trainer = self.trainer
        models = [trainer.new_estimator(setting.params) for setting in settings]
        same_columns = len({setting.columns for setting in settings}) == 1
        may_climb = same_columns and trainer.is_standard_table
        ladders = svm_shortcuts.ladders(models, self._classes) if may_climb else []
        on_ladders = {number for _, costs in ladders for number in costs}
        trials = []
        for fold, scaler in zip(self.folds, self._scalers, strict=True):
            short_cut = partial(_short_cut_losses, trainer, fold, scaler)
            for model, costs in ladders:
                climb = partial(svm_shortcuts.climb, model, list(costs.values()))
                trials.append(_Trial(list(costs), partial(short_cut, settings[0].columns, climb)))
            for number, (setting, model) in enumerate(zip(settings, models, strict=True)):
                if number in on_ladders:
                    continue
                if scaler and svm_shortcuts.is_plain_svc(model):
                    predict = partial(svm_shortcuts.predict, model)
                    trials.append(_Trial([number], partial(short_cut, setting.columns, predict)))
                else:
                    trials.append(_Trial([number], partial(_losses, trainer, fold, setting)))
        return trials


def _run(trial: _Trial) -> list[float]:
    return trial.work()


def _losses(trainer: Trainer, fold: Fold, setting: Setting) -> list[float]:
    train, test = fold
    values = gather([(trainer.values, test)], trainer.scratch)
    guesses = trainer.fit(train, setting, values).answers(values).guesses
    return [float(trainer.task.losses(trainer.targets[test], guesses).sum())]


def _short_cut_losses(
    trainer: Trainer,
    fold: Fold,
    scaler: Any,
    columns: Sequence[int],
    predict: Callable[[Floats, Ints, Floats], Any],
) -> list[float]:
    def standardised(values: Floats) -> Floats:
        return (values.take(columns, 1) - scaler.mean_.take(columns)) / scaler.scale_.take(columns)

    (values, targets, *_), test = trainer.training_rows(fold[0]), fold[1]
    with model_failures(trainer.name):
        guesses = predict(standardised(values), targets[:, 0], standardised(trainer.values[test]))
    return (np.atleast_2d(guesses) != trainer.targets[test, 0]).sum(axis=1).tolist()
