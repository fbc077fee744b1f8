"""Find copies of one recording without comparing all pairs of waveforms.

The magnitude of a whole clip's spectrum, at fixed frequencies, ignores polarity, delay, added
silence and sample rate. The signs of its slopes ignore gain too, and a sketch is a few thousand
such bits. Sorting by some of them brings like sketches together, and only those are decoded.

Two takes of a note can agree closely in their partials, but only copies also agree in the noise
between the partials, so that is what confirms a pair.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.audio import Audio, resample

SKETCH_VERSION = 1

# Every codec and sample rate keeps the sound below half of this rate.
_BAND_RATE = 8000
_LOSSY_FORMATS = frozenset({"mp3", "m4a", "aac", "ogg", "opus", "wma", "webm"})

# A sketch is two parts and some flags. The outline weighs strong frequencies most, and survives
# noise. The detail weighs all alike, and tells one tone with different noises apart.
_WORDS = 31
_OUTLINE, _DETAIL, _FLAGS = slice(0, _WORDS), slice(_WORDS, 2 * _WORDS), 2 * _WORDS
_IS_LOSSY, _IS_NOISELESS = 1, 2
_BITS = 64 * _WORDS
_LOWEST_HZ, _HIGHEST_HZ, _SLOPE_HZ = 30, 3430, 3

# Distances are shares of bits that differ: a half in each part, for unrelated clips.
_MAX_DISTANCE, _MAX_LOSSY_DISTANCE = 0.33, 0.52
_MAX_DETAIL_DISTANCE = 0.43
# The most that is counted for a clip whose detail is only rounding noise.
_NOISELESS_DETAIL_DISTANCE = 0.1
# These keep time and memory linear when very many clips are alike.
_NEIGHBOURS = 2
_FAILURES_A_CLIP = 2
_MAX_CANDIDATES = 2_000_000
_MAX_COMPARED_SAMPLES = 2**20


class _Mismatch(NamedTuple):
    """How two aligned clips differ, beyond what rounding to their bit depths explains."""

    energy: float  # The share of the energy, below 4 kHz.
    full_band_energy: float
    cells: float  # The share of the spectrogram's cells that disagree, however weak.
    worst_moment: float  # The largest share of one frame's energy.


# A copy fits within one row. The rows lie just inside the closest pairs of takes in rock8.
_TOLERATED = [_Mismatch(energy=0.004, full_band_energy=0.15, cells=0.42, worst_moment=0.3)]
_TOLERATED_IF_LOSSY = [
    _Mismatch(energy=0.003, full_band_energy=0.4, cells=0.52, worst_moment=0.3),
    _Mismatch(energy=0.015, full_band_energy=0.4, cells=0.42, worst_moment=0.3),
    _Mismatch(energy=0.12, full_band_energy=0.4, cells=0.25, worst_moment=0.4),
]


def sketch(audio: Audio) -> bytes:
    """504 bytes that differ little between copies."""
    samples = resample(audio.samples, audio.rate, _BAND_RATE)
    # Abrupt ends would drown the detail. A fade that follows the energy ignores added silence.
    progress = np.cumsum(np.square(samples, dtype=np.float64))
    progress /= progress[-1] or 1
    fade = (4 * progress * (1 - progress)).astype(np.float32)
    # One second's spectrum has a bin at every whole Hz.
    seconds = [_fold(samples, _BAND_RATE), _fold(samples * fade, _BAND_RATE)]
    levels = np.abs(np.fft.rfft(seconds))[:, _LOWEST_HZ : _HIGHEST_HZ + _SLOPE_HZ]
    slopes, faded_slopes = levels[:, _SLOPE_HZ:] - levels[:, :-_SLOPE_HZ]

    scrambler, detail_bins = _sketch_tables()
    outline = np.fft.fft(slopes * scrambler, 4096).real[: 2 * _BITS : 2]
    rounding = _rounding_noise(audio, _BAND_RATE) * np.square(fade).sum()
    is_noiseless = bool(np.median(levels[1, detail_bins]) ** 2 < 30 * rounding)
    flags = _IS_LOSSY * _is_lossy(audio) + _IS_NOISELESS * is_noiseless
    bits = np.packbits([outline > 0, faded_slopes[detail_bins] > 0])
    return bits.tobytes() + flags.to_bytes(8, "little")


@lru_cache
def _sketch_tables() -> tuple[Array, Ints]:
    """A chirp that makes a DFT act as a random projection, and the bin of each bit of detail."""
    bins = _HIGHEST_HZ - _LOWEST_HZ
    scrambler = np.exp(0.618j * np.arange(bins) ** 2)
    # Denser at the low end, which survives coding and rounding best.
    rising = np.arange(_BITS) + np.arange(_BITS) ** 3 * (bins - _BITS) // _BITS**3
    # Close bins are alike, so each 32-bit key takes its own from the whole range.
    return scrambler, rising.reshape(32, -1).T.ravel()


def _fold(samples: Floats, length: int) -> Floats:
    """Wrap a clip round a circle, which samples its spectrum exactly, whatever its duration."""
    whole = len(samples) // length * length
    folded = samples[:whole].reshape(-1, length).sum(axis=0)
    folded[: len(samples) - whole] += samples[whole:]
    return folded


def _step(audio: Audio) -> float:
    """The step to which the samples were rounded: that of 16 bits, unless they show a coarser."""
    loudest = int(audio.samples.argmax())
    changes = np.abs(np.diff(audio.samples[max(loudest - 5000, 0) : loudest + 5000]))
    step = float(changes[changes > 0].min(initial=1))
    if not 2**-15 < step <= 2**-7:
        return 2**-15
    multiples = changes / step
    return step if np.abs(multiples - np.rint(multiples)).max() < 0.01 else 2**-15


def _rounding_noise(audio: Audio, rate: int) -> float:
    """The power that rounding adds below half of `rate`."""
    return _step(audio) ** 2 / 12 * rate / audio.rate


def _is_lossy(audio: Audio) -> bool:
    """Rounding to 8 bits distorts as much as a codec."""
    return audio.format in _LOSSY_FORMATS or _step(audio) >= 2**-8


def find_copies(
    sketches: Sequence[bytes], load: Callable[[int], Audio], fresh: Sequence[bool]
) -> list[tuple[int, int]]:
    """Pairs of indexes whose connected components are the sets of copies.

    Only pairs with a `fresh` item are considered. `load(i)` decodes item i.
    """
    if len(sketches) < 2 or not any(fresh):
        return []
    words = np.frombuffer(b"".join(sketches), "<u8").reshape(len(sketches), -1)
    load = lru_cache(maxsize=4)(load)
    parents = list(range(len(sketches)))
    failures = [0] * len(sketches)

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    pairs = []
    for code in _candidates(words, np.asarray(fresh, bool)):
        first, second = divmod(int(code), len(sketches))
        if min(failures[first], failures[second]) >= _FAILURES_A_CLIP:
            continue
        if root(first) == root(second):
            continue
        if _are_copies(load(first), load(second)):
            parents[root(second)] = root(first)
            pairs.append((first, second))
        else:
            failures[first] += 1
            failures[second] += 1
    return sorted(pairs)


def _candidates(words: Array, fresh: Array) -> Ints:
    """Pairs with close sketches, nearest first, each coded as `first * items + second`."""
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
    for first, second in _neighbours(words[:, :_FLAGS].view("<u4"), fresh):
        counts = [np.bitwise_count(head[first] ^ head[second]) for head in heads]
        outline, detail = (counts[0] + counts[1]) / 128, (counts[2] + counts[3]) / 128
        # So few bits give only a rough distance, hence the allowance.
        maybe = _is_close(outline - 0.03, detail - 0.1, flags[first] | flags[second])
        first, second = first[maybe], second[maybe]
        found.append(np.minimum(first, second) * items + np.maximum(first, second))
        if sum(map(len, found)) > 2 * _MAX_CANDIDATES:
            found = [nearest(np.concatenate(found))]
    return nearest(np.concatenate(found))


def _neighbours(keys: Array, fresh: Array) -> Iterator[tuple[Ints, Ints]]:
    """For each column of keys, the pairs with a fresh item that sorting by it brings together."""
    indexes = np.arange(len(keys))
    for column in keys.T:
        order = np.sort(column.astype(np.int64) << 31 | indexes) & (2**31 - 1)
        is_fresh = fresh[order]
        for gap in range(1, _NEIGHBOURS + 1):
            wanted = is_fresh[:-gap] | is_fresh[gap:]
            yield order[:-gap][wanted], order[gap:][wanted]


def _is_close(outline: Floats, detail: Floats, flags: Array) -> Array:
    detail = np.where(flags & _IS_NOISELESS, np.minimum(detail, _NOISELESS_DETAIL_DISTANCE), detail)
    limit = np.where(flags & _IS_LOSSY, _MAX_LOSSY_DISTANCE, _MAX_DISTANCE)
    return (outline + detail <= limit) & (detail <= _MAX_DETAIL_DISTANCE)


def _are_copies(first: Audio, second: Audio) -> bool:
    lossy = _is_lossy(first), _is_lossy(second)
    with np.errstate(all="ignore"):  # A clip with no sound in the band gives NaN, and no match.
        mismatch = _mismatch(first, second, lossy)
    tolerated = _TOLERATED_IF_LOSSY if any(lossy) else _TOLERATED
    return bool(np.less_equal(mismatch, tolerated).all(axis=1).any())


def _mismatch(first: Audio, second: Audio, lossy: tuple[bool, bool]) -> _Mismatch:
    rate = min(first.rate, second.rate)
    # At full scale, so that float32 neither overflows nor underflows.
    peaks = [float(np.abs(audio.samples).max()) or 1.0 for audio in (first, second)]
    clips = [
        resample(audio.samples / peak, audio.rate, rate)
        for audio, peak in zip((first, second), peaks, strict=True)
    ]
    frame = 1 << (rate // 80).bit_length()
    longest = max(map(len, clips))
    length = min(_fast_length(longest + 2 * frame, frame), _MAX_COMPARED_SAMPLES)
    reference, other = (_fold(clip, length) for clip in clips)
    one, two = _spectrogram(reference, frame), _spectrogram(_aligned(other, reference), frame)
    gain = np.vdot(two, one).real / np.vdot(two, two).real
    two *= gain

    noise = _rounding_noise(first, rate) / peaks[0] ** 2
    noise += _rounding_noise(second, rate) * (gain / peaks[1]) ** 2
    noise *= np.square(np.hanning(frame)).sum() * max(1, longest / length)
    powers = np.abs([one, two, one - two]) ** 2
    full_band_energy = (powers[2].mean() - noise) / powers[0].mean()
    power_one, power_two, error = powers[:, :, : frame * _BAND_RATE // (2 * rate)]
    both = power_one + power_two

    # A codec adds noise where its source had none, so a lossless clip decides what counts.
    levels = {(False, True): power_one, (True, False): power_two}
    counted = levels.get(lossy, both / 2) > 20 * noise
    cells = (error > 0.05 * both)[counted].mean() if counted.any() else 0.0
    # The rounding error of a faint, low note is not white: all of it may fall in the band.
    excess = error.mean(axis=1) - 2 * noise * max(1, rate / _BAND_RATE)
    # A codec also smears an attack into the quiet before it.
    moments = both.mean(axis=1)
    moments += moments.max() * (3e-2 if any(lossy) else 1e-4)
    energy = excess.mean() / power_one.mean()
    return _Mismatch(energy, full_band_energy, cells, (excess / moments).max())


def _fast_length(least: int, frame: int) -> int:
    """A whole number of frames, with only small factors."""
    unit = max(frame, 1 << least.bit_length() - 3)
    return -(-least // unit) * unit


def _aligned(clip: Floats, reference: Floats) -> Floats:
    """`clip`, turned round its circle to match `reference`, to a fraction of a sample."""
    spectrum = np.fft.rfft(clip)
    cross = np.fft.rfft(reference) * spectrum.conj()
    # Partly whitened, or a tone would match nearly as well one period later.
    cross /= np.sqrt(np.abs(cross)) + 1e-20
    angles = np.linspace(0, np.pi, len(cross), dtype=np.float32)
    correlation = np.fft.irfft(cross)
    lag = int(np.abs(correlation).argmax())
    # One Newton step towards the peak between the samples.
    phases = np.fft.rfft(np.roll(correlation, -lag))
    fraction = np.clip(-(angles @ phases.imag) / (angles**2 @ phases.real), -0.5, 0.5)
    turn = np.cos(angles * fraction) - 1j * np.sin(angles * fraction)
    return np.roll(np.fft.irfft(spectrum * turn), lag)


def _spectrogram(samples: Floats, frame: int) -> Array:
    """Half-overlapping frames, in no particular order, without the bins that hold DC."""
    frames = np.stack([samples, np.roll(samples, frame // 2)]).reshape(-1, frame)
    return np.fft.rfft(frames * np.hanning(frame).astype(np.float32))[:, 2:]
