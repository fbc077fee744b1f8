"""A model that names recordings: each sound in them, and the whole."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from instbench.arrays import Floats, Ints
from instbench.audio import AudioError
from instbench.audio.backends import Block
from instbench.audio.checks import RECORDING
from instbench.audio.levels import usable_mono
from instbench.errors import InstbenchError
from instbench.progress import log
from instbench.recognition.answers import UNKNOWN, Answer, Predictions, Segment
from instbench.recognition.hearing import Ear, Heard
from instbench.recognition.notes import Span
from instbench.tasks import Task

_MOST_CHANNELS = 64
# Of feature values that wait to be scored together: 16 MiB.
_MOST_VALUES_HELD = 2**22


class Verdicts(NamedTuple):
    """A row for each sound."""

    scores: Floats
    guesses: Ints
    # From 0 to 1. Past a half, the sound is unknown.
    doubt: Floats

    def rows(self, rows: slice) -> "Verdicts":
        return Verdicts(self.scores[rows], self.guesses[rows], self.doubt[rows])


@dataclass(frozen=True)
class Recogniser(ABC):
    ear: Ear
    task: Task
    classes: tuple[str, ...]
    # By class. Empty if the classes have none.
    families: Mapping[str, str]

    @abstractmethod
    def judge(self, tables: Sequence[Floats]) -> Verdicts:
        """From a table for each of the ear's feature sets."""

    def predict(self, samples: ArrayLike, rate: int, window: float | None = None) -> Answer:
        """Name a recording: mono samples, or an array with a row or a column for each channel."""
        try:
            heard = self.ear.with_window(window).hear(_mono(samples, rate), int(rate))
        except AudioError as error:
            raise InstbenchError(f"The samples can't be named: {error}.") from None
        return self.answers({"": heard})[0]

    def predict_files(self, typed: Sequence[str], window: float | None = None) -> Predictions:
        failures: dict[str, str] = {}
        batches = hear_paths(self.ear.with_window(window), typed, failures)
        return Predictions([each for batch in batches for each in self.answers(batch)], failures)

    def answers(self, heard: Mapping[str, Heard]) -> list[Answer]:
        verdicts, answers, first = self.judge(stacked(heard)), [], 0
        for path, each in heard.items():
            rows = slice(first, first := first + len(each.spans))
            answers.append(self._answer(path, each, verdicts.rows(rows)))
        return answers

    def _answer(self, path: str, heard: Heard, verdicts: Verdicts) -> Answer:
        segments = tuple(self._segments(heard.spans, verdicts))
        whole = verdicts if len(segments) == 1 else self._summary(verdicts, heard.weights)
        [segment] = self._segments([Span(heard.spans[0].start, heard.spans[-1].end)], whole)
        return Answer(
            **msgspec.structs.asdict(segment),
            path=path,
            scores=dict(zip(self.classes, whole.scores[0].tolist(), strict=True)),
            segments=segments if len(segments) > 1 else (),
        )

    def _summary(self, verdicts: Verdicts, weights: Floats) -> Verdicts:
        """Each sound counts by its loudness and its length, and an unknown one names nothing."""
        named = weights * np.where(verdicts.doubt > 0.5, 1e-9, 1)
        scores = np.average(verdicts.scores, axis=0, weights=named)[np.newaxis].clip(max=1)
        doubt = np.average(verdicts.doubt, weights=weights, keepdims=True)
        return Verdicts(scores, self.task.decide(scores), doubt)

    def _segments(self, spans: Sequence[Span], verdicts: Verdicts) -> Iterator[Segment]:
        labels = self.task.predictions(verdicts.guesses, self.classes)
        families = np.array([self.families.get(name, "") for name in self.classes])
        for span, label, scores, doubt in zip(
            spans, labels, verdicts.scores, verdicts.doubt.tolist(), strict=True
        ):
            start, end = round(span.start, 3), round(span.end, 3)
            if doubt > 0.5:
                yield Segment(start, end, UNKNOWN, doubt, UNKNOWN, doubt)
            elif isinstance(label, str) and (family := self.families.get(label)):
                together = min(float(scores[families == family].sum()), 1.0)
                yield Segment(start, end, label, float(scores.max()), family, together)
            else:
                names = label if isinstance(label, str) else ",".join(label)
                yield Segment(start, end, names, float(scores.max()))


def stacked(heard: Mapping[str, Heard]) -> list[Floats]:
    """For each feature set, the rows of all the files."""
    tables = list(zip(*(each.tables for each in heard.values()), strict=True))
    if any(len({rows.shape[1] for rows in table}) > 1 for table in tables):
        raise InstbenchError("The features give these files different numbers of values.")
    return [np.concatenate(table) for table in tables]


def hear_paths(
    ear: Ear, typed: Sequence[str], failures: dict[str, str]
) -> Iterator[dict[str, Heard]]:
    """Files, and those in folders, some at a time. What has no answer is added to `failures`."""
    files = list(dict.fromkeys(find_files(typed, failures)))
    batch: dict[str, Heard] = {}
    values = 0
    for file, heard in zip(files, ear.hear_files(files), strict=True):
        if isinstance(heard, str):
            failures[file] = heard
            continue
        for warning in heard.warnings:
            log.warning("%s: %s", file, warning)
        batch[file] = heard
        if (values := values + sum(table.size for table in heard.tables)) > _MOST_VALUES_HELD:
            yield batch
            batch, values = {}, 0
    if batch:
        yield batch


def find_files(
    typed: Sequence[str], failures: dict[str, str], sorted_into: Path | None = None
) -> Iterator[str]:
    """`sorted_into` is left out of a folder that holds it: its files are copies of the others."""
    for path in typed:
        if not os.path.isdir(path):
            yield path
            continue
        from instbench.data.ingest.readers.folder import audio_files

        inside, folder = audio_files(Path(path)), Path(path).resolve()
        if sorted_into and folder in (skipped := sorted_into.resolve()).parents:
            inside = [name for name in inside if not (folder / name).is_relative_to(skipped)]
        if not inside:
            failures[path] = "the folder holds no audio files"
        yield from (os.path.join(path, name) for name in inside)


def _to_full_scale(values: Any) -> Any:
    """Whole numbers as a file of them is read, though a list or a cast has hidden their width."""
    kind, bits = values.dtype.kind, 8 * values.itemsize
    if kind == "u":
        return values / 2.0 ** (bits - 1) - 1
    peak = max(float(values.max()), -float(values.min()))
    if kind == "f" and not (peak > 1 and np.array_equal(values, values.round())):
        return values
    if kind == "f" or bits == 64 or (bits == 32 and peak <= 2**15):
        bits = next((usual for usual in (16, 24) if peak <= 2 ** (usual - 1)), 32)
    return values / 2.0 ** (bits - 1)


def _mono(samples: ArrayLike, rate: int) -> Floats:
    values: Any = np.asarray(samples)
    if values.dtype.kind not in "fiu" or values.ndim not in (1, 2) or not values.size:
        raise AudioError("they must be an array of numbers, with one or two dimensions")
    if not isinstance(rate, Real):
        raise AudioError(f"their rate must be a number of Hz, not {rate!r}")
    values = _to_full_scale(values).astype(np.float32, copy=False).reshape(len(values), -1)
    values = values.T if values.shape[0] < values.shape[1] else values
    if values.shape[1] > _MOST_CHANNELS:
        raise AudioError(f"an array of the shape {values.shape} is not one recording's channels")
    RECORDING.check_decoded_size(len(values), values.shape[1], rate)
    return usable_mono(Block(values, 0, int(rate), math.inf))[0]
