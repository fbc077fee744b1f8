"""Any number of labels. Targets have a column for each class: 1, 0, or -1 for unobserved.

An unobserved label takes no part in training or in any figure.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.errors import some
from instbench.tasks.base import (
    Answers,
    ClassFigures,
    Figures,
    Labelled,
    Prediction,
    Task,
    positions_of,
)

PRESENT, ABSENT, UNOBSERVED = 1, 0, -1


@dataclass(frozen=True)
class RankedClassFigures(ClassFigures):
    average_precision: float


class Multilabel(Task):
    name = "multilabel"
    description = "any number of labels a clip"
    error_meaning = "1 minus the F1 of each tested clip's labels, averaged over the clips"
    label_counts = range(2**31)
    recipe_tasks = ("single", "multilabel")
    ranked_by = "map"
    keeps_scores = True
    fewest_classes = 1

    def strata(self, clip: Labelled) -> Sequence[str]:
        return [*clip.labels, *(f"\nno {name}" for name in clip.absent or ())] or ["\nnone"]

    def targets(self, clips: Sequence[Labelled], positions: Mapping[str, int], size: int) -> Ints:
        targets = np.full((len(clips), size), UNOBSERVED, np.int8)
        complete = np.array([clip.absent is None for clip in clips], bool)
        targets[np.ix_(complete, sorted(positions.values()))] = ABSENT
        for row, clip in enumerate(clips):
            for value, names in ((ABSENT, clip.absent or ()), (PRESENT, clip.labels)):
                for name in names:
                    if name in positions:
                        targets[row, positions[name]] = value
        return targets

    def labels(self, targets: Ints, classes: Sequence[str]) -> Array:
        return targets

    def columns(self, targets: Ints, classes: Sequence[str]) -> dict[str, list[Any]]:
        cells = targets.astype(object)
        cells[targets == UNOBSERVED] = None
        return dict(zip(classes, cells.T.tolist(), strict=True))

    def classes_in(self, targets: Ints, size: int) -> Array:
        return (targets == PRESENT).any(axis=0)

    def usable(self, targets: Ints) -> Array:
        return (targets != UNOBSERVED).any(axis=1)

    def adapt(self, estimator: Any) -> Any:
        from instbench.tasks.estimators.one_against_rest import OneAgainstRest

        is_ready = getattr(estimator, "takes_many_labels", False)
        return estimator if is_ready else OneAgainstRest(estimator)

    def answers(self, estimator: Any, X: Floats, classes: Sequence[str]) -> Answers:
        scores = self.scores(estimator, X, classes)
        return Answers((scores > 0.5).astype(np.int8), scores)

    def scores(self, estimator: Any, X: Floats, classes: Sequence[str]) -> Floats:
        if not np.isfinite(scores := estimator.predict_proba(X)).all():
            raise ValueError("it gave scores that are NaN or infinite")
        return scores

    def decide(self, scores: Floats) -> Ints:
        low, high = scores.min(), scores.max()
        are_probabilities = low >= 0 and high <= 1
        # Such as percentages, or the logarithms of probabilities.
        if not are_probabilities and not low < 0 < high:
            raise ValueError(
                f"its scores run from {low:g} to {high:g}, so it isn't clear which mean present. "
                "Give probabilities from 0 to 1, margins around 0, or a prediction column too"
            )
        return (scores >= (0.5 if are_probabilities else 0)).astype(np.int8)

    def predictions(self, guesses: Ints, classes: Sequence[str]) -> list[Prediction]:
        return [tuple(compress(classes, row)) for row in guesses.tolist()]

    def guesses(self, predictions: Sequence[Prediction], classes: Sequence[str]) -> Ints:
        if any(isinstance(prediction, str) for prediction in predictions):
            raise ValueError("its predictions are not lists of labels")
        positions = positions_of(classes)
        names = [name for prediction in predictions for name in prediction]
        if strangers := set(names) - positions.keys():
            raise ValueError(f"it predicts {some(sorted(strangers))}, not a class")
        guesses = np.zeros((len(predictions), len(classes)), np.int8)
        rows = np.repeat(np.arange(len(predictions)), list(map(len, predictions)))
        guesses[rows, np.array([positions[name] for name in names], int)] = PRESENT
        return guesses

    def losses(self, truth: Ints, guesses: Ints) -> Floats:
        """1 minus the clip's own F1, which for one or two labels is the other tasks' loss."""
        hits, named, present = _counts(truth, guesses, axis=1)
        return (named + present - 2 * hits) / np.maximum(named + present, 1)

    def figures(self, truth: Ints, answers: Answers, classes: Sequence[str]) -> Figures:
        counts = _counts(truth, answers.guesses, axis=0)
        scores = answers.guesses if answers.scores is None else answers.scores
        # A class that no tested clip has is in no mean: its precision and recall have no value.
        tested = np.flatnonzero(counts[-1]).tolist()
        precisions = [average_precision(truth[:, column], scores[:, column]) for column in tested]
        per_class = [
            RankedClassFigures.of(classes[column], *counts[:, column].tolist(), precision)
            for column, precision in zip(tested, precisions, strict=True)
        ]
        overall = {
            "map": sum(precisions) / len(tested),
            "macro_f1": sum(each.f1 for each in per_class) / len(tested),
            "micro_f1": ClassFigures.of("", *counts.sum(axis=1).tolist()).f1,
        }
        return Figures(overall, per_class)


def _counts(truth: Ints, guesses: Ints, axis: int) -> Ints:
    """Hits, labels named and labels present, among those observed."""
    present, named = truth == PRESENT, (guesses == PRESENT) & (truth != UNOBSERVED)
    return np.array([(present & named).sum(axis), named.sum(axis), present.sum(axis)])


def average_precision(truth: Ints, scores: Array) -> float:
    """As scikit-learn's, whose import would take three times as long as a whole leaderboard."""
    scores, present = scores[truth != UNOBSERVED], truth[truth != UNOBSERVED] == PRESENT
    thresholds, everything = np.sort(scores[present]), np.sort(scores)
    hits = len(thresholds) - thresholds.searchsorted(thresholds)
    return float(np.mean(hits / (len(everything) - everything.searchsorted(thresholds))))


TASK = Multilabel()
