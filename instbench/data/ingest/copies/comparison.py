"""Confirm a proposed pair on the stretch that its two waveforms have in common.

Two takes of a note can agree closely in their partials, but only copies also agree in the noise
between the partials, so that is what confirms a pair.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from instbench.arrays import Array, Floats
from instbench.audio import resample
from instbench.data.ingest.copies.alignment import (
    best_lag,
    common_sound,
    faded,
    in_phase,
    onset,
    overlap,
)
from instbench.data.ingest.copies.signals import BAND_RATE, Signal, fold
from instbench.numerics import fast_length

_MAX_COMPARED_SAMPLES = 2**20
# How far the true lag may be from the marks' lag, and from that between the onsets.
_MARKED_REACH_SECONDS, _UNMARKED_REACH_SECONDS = 0.003, 0.25
# An overlap counts if it is this share of the shorter clip, or this long.
_LEAST_SHARE, _AMPLE_SECONDS = 0.2, 1.0
# Clips are whole copies if their overlap holds this share of the energy of each.
_WHOLE = 0.98
# No copy has so large a share of cells that disagree.
_HOPELESS = 0.6


class _Mismatch(NamedTuple):
    """How two aligned clips differ. All but the first forgive what rounding explains."""

    error: float  # The share of all the energy.
    energy: float  # The share of the energy below 4 kHz.
    full_band_energy: float
    cells: float  # The share of the spectrogram's cells that disagree, however weak.
    worst_moment: float  # The largest share of one frame's energy.


# A copy fits within one row. The rows lie just inside the closest pairs of takes in rock8.
_TOLERATED = [
    _Mismatch(error=0.45, energy=0.001, full_band_energy=0.15, cells=0.35, worst_moment=0.3),
    _Mismatch(error=0.45, energy=0.004, full_band_energy=0.15, cells=0.2, worst_moment=0.3),
]
_TOLERATED_IF_LOSSY = [
    _Mismatch(error=0.45, energy=0.003, full_band_energy=0.4, cells=0.52, worst_moment=0.3),
    _Mismatch(error=0.45, energy=0.015, full_band_energy=0.4, cells=0.42, worst_moment=0.3),
    _Mismatch(error=0.45, energy=0.12, full_band_energy=0.4, cells=0.25, worst_moment=0.4),
]
# A noisy sound, which codecs treat most roughly, can't come this close by chance.
_TOLERATED_IF_DISTINCTIVE = {
    False: _Mismatch(error=0.45, energy=0.12, full_band_energy=0.4, cells=0.2, worst_moment=0.4),
    True: _Mismatch(error=0.45, energy=0.12, full_band_energy=0.4, cells=0.4, worst_moment=0.4),
}


def are_copies(first: Signal, second: Signal, lag: float | None) -> bool:
    """Whether the clips are cut from one recording. `second` starts about `lag` seconds later."""
    rate = min(first.rate, second.rate)
    clips = [resample(signal.samples, signal.rate, rate) for signal in (first, second)]
    if lag is None:
        guess, reach = onset(clips[0]) - onset(clips[1]), _UNMARKED_REACH_SECONDS
    else:
        guess, reach = round(lag * rate), _MARKED_REACH_SECONDS
    with np.errstate(all="ignore"):  # A clip with no sound in the band gives NaN, and no match.
        exact = best_lag(clips[0], clips[1], guess, round(reach * rate), rate)
        common = common_sound(*overlap(clips[0], clips[1], exact), rate)
        shorter = min(np.count_nonzero(clip) for clip in clips)
        if len(common[0]) <= min(_LEAST_SHARE * shorter, _AMPLE_SECONDS * rate):
            return False
        # Most pairs are two takes, which a glance at the start tells for a fraction of the work.
        # It takes a longer one to see past what a codec does to an attack.
        is_lossy = first.is_lossy or second.is_lossy
        start, length = onset(common[0]), rate // (4 if is_lossy else 6)
        glance = [clip[start : start + length] for clip in common]
        is_long = len(common[0]) > 4 * length
        if is_long and _mismatch(glance, (first, second), rate).cells > _HOPELESS:
            return False
        mismatch = _mismatch(common, (first, second), rate)
        is_close = _fits(mismatch, _TOLERATED_IF_LOSSY if is_lossy else _TOLERATED)
        shares = [part @ part / (clip @ clip) for part, clip in zip(common, clips, strict=True)]
        if is_close and min(shares) >= _WHOLE:
            return True
        is_close |= _fits(mismatch, [_TOLERATED_IF_DISTINCTIVE[is_lossy]])
        return is_close and _is_distinctive(common[0], first, rate, mismatch)


def _fits(mismatch: _Mismatch, tolerated: Sequence[_Mismatch]) -> bool:
    return bool(np.less_equal(mismatch, tolerated).all(axis=1).any())


def _is_distinctive(samples: Floats, signal: Signal, rate: int, mismatch: _Mismatch) -> bool:
    """Whether a sound differs from itself, a moment later, far more than from its partner.

    A steady tone doesn't: it matches a stretch of any other such tone, so a match proves nothing.
    """
    samples = samples[onset(samples) :][: rate // 2]
    guess = min(rate // 40, len(samples) // 3)
    lag = best_lag(samples, samples, guess, guess // 2, rate)
    own = _mismatch(overlap(samples, samples, lag), (signal, signal), rate)
    return bool(own.cells > mismatch.cells + 0.2 or own.error > 5 * mismatch.error + 0.05)


def _mismatch(clips: Sequence[Floats], signals: Sequence[Signal], rate: int) -> _Mismatch:
    frame = 1 << (rate // 80).bit_length()
    length = min(frame * fast_length(-(-len(clips[0]) // frame) + 1), _MAX_COMPARED_SAMPLES)
    # A cut is a click, which resampling and codecs change.
    reference, other = (fold(faded(clip, rate // 250), length) for clip in clips)
    one, two = _spectrogram(reference, frame), _spectrogram(in_phase(other, reference), frame)
    gain = np.vdot(two, one).real / np.vdot(two, two).real
    two *= gain

    noise = signals[0].rounding_noise(rate) + signals[1].rounding_noise(rate) * gain**2
    noise *= np.square(np.hanning(frame)).mean() * max(1, len(clips[0]) / length)
    powers = np.abs([one, two, one - two]) ** 2
    whole_error, full_band_energy = (powers[2].mean() - np.array([0, noise])) / powers[0].mean()
    power_one, power_two, error = powers[:, :, : frame * BAND_RATE // (2 * rate)]
    both = power_one + power_two

    # A codec adds noise where its source had none, so a lossless clip decides what counts.
    levels = {(False, True): power_one, (True, False): power_two}
    lossy = signals[0].is_lossy, signals[1].is_lossy
    counted = levels.get(lossy, both / 2) > 20 * noise
    cells = (error > 0.05 * both)[counted].mean() if counted.any() else 0.0
    # The rounding error of a faint, low note is not white: all of it may fall in the band.
    excess = error.mean(axis=1) - 2 * noise * max(1, rate / BAND_RATE)
    # A codec also smears an attack into the quiet before it.
    moments = both.mean(axis=1)
    moments += moments.max() * (3e-2 if any(lossy) else 1e-4)
    energy = excess.mean() / power_one.mean()
    return _Mismatch(whole_error, energy, full_band_energy, cells, (excess / moments).max())


def _spectrogram(samples: Floats, frame: int) -> Array:
    """Half-overlapping frames, in no particular order, without the bins that hold DC."""
    frames = np.stack([samples, np.roll(samples, frame // 2)]).reshape(-1, frame)
    return np.fft.rfft(frames * np.hanning(frame).astype(np.float32), norm="ortho")[:, 2:]
