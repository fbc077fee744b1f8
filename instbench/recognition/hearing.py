"""From recordings of any length to their segments' features, in bounded memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from instbench.arrays import Floats
from instbench.audio import Audio, AudioError, decode, read_file, read_spans, scan
from instbench.errors import InstbenchError, UsageError
from instbench.features.extraction import describe_files
from instbench.features.extractor import Extractor
from instbench.parallel import parallel_map
from instbench.progress import progress_bar
from instbench.recognition.notes import NoteFinder, Sounds, Span

SHORTEST_WINDOW_SECONDS = 0.05
# A larger file is read in blocks to find its notes, and again for a segment after another.
_MOST_BYTES_READ_WHOLE = 2**19
# Of segments that wait for their features: 32 MiB.
_MOST_SAMPLES_HELD = 2**23
_FILES_IN_A_JOB = 16
# Starting worker processes takes longer than this many files do.
_FEWEST_FILES_FOR_PROCESSES = 100
# Lossy formats lengthen a clip a little.
_ROOM_FOR_PADDING = 1.1
# A window hears a note from its attack, unless that was longer ago than this.
_ATTACK_SECONDS = 2.0
# A note that touches the last starts at the quietest of its first few stretches of this length.
_TROUGHS, _TROUGH_SECONDS = 10, 0.004


class Heard(NamedTuple):
    spans: list[Span]
    # What each span counts for in the file's summary.
    weights: Floats
    # For each feature set, a row for each span.
    tables: list[Floats]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ear:
    """How a model hears: as much like its training clips as a recording allows."""

    features: tuple[Extractor, ...]
    # The length of the training clips if they are phrases, and None if they are single notes.
    phrase_seconds: float | None = None
    # The usual and the greatest length of the training clips, if they kept their silences.
    clip_seconds: tuple[float, float] = (0, 0)
    most_seconds: float = 60
    # The user's, in the place of notes or phrases.
    window: float | None = None

    def with_window(self, seconds: float | None) -> "Ear":
        if seconds is not None and not SHORTEST_WINDOW_SECONDS <= seconds < math.inf:
            raise UsageError(
                f"A window lasts {SHORTEST_WINDOW_SECONDS} seconds or more, not {seconds:g}."
            )
        return replace(self, window=seconds)

    def hear_files(self, files: Sequence[str]) -> Iterator[Heard | str]:
        """In order. A file that can't be heard gives the cause."""
        jobs = [files[n : n + _FILES_IN_A_JOB] for n in range(0, len(files), _FILES_IN_A_JOB)]
        spread = len(files) >= _FEWEST_FILES_FOR_PROCESSES and all(
            each.runs_on in ("processes", "threads if few") for each in self.features
        )
        with progress_bar("Listening", len(files), "files") as bar:
            for job in parallel_map(partial(_hear_each, self), jobs, "processes", spread):
                yield from job
                bar.update(len(job))

    def hear_file(self, path: Path) -> Heard:
        if path.stat().st_size <= _MOST_BYTES_READ_WHOLE:
            audio = decode(read_file(path))
            return self.hear(audio.samples, audio.rate)._replace(warnings=audio.warnings)
        finder = NoteFinder()
        found = scan(path, finder.add)
        spans, parts, weights = self._cut(sounds := finder.finish())
        clips = read_spans(path, parts)
        return Heard(spans, weights, self._describe(_trimmed(sounds, parts, clips)), found.warnings)

    def hear(self, samples: Floats, rate: int) -> Heard:
        spans, parts, weights = self._cut(sounds := Sounds.of(samples, rate))
        clips = _slices(samples, rate, parts)
        return Heard(spans, weights, self._describe(_trimmed(sounds, parts, clips)))

    def _cut(self, sounds: Sounds) -> tuple[list[Span], list[Span], Floats]:
        """The timeline's spans, the part of the audio that names each, and their weights."""
        if window := self.window or self.phrase_seconds:
            # What is left over joins the last window, if it is under half of one.
            starts = np.arange(max(1, round(sounds.seconds / window))) * window
            spans = [Span(*each) for each in pairwise([*starts.tolist(), sounds.seconds])]
            spans = [span for span in spans if sounds.is_audible(span)] or spans
            parts = spans if self.phrase_seconds else [_main_note(sounds, span) for span in spans]
        else:
            spans = parts = sounds.notes
            if len(spans) == 1:
                parts = [self._as_a_clip(sounds)]
        most = max(self.most_seconds, 1.5 * (self.phrase_seconds or 0))
        starts = np.maximum.accumulate([part.start for part in parts]).tolist()
        parts = [Span(s, min(part.end, s + most)) for s, part in zip(starts, parts, strict=True)]
        return spans, parts, np.array([sounds.loudness(span) for span in spans])

    def _as_a_clip(self, sounds: Sounds) -> Span:
        """A lone note keeps its silences, unless they make it longer than any training clip."""
        [note], (usual, longest) = sounds.notes, self.clip_seconds
        if sounds.seconds <= min(_ROOM_FOR_PADDING * longest, self.most_seconds):
            return Span(note.start if sounds.has_lead_in else 0, sounds.seconds)
        return Span(note.start, max(note.end, min(note.start + usual, sounds.seconds)))

    def _describe(self, clips: Iterable[Audio]) -> list[Floats]:
        rows: list[list[Floats]] = [[] for _ in self.features]
        for batch in _batches(clips):
            for own, features in zip(rows, self.features, strict=True):
                for values, causes in describe_files(features, batch):
                    if values is None:
                        raise _NoValues(causes[0])
                    own.append(values)
        for own, features in zip(rows, self.features, strict=True):
            if len({len(values) for values in own}) > 1:
                raise _NoValues(f"{features.name} gives its segments different numbers of values")
        return [np.array(own) for own in rows]


class _NoValues(InstbenchError):
    """One recording's fault, unlike a feature set that can't be loaded."""


def _hear_each(ear: Ear, files: Sequence[str]) -> list[Heard | str]:
    heard: list[Heard | str] = []
    for file in files:
        try:
            heard.append(ear.hear_file(Path(file)))
        except OSError as error:
            heard.append(f"can't be read: {error.strerror}")
        except (AudioError, _NoValues) as error:
            heard.append(str(error))
    return heard


def _main_note(sounds: Sounds, window: Span) -> Span:
    """A model of notes needs their attacks, which a window would cut off."""
    notes = sounds.notes_in(window)
    if not notes:
        return window
    note = max(
        notes,
        key=lambda n: sounds.loudness(Span(max(n.start, window.start), min(n.end, window.end))),
    )
    return note if note.start >= window.start - _ATTACK_SECONDS else window


def _trimmed(sounds: Sounds, parts: Sequence[Span], clips: Iterable[Audio]) -> Iterator[Audio]:
    touching = {note.start for last, note in pairwise(sounds.notes) if last.end >= note.start}
    for part, clip in zip(parts, clips, strict=True):
        yield from_its_attack(clip) if part.start in touching else clip


def from_its_attack(clip: Audio) -> Audio:
    """Without the end of the note before, which features would take for this one's attack."""
    size = max(1, round(_TROUGH_SECONDS * clip.rate))
    head = np.diff(clip.samples[: _TROUGHS * size + 1]).astype(float)
    if len(head) < _TROUGHS * size:
        return clip
    energy = (head**2).reshape(_TROUGHS, size).sum(axis=1)
    samples = clip.samples[np.flatnonzero(energy <= 2 * energy.min())[-1] * size :].copy()
    samples[:size] *= np.linspace(0, 1, size)
    return replace(clip, samples=samples)


def _slices(samples: Floats, rate: int, spans: Sequence[Span]) -> Iterator[Audio]:
    return (Audio(samples[round(start * rate) : round(end * rate)], rate) for start, end in spans)


def _batches(clips: Iterable[Audio]) -> Iterator[list[Audio]]:
    batch, samples = list[Audio](), 0
    for clip in clips:
        batch.append(clip)
        if (samples := samples + len(clip.samples)) >= _MOST_SAMPLES_HELD:
            yield batch
            batch, samples = [], 0
    if batch:
        yield batch
