"""Every figure of a result, derived from its predictions and the manifest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.labels import label_key
from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.evaluation import statistics
from instbench.evaluation.outdated import is_outdated
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.results import Provenance, Result
from instbench.tasks import Answers, ClassFigures, Figures

OUTDATED = "outdated"
NO_VALUE = "(none)"


@dataclass(frozen=True)
class Slice:
    """The error on some of the tested clips, such as a fold or a group."""

    name: str
    clips: int
    error: float


def result_of(name: str, protocol: Protocol, answers: Answers, **provenance: Any) -> Result:
    """`answers` has a row for each of the protocol's tested clips."""
    dataset = protocol.dataset
    predictions: list[Any] = [None] * len(dataset)
    named = dataset.task.predictions(answers.guesses, protocol.classes)
    for row, prediction in zip(protocol.rows.tolist(), named, strict=True):
        predictions[row] = prediction
    return Result(
        recipe=name,
        dataset=dataset.name,
        version=dataset.version,
        digest=dataset.digest,
        split=protocol.split,  # type: ignore[arg-type]
        classes=dataset.subset,
        predictions=tuple(predictions),
        scores=None if answers.scores is None else answers.scores.tolist(),
        trained_on=protocol.trained_on,
        **provenance,
    )


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A result and its figures. Arrays have one row per tested clip."""

    result: Result
    protocol: Protocol
    origin: Provenance
    guesses: Ints
    scores: Floats | None

    @classmethod
    def of(cls, protocol: Protocol, result: Result, origin: Provenance = "local") -> Self:
        """Check that the result, which may come from anyone, answers exactly this protocol."""
        dataset = protocol.dataset
        if result.digest != dataset.digest or result.classes != dataset.subset:
            raise InstbenchError(f"it is not a result on {dataset}")
        answered = [row for row, answer in enumerate(result.predictions) if answer is not None]
        if len(result.predictions) != len(dataset) or answered != protocol.rows.tolist():
            raise InstbenchError(f"its predictions aren't those of the {result.split} test clips")
        predictions: list[Any] = [result.predictions[row] for row in answered]
        try:
            guesses = dataset.task.guesses(predictions, protocol.classes)
            scores = None if result.scores is None else np.array(result.scores, float)
        except ValueError as error:
            raise InstbenchError(str(error)) from None
        if scores is not None and scores.shape != (len(answered), len(protocol.classes)):
            raise InstbenchError("it hasn't one score for each tested clip and class")
        return cls(result, protocol, origin, guesses, scores)

    def __repr__(self) -> str:
        ranking = self.dataset.task.ranked_by
        lead = f"{ranking} {self.overall[ranking]:.3f}, " if ranking else ""
        subject = f"{self.result.recipe} on {self.dataset}, {self.protocol.title}"
        return f"{subject}: {lead}{self.error:.1%} error"

    def __getattr__(self, name: str) -> float:
        """The task's own figures, such as `macro_f1` and `map`."""
        if name.startswith("_") or name in vars(Scored) or name not in self.overall:
            raise AttributeError(f"A result has no {name!r}.")
        return self.overall[name]

    @property
    def dataset(self) -> Dataset:
        return self.protocol.dataset

    @property
    def classes(self) -> tuple[str, ...]:
        return self.protocol.classes

    @property
    def rows(self) -> Ints:
        return self.protocol.rows

    @property
    def clips(self) -> list[Clip]:
        return list(map(self.dataset.clips.__getitem__, self.rows.tolist()))

    @cached_property
    def losses(self) -> Floats:
        return self.dataset.task.losses(self.protocol.truth, self.guesses)

    @cached_property
    def error(self) -> float:
        return float(self.losses.mean())

    @cached_property
    def ci95(self) -> tuple[float, float]:
        return statistics.interval(self.losses, self.protocol.units)

    @cached_property
    def _figures(self) -> Figures:
        answers = Answers(self.guesses, self.scores)
        return self.dataset.task.figures(self.protocol.truth, answers, self.classes)

    @property
    def overall(self) -> dict[str, float]:
        return self._figures.overall

    @property
    def confusion(self) -> Ints | None:
        """True classes in rows. A task with many labels has none."""
        return self._figures.confusion

    @property
    def per_class(self) -> list[ClassFigures]:
        return self._figures.per_class

    @property
    def rank_key(self) -> float:
        """Lower is better."""
        ranking = self.dataset.task.ranked_by
        return -self.overall[ranking] if ranking else self.error

    @property
    def per_fold(self) -> list[Slice]:
        return self._slices(self.protocol.fold_names)

    @cached_property
    def per_group(self) -> list[Slice]:
        groups = [clip.group for clip in self.clips]
        return self._slices(groups) if any(groups) else []

    def by(self, attribute: str) -> list[Slice]:
        """The error for each value of an attribute, or of `group` or `label`."""
        clips, own = self.clips, self.dataset.manifest.attributes
        known = {label_key(name): name for name in ("group", "label", *own)}
        if not (name := attribute if attribute in own else known.get(label_key(attribute))):
            raise UsageError(unknown_name("attribute", attribute, known.values()))
        if name in own:
            values = [clip.attributes.get(name) for clip in clips]
        else:
            values = [clip.group if name == "group" else ",".join(clip.labels) for clip in clips]
        return self._slices([value or NO_VALUE for value in values])

    def _slices(self, keys: Sequence[str]) -> list[Slice]:
        names = sorted(set(keys), key=natural_order)
        which = list(map({name: number for number, name in enumerate(names)}.__getitem__, keys))
        sums = zip(names, np.bincount(which), np.bincount(which, self.losses), strict=True)
        return [Slice(name, int(clips), float(lost / clips)) for name, clips, lost in sums]

    def answer(self, row: int) -> dict[str, Any]:
        """The place, label and prediction of the dataset's clip `row`. Commas separate labels."""
        clip, answer = self.dataset.clips[row], self.result.predictions[row] or ""
        labels: Iterable[str] = clip.labels
        if source := self.protocol.trained_on:
            # As they were judged: renamed, merged or left out.
            labels = dict.fromkeys(filter(None, map(source.test_labels.get, labels)))
        return {
            "path": clip.path,
            **clip.source.position,
            "label": ",".join(labels),
            "prediction": answer if isinstance(answer, str) else ",".join(answer),
        }

    @cached_property
    def path_order(self) -> list[int]:
        """The tested clips' numbers, by path and then by time."""
        places = [(clip.path, *clip.source.position.values()) for clip in self.clips]
        return sorted(range(len(places)), key=places.__getitem__)

    def answers(self, wrong_only: bool = False) -> list[dict[str, Any]]:
        order = [n for n in self.path_order if self.losses[n] or not wrong_only]
        return list(map(self.answer, self.rows[order].tolist()))

    @cached_property
    def outdated(self) -> bool:
        return self.origin != "imported" and is_outdated(self.dataset.workspace, self.result)

    @property
    def preference(self) -> tuple[bool, bool, int]:
        """Of results with one name, the highest is meant: fitted, current, and made here."""
        origins = ("reference", "imported", "local")
        return self.result.definition is not None, not self.outdated, origins.index(self.origin)

    @property
    def marks(self) -> list[str]:
        """What sets this result apart from a plain run here."""
        marks = [] if self.origin == "local" else [str(self.origin)]
        if not (recipe := self.result.definition):
            return [*marks, "submitted"]
        marks += [OUTDATED] * self.outdated
        members = [member for _, member, _ in recipe.leaves("")]
        priors = [member.prior for member in members]
        marks += [f"designed on {name}" for name in recipe.designed_on]
        marks += [f"tuned on {name}" for name in recipe.tuned_on]
        conditions = {
            "synthesised mixtures": any(member.remix for member in members),
            "prior estimated from test features": "estimated" in priors,
            "given prior": any(isinstance(prior, dict) for prior in priors),
            "imported features": self.result.imported_features,
        }
        return marks + [mark for mark, applies in conditions.items() if applies]

    @property
    def caveats(self) -> list[str]:
        return self.protocol.caveats

    def summary(self) -> dict[str, Any]:
        """The JSON form that scripts rely on."""
        summary = {
            "recipe": self.result.recipe,
            "dataset": self.dataset.name,
            "version": self.dataset.version,
            "digest": self.dataset.digest,
            "split": self.result.split,
            "clips": len(self.rows),
            "error": self.error,
            "ci95": self.ci95,
            **self.overall,
            "seconds": self.result.seconds,
            "labels": self.classes,
            "confusion": None if self.confusion is None else self.confusion.tolist(),
            "per_class": [vars(each) for each in self.per_class],
            "marks": self.marks,
            "caveats": self.caveats,
        }
        if source := self.protocol.trained_on:
            summary |= {
                "trained_on": source.name,
                "trained_on_version": source.version,
                "trained_on_digest": source.digest,
                "left_out": [c for c in self.dataset.classes if c not in source.test_labels],
                "copies_dropped": len(source.copies),
            }
        return summary

    def details(self, by: Sequence[str] = ()) -> dict[str, Any]:
        return self.summary() | {
            "per_fold": self.per_fold,
            "per_group": self.per_group,
            "by": {attribute: self.by(attribute) for attribute in by},
            "choices": self.result.choices,
            "misclassified": self.answers(wrong_only=True),
            "predictions": self.answers(),
        }


def natural_order(text: str) -> list[tuple[int, str]]:
    """`fold2` before `fold10`."""
    parts = re.split(r"([0-9]+)", text)
    return [(len(part) * (number % 2), part) for number, part in enumerate(parts)]
