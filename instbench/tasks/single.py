"""One label a clip. A target is a position in the classes, or -1 for a class that has none."""

from collections.abc import Mapping, Sequence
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


class Single(Task):
    name = "single"
    description = "one label a clip"
    error_meaning = "the share of tested clips that were named wrongly"
    label_counts = range(1, 2)
    recipe_tasks: tuple[str, ...] = ("single",)
    # The shape of one clip's `y`.
    answer_shape: tuple[int, ...] = ()

    def targets(self, clips: Sequence[Labelled], positions: Mapping[str, int], size: int) -> Ints:
        return np.array([positions.get(clip.labels[0], -1) for clip in clips], int).reshape(-1, 1)

    def labels(self, targets: Ints, classes: Sequence[str]) -> Array:
        return np.array(classes, dtype=object)[targets].reshape(-1, *self.answer_shape)

    def columns(self, targets: Ints, classes: Sequence[str]) -> dict[str, list[Any]]:
        return {"label": self.labels(targets, classes).tolist()}

    def classes_in(self, targets: Ints, size: int) -> Array:
        return np.bincount(targets[targets >= 0], minlength=size) > 0

    def usable(self, targets: Ints) -> Array:
        return np.asarray((targets >= 0).all(axis=1))

    def testable(self, targets: Ints, taught: Array) -> Array:
        return self.usable(targets) & taught[targets].all(axis=1)

    def answers(self, estimator: Any, X: Floats, classes: Sequence[str]) -> Answers:
        return Answers(self._positions(np.asarray(estimator.predict(X)), len(X), classes))

    def scores(self, estimator: Any, X: Floats, classes: Sequence[str]) -> Floats:
        from instbench.tasks.estimators.scores import class_scores

        scores, positions = np.zeros((len(X), len(classes))), positions_of(classes)
        scores[:, [positions[name] for name in estimator.classes_]] = class_scores(estimator, X)
        return scores

    def decide(self, scores: Floats) -> Ints:
        return np.argsort(-scores, axis=1, kind="stable")[:, : self.label_counts[-1]]

    def predictions(self, guesses: Ints, classes: Sequence[str]) -> list[Prediction]:
        return self.labels(guesses, classes).tolist()

    def guesses(self, predictions: Sequence[Prediction], classes: Sequence[str]) -> Ints:
        return self._positions(np.array(predictions, dtype=object), len(predictions), classes)

    def prediction(self, labels: Sequence[str]) -> Prediction:
        return labels[0]

    def _positions(self, names: Array, clips: int, classes: Sequence[str]) -> Ints:
        if names.shape != (clips, *self.answer_shape):
            raise ValueError(f"{clips} clips got predictions of shape {names.shape}")
        positions, flat = positions_of(classes), names.ravel().tolist()
        if strangers := set(flat) - positions.keys():
            raise ValueError(f"it predicts {some(sorted(map(str, strangers)))}, not a class")
        return np.fromiter(map(positions.__getitem__, flat), int).reshape(clips, -1)

    def losses(self, truth: Ints, guesses: Ints) -> Floats:
        return 1 - found(truth, guesses).mean(axis=1)

    def figures(self, truth: Ints, answers: Answers, classes: Sequence[str]) -> Figures:
        guesses, size = answers.guesses, len(classes)
        cells = truth * size + self._taken_for(truth, guesses)
        confusion = np.bincount(cells.ravel(), minlength=size**2).reshape(size, size)
        # A class that is named twice for one clip counts once.
        named = np.bincount(guesses[np.diff(guesses, prepend=-1) != 0], minlength=size)
        counts = np.column_stack([confusion.diagonal(), named, confusion.sum(axis=1)]).tolist()
        per_class = [
            ClassFigures.of(label, *row)
            for label, row in zip(classes, counts, strict=True)
            if any(row)
        ]
        recalls = [each.recall for each in per_class if each.clips]
        overall = {
            "macro_f1": sum(each.f1 for each in per_class) / len(per_class),
            "balanced_error": 1 - sum(recalls) / len(recalls),
        }
        return Figures(overall, per_class, confusion)

    def _taken_for(self, truth: Ints, guesses: Ints) -> Ints:
        """The confusion matrix's column for each true label."""
        return guesses


def found(truth: Ints, guesses: Ints) -> Array:
    """For each true label, whether it is among its clip's guesses."""
    return np.asarray((truth[:, :, np.newaxis] == guesses[:, np.newaxis, :]).any(axis=2))


TASK = Single()
