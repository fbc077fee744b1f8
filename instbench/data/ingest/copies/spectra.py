"""Propose copies by the spectrum of the whole clip, which survives the roughest codecs.

Its magnitude, at fixed frequencies, ignores polarity, delay, added silence and sample rate, and
changes little when a quiet end is cut. The signs of its slopes ignore gain too.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.data.ingest.copies.neighbours import neighbours
from instbench.data.ingest.copies.signals import BAND_RATE, fold

# A description is two parts and some flags. The outline weighs strong frequencies most, and
# survives noise. The detail weighs all alike, and tells one tone with different noises apart.
_WORDS = 31
_OUTLINE, _DETAIL, _FLAGS = slice(0, _WORDS), slice(_WORDS, 2 * _WORDS), 2 * _WORDS
_IS_LOSSY, _IS_NOISELESS = 1, 2
_BITS = 64 * _WORDS
SPECTRUM_BYTES = 8 * (2 * _WORDS + 1)
_LOWEST_HZ, _HIGHEST_HZ, _SLOPE_HZ = 30, 3430, 3

# Distances are shares of bits that differ: a half in each part, for unrelated clips.
_MAX_DISTANCE, _MAX_LOSSY_DISTANCE = 0.33, 0.52
_MAX_DETAIL_DISTANCE = 0.43
# The most that is counted for a clip whose detail is only rounding noise.
_NOISELESS_DETAIL_DISTANCE = 0.1
_MAX_CANDIDATES = 2_000_000


def describe_spectrum(samples: Floats, noise: float, is_lossy: bool) -> bytes:
    """SPECTRUM_BYTES that differ little between copies, from samples at BAND_RATE."""
    # Abrupt ends would drown the detail. A fade that follows the energy ignores added silence.
    progress = np.cumsum(np.square(samples, dtype=np.float64))
    progress /= progress[-1] or 1
    fade = (4 * progress * (1 - progress)).astype(np.float32)
    # One second's spectrum has a bin at every whole Hz.
    seconds = [fold(samples, BAND_RATE), fold(samples * fade, BAND_RATE)]
    levels = np.abs(np.fft.rfft(seconds))[:, _LOWEST_HZ : _HIGHEST_HZ + _SLOPE_HZ]
    slopes, faded_slopes = levels[:, _SLOPE_HZ:] - levels[:, :-_SLOPE_HZ]

    scrambler, detail_bins = _sketch_tables()
    outline = np.fft.fft(slopes * scrambler, 4096).real[: 2 * _BITS : 2]
    rounding = noise * np.square(fade).sum()
    is_noiseless = bool(np.count_nonzero(levels[1, detail_bins] ** 2 < 30 * rounding) > _BITS // 2)
    flags = _IS_LOSSY * is_lossy + _IS_NOISELESS * is_noiseless
    bits = np.packbits([outline > 0, faded_slopes[detail_bins] > 0])
    return bits.tobytes() + flags.to_bytes(8, "little")


def is_rough(description: bytes) -> bool:
    """Whether a codec or rounding, and not the recording itself, gave a clip its finest detail."""
    return bool(description[8 * _FLAGS])


@lru_cache
def _sketch_tables() -> tuple[Array, Ints]:
    """A chirp that makes a DFT act as a random projection, and the bin of each bit of detail."""
    bins = _HIGHEST_HZ - _LOWEST_HZ
    scrambler = np.exp(0.618j * np.arange(bins) ** 2).astype(np.complex64)
    # Denser at the low end, which survives coding and rounding best.
    rising = np.arange(_BITS) + np.arange(_BITS) ** 3 * (bins - _BITS) // _BITS**3
    # Close bins are alike, so each 32-bit key takes its own from the whole range.
    return scrambler, rising.reshape(32, -1).T.ravel()


def like_spectra(words: Array, fresh: Array) -> Iterator[tuple[int, int]]:
    """Pairs of rows of `words`, a description in each, that are close. The nearest come first."""
    items = len(words)
    # Two words of each part dismiss most pairs, at a fraction of the memory traffic.
    heads = [words[:, column].copy() for column in (0, 1, _WORDS, _WORDS + 1)]
    flags = words[:, _FLAGS].astype(np.uint8)

    def nearest(codes: Ints) -> Ints:
        codes = np.sort(codes)
        codes = codes[np.diff(codes, prepend=-1) > 0]
        distances, is_close = [], []
        for block in np.array_split(codes, len(codes) // 10_000 + 1):
            first, second = np.divmod(block, items)
            differing = np.bitwise_count(words[first] ^ words[second])
            outline, detail = (differing[:, part].sum(1) / _BITS for part in (_OUTLINE, _DETAIL))
            distances.append(outline + detail)
            is_close.append(_is_close(outline, detail, flags[first] | flags[second]))
        order = np.concatenate(distances).argsort(kind="stable")
        return codes[order[np.concatenate(is_close)[order]][:_MAX_CANDIDATES]]

    found: list[Ints] = []
    for first, second in neighbours(words[:, :_FLAGS].view("<u4").T, fresh):
        counts = [np.bitwise_count(head[first] ^ head[second]) for head in heads]
        outline, detail = (counts[0] + counts[1]) / 128, (counts[2] + counts[3]) / 128
        # So few bits give only a rough distance, hence the allowance.
        maybe = _is_close(outline - 0.03, detail - 0.1, flags[first] | flags[second])
        first, second = first[maybe], second[maybe]
        found.append(np.minimum(first, second) * items + np.maximum(first, second))
        if sum(map(len, found)) > 2 * _MAX_CANDIDATES:
            found = [nearest(np.concatenate(found))]
    return (divmod(int(code), items) for code in nearest(np.concatenate(found)))


def _is_close(outline: Floats, detail: Floats, flags: Array) -> Array:
    detail = np.where(flags & _IS_NOISELESS, np.minimum(detail, _NOISELESS_DETAIL_DISTANCE), detail)
    limit = np.where(flags & _IS_LOSSY, _MAX_LOSSY_DISTANCE, _MAX_DISTANCE)
    return (outline + detail <= limit) & (detail <= _MAX_DETAIL_DISTANCE)
