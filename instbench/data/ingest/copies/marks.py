"""Propose clips that share a stretch of sound, by marks that depend only on the sound near them.

A mark lies where the loudness curves most sharply, which is the same moment wherever a clip was
cut. Its 128 bits tell how the spectrum changes there. That is mostly chance, so it differs between
two takes of a note. Two clips share a stretch if their marks agree all through it.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.data.ingest.copies.neighbours import neighbours
from instbench.data.ingest.copies.signals import BAND_RATE
from instbench.numerics import windows

MARK = np.dtype([("bits", "<u8", 2), ("time", "<i4")])
_BITS = 128


class _Scale(NamedTuple):
    """Lengths are in samples at BAND_RATE."""

    hop: int  # Of the curve of loudness, whose window is `_SMOOTHING_HOPS` times as long.
    frame: int  # Of the three half-overlapping spectra that give the bits.
    marks: int  # About how many a clip gets,
    widest_gap: int  # unless they would then be further apart than this.


_COARSE = _Scale(hop=32, frame=256, marks=24, widest_gap=BAND_RATE // 4)
# A short hit has no room for coarse marks, so the start of each sound gets fine ones too.
_FINE = _Scale(hop=5, frame=128, marks=12, widest_gap=BAND_RATE)
_FINE_SAMPLES = BAND_RATE * 3 // 10
_SMOOTHING_HOPS = 24
_MARGIN = 512
# A bin counts for less below this level: a share of the frame's, plus a multiple of rounding's.
_FLOOR_SHARE, _FLOOR_ROUNDINGS = 0.6, 2.5

_KEYS = 16
_MOST_DIFFERING_TO_PROPOSE, _MOST_DIFFERING_TO_AGREE = 22, 40
_SAME_TIME = 32  # Samples.
# A codec, or rounding in a faint clip, changes many marks.
_LEAST_AGREEMENT, _LEAST_AGREEMENT_IF_ROUGH = 0.4, 0.22
# Among very many clips, one or two marks come fairly close by chance.
_LEAST_LIKENESS = 30
# In standard errors. A retuned note has the same marks as its source, but ever later or earlier.
_MOST_DRIFT = 4.5
# These keep time and memory linear when very many clips are alike.
_PARTNERS_A_CLIP = 4
_MOST_WAITING = 1_000_000


def find_marks(samples: Floats, noise: float) -> bytes:
    """An array of MARK, from samples at BAND_RATE whose rounding noise has the given power."""
    padded = np.zeros(len(samples) + 2 * _MARGIN, np.float32)
    padded[_MARGIN:-_MARGIN] = samples
    power = np.square(padded)
    onset = max(int(np.argmax(power > 1e-4 * power.max())), _MARGIN)
    end = _MARGIN + len(samples)
    stretches = [(_COARSE, _MARGIN, end), (_FINE, onset, min(onset + _FINE_SAMPLES, end))]
    found = []
    for scale, start, stop in stretches:
        times = _sharpest_moments(power, start, stop, scale)
        marks = np.empty(len(times), MARK)
        marks["bits"], marks["time"] = _describe(padded, times, noise, scale.frame), times
        found.append(marks.tobytes())
    return b"".join(found)


def _sharpest_moments(power: Floats, start: int, stop: int, scale: _Scale) -> Ints:
    hop, length = scale.hop, _SMOOTHING_HOPS * scale.hop
    around = power[start - length // 2 - hop : stop + length // 2 + hop]
    loudness = np.log(np.dot(windows(around, length, hop), _bell(length)) + 1e-14)
    curve = 2 * loudness[1:-1] - loudness[:-2] - loudness[2:]
    peaks = np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1
    # A parabola gives each peak's place and height, wherever the hops happen to fall.
    rise, fall = curve[peaks] - curve[peaks - 1], curve[peaks] - curve[peaks + 1]
    offsets = (rise - fall) / (2 * (rise + fall))
    # Widely spaced marks are among the closely spaced, so clips of any two lengths share some.
    reach = min(len(curve) // scale.marks, scale.widest_gap // hop) // 2
    heights = np.full(len(curve) + 2 * reach, -np.inf, np.float32)
    heights[peaks + reach] = curve[peaks] + (rise - fall) * offsets / 4
    is_highest = windows(heights, 2 * reach + 1)[peaks].argmax(axis=1) == reach
    return start + np.rint(hop * (peaks + offsets)[is_highest]).astype(int)


def _describe(samples: Floats, times: Ints, noise: float, frame: int) -> Array:
    window, starts, projection = _tables(frame)
    frames = windows(samples, frame)[starts + times] * window
    levels = np.abs(np.fft.rfft(frames, norm="ortho"))[..., 1 : projection.shape[1] + 1]
    # Each bin counts alike, unless it is so weak that a codec or rounding would change it.
    sums = levels[1:] + levels[:-1]
    sums += sums.sum(axis=2, keepdims=True) * (_FLOOR_SHARE / frame) + _FLOOR_ROUNDINGS * noise**0.5
    changes = (levels[1:] - levels[:-1]) / sums
    return np.packbits((changes @ projection).sum(axis=0) > 0, axis=1).view("<u8")


@cache
def _bell(length: int) -> Floats:
    bell = np.exp(-0.5 * np.linspace(-4, 4, length, dtype=np.float32) ** 2)
    return bell - bell[0]


@cache
def _tables(frame: int) -> tuple[Floats, Ints, Floats]:
    """The window, where each spectrum starts, and a random projection of their two changes."""
    bins = frame * 3400 // BAND_RATE
    # Unlike a Generator's, a RandomState's numbers are the same in every release of numpy.
    projection = np.random.RandomState(0).standard_normal((2, bins, _BITS))
    # A plain rise or fall in loudness says nothing.
    projection -= projection.mean(axis=1, keepdims=True)
    starts = np.array([[-frame], [-frame // 2], [0]])
    return np.hanning(frame).astype(np.float32), starts, projection.astype(np.float32)


def shared_stretches(
    marks: Array, counts: Ints, fresh: Array, rough: Sequence[bool]
) -> list[tuple[int, int, float]]:
    """Pairs of clips whose marks agree, the best first, and the seconds by which the second lags.

    `marks` holds each clip's marks in turn, and `counts` says how many they are.
    """
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    ends = np.cumsum(counts)
    found = []
    for first, second in _partners(marks["bits"], owners, fresh).T.tolist():
        ones, others = (marks[ends[clip] - counts[clip] : ends[clip]] for clip in (first, second))
        agreement, lag = _agreement(ones, others)
        is_rough = rough[first] or rough[second]
        if agreement >= (_LEAST_AGREEMENT_IF_ROUGH if is_rough else _LEAST_AGREEMENT):
            found.append((-agreement, first, second, lag / BAND_RATE))
    return [stretch[1:] for stretch in sorted(found)]


def _partners(bits: Array, owners: Ints, fresh: Array) -> Ints:
    """Columns of two clips that have a mark in common."""
    # In order and aligned, as looking rows up is most of the work.
    bits = bits.copy()
    found: list[Ints] = [np.empty((3, 0), np.int32)]
    waiting = 0
    for one, other in neighbours(_keys(bits), fresh[owners]):
        differing = np.add(*np.bitwise_count(bits.take(one, 0) ^ bits.take(other, 0)).T)
        close = np.flatnonzero(differing <= _MOST_DIFFERING_TO_PROPOSE)
        pairs = np.sort([owners[one[close]], owners[other[close]]], axis=0)
        found.append(np.vstack([pairs, differing[close]])[:, pairs[0] != pairs[1]])
        if (waiting := waiting + len(close)) > _MOST_WAITING:
            found, waiting = [_closest(np.hstack(found))], 0
    return _closest(np.hstack(found))[:2]


def _keys(bits: Array) -> Iterator[Array]:
    """Keys of four bytes each. No two begin alike, so a wrong byte spoils few of them."""
    octets = bits.view(np.uint8)
    for first in range(_KEYS):
        yield octets.take([(first + step) % 16 for step in (7, 3, 1, 0)], axis=1).view("<u4")[:, 0]


def _closest(matches: Ints) -> Ints:
    """Of columns of two clips and a distance, one for each of a clip's closest partners."""
    matches = matches[:, matches[2].argsort(kind="stable")]
    codes = matches[0].astype(np.int64) << 31 | matches[1]
    matches = matches[:, np.sort(np.unique(codes, return_index=True)[1])]
    clips = matches[:2].T.ravel()
    order = clips.argsort(kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(clips[order], clips[order])
    return matches[:, ranks.reshape(-1, 2).min(axis=1) < _PARTNERS_A_CLIP]


def _agreement(first: Array, second: Array) -> tuple[float, int]:
    """The share of the overlap's marks that agree at the likeliest lag, and that lag."""
    counts = np.bitwise_count(first["bits"][:, np.newaxis] ^ second["bits"])
    differing = counts[..., 0] + counts[..., 1]
    ones, others = np.nonzero(differing <= _MOST_DIFFERING_TO_AGREE)
    lags = first["time"][ones] - second["time"][others]
    order = lags.argsort(kind="stable")
    ones, others, lags = ones[order], others[order], lags[order]
    likeness = _MOST_DIFFERING_TO_AGREE + 1.0 - differing[ones, others]
    # A steady note agrees with itself a period later, but less closely.
    votes = np.concatenate([[0], (likeness**2).cumsum()])
    ends = lags.searchsorted(lags + _SAME_TIME)
    best = int((votes[ends] - votes[:-1]).argmax())
    lag = int(lags[(best + ends[best]) // 2])
    if likeness[best : ends[best]].sum() < _LEAST_LIKENESS:
        return 0.0, lag
    near = slice(*lags.searchsorted([lag - _SAME_TIME, lag + _SAME_TIME + 1]))
    if _drift(first["time"][ones[near]], lags[near], likeness[near] ** 2) > _MOST_DRIFT:
        return 0.0, lag

    times = first["time"], second["time"] + lag
    start = max(time.min() for time in times) - _SAME_TIME
    stop = min(time.max() for time in times) + _SAME_TIME
    possible = min(np.count_nonzero((start <= time) & (time <= stop)) for time in times)
    return (ends[best] - best) / (possible + 1), lag


def _drift(times: Ints, lags: Ints, weights: Floats) -> float:
    """The slope of a line through the lags, in standard errors."""
    weights = weights / weights.sum()
    x, y = times - weights @ times, lags - weights @ lags
    explained = (weights @ (x * y)) ** 2 / (weights @ x**2 or 1)
    # Times are whole samples, so no scatter is truly less than this.
    scatter = weights @ y**2 - explained + 0.3
    return (explained / scatter * max(len(lags) - 2, 0)) ** 0.5
