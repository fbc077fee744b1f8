"""Every figure of a result, derived from its predictions and the manifest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError
from instbench.evaluation import statistics
from instbench.evaluation.results import Origin, Result


@dataclass(frozen=True)
class Slice:
    """The error on some of the tested clips, such as a fold or a group."""

    name: str
    clips: int
    error: float


@dataclass(frozen=True)
class ClassFigures:
    label: str
    clips: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A result and its figures. Arrays have one row per tested clip, and two columns for pairs."""

    result: Result
    dataset: Dataset
    origin: Origin
    rows: Ints
    guesses: Ints

    @classmethod
    def of(cls, dataset: Dataset, result: Result, origin: Origin = "local") -> "Scored":
        """Check that the result, which may come from anyone, answers exactly this split."""
        if result.digest != dataset.digest or result.classes != dataset.subset:
            raise InstbenchError(f"it is not a result on {dataset}")
        rows = dataset.tested_rows(result.split)
        answered = [row for row, answer in enumerate(result.predictions) if answer is not None]
        if len(result.predictions) != len(dataset) or answered != rows.tolist():
            raise InstbenchError(f"its predictions aren't those of the {result.split} test clips")
        position = {name: number for number, name in enumerate(dataset.classes)}
        answers: list[Any] = [result.predictions[row] for row in answered]
        if set(map(type, answers)) != {tuple if dataset.has_pairs else str}:
            raise InstbenchError("its predictions have the wrong number of labels")
        names = [name for pair in answers for name in pair] if dataset.has_pairs else answers
        try:
            guesses = np.fromiter(map(position.__getitem__, names), int).reshape(len(rows), -1)
        except KeyError as error:
            raise InstbenchError(f"it predicts {error}, which is not a class") from None
        return cls(result, dataset, origin, rows, guesses)

    def __repr__(self) -> str:
        return (
            f"{self.result.recipe} on {self.dataset}, {self.result.split}: {self.error:.1%} error"
        )

    @cached_property
    def truth(self) -> Ints:
        return self.dataset.targets[self.rows]

    @cached_property
    def _matches(self) -> Array:
        """By clip, true label and guess."""
        return self.truth[:, :, np.newaxis] == self.guesses[:, np.newaxis, :]

    @cached_property
    def losses(self) -> Floats:
        return 1 - self._matches.any(axis=2).mean(axis=1)

    @cached_property
    def error(self) -> float:
        return float(self.losses.mean())

    @cached_property
    def ci95(self) -> tuple[float, float]:
        if self.result.split == "grouped":
            return statistics.group_interval(self.losses, self.dataset.group_numbers[self.rows])
        if self.dataset.manifest.header.derived_from:
            # Mixtures that share a parent tend to fail together.
            return statistics.group_interval(self.losses, self.dataset.parent_numbers[self.rows])
        return statistics.wilson_interval(self.losses)

    @cached_property
    def confusion(self) -> Ints:
        """True classes in rows. A missed instrument of a pair goes to the guess that is left."""
        taken_by_partner = self.truth[:, ::-1] == self.guesses
        left = np.where(taken_by_partner, self.guesses[:, ::-1], self.guesses)
        answers = np.where(self._matches.any(axis=2), self.truth, left)
        size = len(self.dataset.classes)
        return np.bincount((self.truth * size + answers).ravel(), minlength=size**2).reshape(
            size, -1
        )

    @cached_property
    def per_class(self) -> list[ClassFigures]:
        distinct = np.ones(self.guesses.shape, bool)
        distinct[:, 1:] = self.guesses[:, 1:] != self.guesses[:, :1]
        named = np.bincount(self.guesses[distinct], minlength=len(self.dataset.classes)).tolist()
        hits, present = self.confusion.diagonal().tolist(), self.confusion.sum(axis=1).tolist()
        return [
            ClassFigures(
                label, clips, hit / (said or 1), hit / (clips or 1), 2 * hit / (said + clips)
            )
            for label, hit, said, clips in zip(
                self.dataset.classes, hits, named, present, strict=True
            )
            if said + clips
        ]

    @property
    def macro_f1(self) -> float:
        return sum(each.f1 for each in self.per_class) / len(self.per_class)

    @property
    def balanced_error(self) -> float:
        recalls = [each.recall for each in self.per_class if each.clips]
        return 1 - sum(recalls) / len(recalls)

    @property
    def pair_figures(self) -> dict[str, float]:
        if not self.dataset.has_pairs:
            return {}
        return {
            "score": 1 - self.error,
            "exact_pairs": float((self.losses == 0).mean()),
            "first_guess_hits": float(self._matches[:, :, 0].any(axis=1).mean()),
        }

    @property
    def per_fold(self) -> list[Slice]:
        folds = [getattr(self.dataset.clips[row], self.result.split) for row in self.rows]
        return self._slices(folds)

    @cached_property
    def per_group(self) -> list[Slice]:
        groups = [self.dataset.clips[row].group for row in self.rows]
        return self._slices(groups) if any(groups) else []

    def _slices(self, keys: Sequence[Any]) -> list[Slice]:
        names, which = np.unique(keys, return_inverse=True)
        sums = zip(names, np.bincount(which), np.bincount(which, self.losses), strict=True)
        return [Slice(str(name), int(clips), float(lost / clips)) for name, clips, lost in sums]

    def answers(self, wrong_only: bool = False) -> list[dict[str, str]]:
        """Each tested clip's path, label and prediction, by path. Pairs are comma-separated."""
        rows = self.rows[self.losses > 0] if wrong_only else self.rows
        clips = [(self.dataset.clips[row], self.result.predictions[row] or "") for row in rows]
        return [
            {
                "path": clip.path,
                "label": ",".join(clip.labels),
                "prediction": answer if isinstance(answer, str) else ",".join(answer),
            }
            for clip, answer in sorted(clips, key=lambda pair: pair[0].path)
        ]

    @property
    def marks(self) -> list[str]:
        """What sets this result apart from a plain run here."""
        marks = [] if self.origin == "local" else [str(self.origin)]
        if not (recipe := self.result.definition):
            return [*marks, "submitted"]
        marks += [f"designed on {name}" for name in recipe.designed_on]
        marks += [f"tuned on {name}" for name in recipe.tuned_on]
        conditions = {
            "synthesised mixtures": recipe.remix,
            "prior estimated from test features": recipe.prior == "estimated",
            "given prior": isinstance(recipe.prior, dict),
            "imported features": self.result.imported_features,
        }
        return marks + [mark for mark, applies in conditions.items() if applies]

    @property
    def caveats(self) -> list[str]:
        return self.dataset.caveats(self.result.split)

    def summary(self) -> dict[str, Any]:
        """The JSON form that scripts rely on."""
        return {
            "recipe": self.result.recipe,
            "dataset": self.dataset.name,
            "version": self.dataset.version,
            "digest": self.dataset.digest,
            "split": self.result.split,
            "clips": len(self.rows),
            "error": self.error,
            "ci95": self.ci95,
            "macro_f1": self.macro_f1,
            "balanced_error": self.balanced_error,
            **self.pair_figures,
            "seconds": self.result.seconds,
            "labels": self.dataset.classes,
            "confusion": self.confusion.tolist(),
            "per_class": [vars(each) for each in self.per_class],
            "marks": self.marks,
            "caveats": self.caveats,
        }

    def details(self) -> dict[str, Any]:
        return self.summary() | {
            "per_fold": self.per_fold,
            "per_group": self.per_group,
            "choices": self.result.choices,
            "misclassified": self.answers(wrong_only=True),
            "predictions": self.answers(),
        }
