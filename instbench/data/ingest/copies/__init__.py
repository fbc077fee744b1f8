"""Find copies of one recording, and excerpts that overlap, without comparing all pairs.

A clip's sketch has two parts: its whole spectrum, and marks along its length. Each proposes a few
pairs, and only those are decoded and compared.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from instbench.arrays import Array
from instbench.audio import Audio, resample
from instbench.data.ingest.copies.comparison import are_copies
from instbench.data.ingest.copies.marks import MARK, find_marks, shared_stretches
from instbench.data.ingest.copies.signals import BAND_RATE, Signal
from instbench.data.ingest.copies.spectra import SPECTRUM_BYTES, describe_spectrum, like_spectra

SKETCH_VERSION = 2
# This keeps time linear when very many clips are alike.
_FAILURES_A_CLIP = 2


def sketch(audio: Audio) -> bytes:
    """About a kilobyte, and 80 bytes for each second past the sixth."""
    signal = Signal(audio)
    samples = resample(signal.samples, signal.rate, BAND_RATE)
    noise = signal.rounding_noise(BAND_RATE)
    return describe_spectrum(samples, noise, signal.is_lossy) + find_marks(samples, noise)


def find_copies(
    sketches: Sequence[bytes], load: Callable[[int], Audio], fresh: Sequence[bool]
) -> list[tuple[int, int]]:
    """Pairs of indexes whose connected components are the sets of copies.

    Only pairs with a `fresh` item are considered. `load(i)` decodes item i.
    """
    if len(sketches) < 2 or not any(fresh):
        return []
    signal = lru_cache(maxsize=4)(lambda item: Signal(load(item)))
    failures = [0] * len(sketches)
    sets, pairs = None, []
    for first, second, lag in _candidates(sketches, np.asarray(fresh, bool)):
        if min(failures[first], failures[second]) >= _FAILURES_A_CLIP:
            continue
        if sets is not None and sets.connected(first, second):
            continue
        if are_copies(signal(first), signal(second), lag):
            if sets is None:
                from scipy.cluster.hierarchy import DisjointSet

                sets = DisjointSet(range(len(sketches)))
            sets.merge(first, second)
            pairs.append((first, second))
        else:
            failures[first] += 1
            failures[second] += 1
    return sorted(pairs)


def _candidates(sketches: Sequence[bytes], fresh: Array) -> Iterator[tuple[int, int, float | None]]:
    """Pairs worth comparing, with the seconds by which the second starts later, where known."""
    counts = np.array([len(sketch) - SPECTRUM_BYTES for sketch in sketches]) // MARK.itemsize
    marks = np.frombuffer(_joined(sketches, slice(SPECTRUM_BYTES, None)), MARK)
    yield from shared_stretches(marks, counts, fresh)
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
