"""Recordings with many notes, assembled from clips, so that each note's start is known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from examples import clip_at_rate
from other_sounds import RATE

from instbench import Dataset
from instbench.arrays import Floats, Ints
from instbench.features.sets.timbre.note import onset

NOTES = 8
TOLERANCE_SECONDS = 0.1


class Style(NamedTuple):
    # The least and most seconds from one note to the next.
    spacing: tuple[float, float]
    # Seconds for which a note sounds on under the next.
    overlap: float
    one_instrument: bool


STYLES = {
    "Any instruments, 1.5 to 2 s apart": Style((1.5, 2), 0, False),
    "Any instruments, each cut off after 0.5 to 1 s": Style((0.5, 1), 0.02, False),
    "One instrument, each note cut off after 0.25 to 0.5 s": Style((0.25, 0.5), 0.02, True),
    "One instrument, 0.5 to 1 s apart, ringing on": Style((0.5, 1), 1, True),
}


class Assembled(NamedTuple):
    samples: Floats
    starts: Floats
    rows: Ints


def assemble(dataset: Dataset, rows: Ints, style: Style, count: int) -> Iterator[Assembled]:
    """The notes' peaks differ by up to 12 dB, over noise 60 dB down."""
    rng, groups = np.random.default_rng(3), np.array(dataset.groups)
    for first in rng.choice(rows, count):
        same = (groups[rows] == groups[first]) & (dataset.labels[rows] == dataset.labels[first])
        chosen = rng.choice(rows[same] if style.one_instrument else rows, NOTES)
        places = np.cumsum(rng.uniform(*style.spacing, NOTES + 1))
        samples, starts = rng.normal(0, 1e-3, round((places[-1] + 2) * RATE)), []
        for row, place, length in zip(chosen, places, np.diff(places), strict=False):
            clip = clip_at_rate(dataset, row)
            clip = clip[max(0, onset(clip) - RATE // 20) :][
                : round((length + style.overlap) * RATE)
            ]
            clip = clip * np.minimum(np.arange(len(clip))[::-1] / (0.02 * RATE), 1)
            clip *= rng.uniform(0.25, 1) / np.abs(clip).max()
            samples[round(place * RATE) :][: len(clip)] += clip
            starts.append(place + onset(clip) / RATE)
        yield Assembled(samples.astype(np.float32), np.array(starts), chosen)


def matches(starts: Floats, found: Sequence[float]) -> dict[int, int]:
    """For each note that was found in time, the position of its segment."""
    distances = np.abs(np.subtract.outer(starts, found))
    near = np.flatnonzero(distances.min(axis=1) <= TOLERANCE_SECONDS)
    return {int(note): int(distances[note].argmin()) for note in near}
