"""Find copies of one recording, and excerpts that overlap, without comparing all pairs.

A clip's sketch has two parts: its whole spectrum, and marks along its length. Each proposes a few
pairs, and only those are decoded and compared.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from instbench.arrays import Array
from instbench.audio import Audio, resample
from instbench.data.ingest.copies.comparison import are_copies
from instbench.data.ingest.copies.marks import MARK, find_marks, shared_stretches
from instbench.data.ingest.copies.signals import BAND_RATE, Signal
from instbench.data.ingest.copies.spectra import (
    SPECTRUM_BYTES,
    describe_spectrum,
    is_rough,
    like_spectra,
)
from instbench.parallel import Item, parallel_map

SKETCH_VERSION = 2
# This keeps time linear when very many clips are alike.
_FAILURES_A_CLIP = 2
_PAIRS_A_TASK = 32


def sketch(audio: Audio) -> bytes:
    """About a kilobyte, and 80 bytes for each second past the sixth."""
    signal = Signal(audio)
    samples = resample(signal.samples, signal.rate, BAND_RATE)
    noise = signal.rounding_noise(BAND_RATE)
    return describe_spectrum(samples, noise, signal.is_lossy) + find_marks(samples, noise)


def find_copies(
    sketches: Sequence[bytes],
    files: Sequence[Item],
    load: Callable[[Item], Audio],
    fresh: Sequence[bool],
) -> list[tuple[int, int]]:
    """Pairs of indexes whose connected components are the sets of copies.

    Only pairs with a `fresh` file are considered. `load` decodes one, perhaps in a worker.
    """
    if len(sketches) < 2 or not any(fresh):
        return []
    found = _Found(len(sketches))
    waiting = (c for c in _candidates(sketches, np.asarray(fresh, bool)) if found.is_open(*c[:2]))
    # Rounds, as each verdict can spare later comparisons. The answer doesn't depend on their size.
    while proposed := list(islice(waiting, max(_PAIRS_A_TASK, len(sketches) // 16))):
        work = [(files[first], files[second], lag) for first, second, lag in proposed]
        tasks = [work[row : row + _PAIRS_A_TASK] for row in range(0, len(work), _PAIRS_A_TASK)]
        verdicts = parallel_map(partial(_compare, load), tasks, "processes", len(tasks) > 3)
        for (first, second, _), verdict in zip(proposed, chain(*verdicts), strict=True):
            if found.is_open(first, second):
                found.add(first, second, verdict)
    return sorted(found.pairs)


class _Found:
    def __init__(self, clips: int) -> None:
        self.pairs: list[tuple[int, int]] = []
        self._failures = [0] * clips
        self._sets: Any = None

    def is_open(self, first: int, second: int) -> bool:
        if min(self._failures[first], self._failures[second]) >= _FAILURES_A_CLIP:
            return False
        return not (self.pairs and self._sets.connected(first, second))

    def add(self, first: int, second: int, are_copies: bool) -> None:
        if not are_copies:
            self._failures[first] += 1
            self._failures[second] += 1
            return
        if not self.pairs:
            from scipy.cluster.hierarchy import DisjointSet

            self._sets = DisjointSet(range(len(self._failures)))
        self._sets.merge(first, second)
        self.pairs.append((first, second))


def _compare(
    load: Callable[[Item], Audio], pairs: Sequence[tuple[Item, Item, float | None]]
) -> list[bool]:
    signal = lru_cache(maxsize=4)(lambda file: Signal(load(file)))
    return [are_copies(signal(first), signal(second), lag) for first, second, lag in pairs]


def _candidates(sketches: Sequence[bytes], fresh: Array) -> Iterator[tuple[int, int, float | None]]:
    """Pairs worth comparing, with the seconds by which the second starts later, where known."""
    counts = np.array([len(sketch) - SPECTRUM_BYTES for sketch in sketches]) // MARK.itemsize
    marks = np.frombuffer(_joined(sketches, slice(SPECTRUM_BYTES, None)), MARK)
    yield from shared_stretches(marks, counts, fresh, list(map(is_rough, sketches)))
    del marks
    words = np.frombuffer(_joined(sketches, slice(SPECTRUM_BYTES)), "<u8")
    for first, second in like_spectra(words.reshape(len(sketches), -1), fresh):
        yield first, second, None


def _joined(sketches: Sequence[bytes], part: slice) -> bytearray:
    """Unlike `join`, this doesn't hold all the parts twice."""
    joined = bytearray()
    for sketch in sketches:
        joined += sketch[part]
    return joined
