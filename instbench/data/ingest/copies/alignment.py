"""Bring two clips into step, and cut them to the stretch in which both have sound."""

import numpy as np

from instbench.arrays import Array, Floats
from instbench.numerics import fast_length

_MOST_CORRELATED_SAMPLES = 2**15
_BLOCK_SECONDS = 0.004


def onset(samples: Floats) -> int:
    """Where the sound first comes within 40 dB of its peak."""
    levels = np.abs(samples)
    return int(np.argmax(levels >= 0.01 * levels.max(initial=0))) if len(levels) else 0


def overlap(first: Floats, second: Floats, lag: int) -> tuple[Floats, Floats]:
    """What coincides if `second` starts `lag` samples after `first`."""
    first, second = first[max(lag, 0) :], second[max(-lag, 0) :]
    return first[: len(second)], second[: len(first)]


def best_lag(first: Floats, second: Floats, guess: int, reach: int, rate: int) -> int:
    """The lag, within `reach` of the guess, at which the clips are most alike."""
    first, second = overlap(first, second, guess)
    start = min(onset(first), onset(second))
    # Abrupt ends would match each other.
    first, second = (
        faded(clip[start : start + _MOST_CORRELATED_SAMPLES], rate // 50)
        for clip in (first, second)
    )
    length = 2 * fast_length((len(first) + reach) // 2 + 1)
    correlation = np.fft.irfft(_cross(np.fft.rfft(first, length), np.fft.rfft(second, length)))
    lags = np.arange(-reach, reach + 1)
    return guess + int(lags[np.abs(correlation[lags]).argmax()])


def common_sound(first: Floats, second: Floats, rate: int) -> tuple[Floats, Floats]:
    """Two clips in step, without the ends at which one was silenced or faded out."""
    block = round(_BLOCK_SECONDS * rate)
    blocks = [clip[: len(clip) // block * block].reshape(-1, block) for clip in (first, second)]
    one, two = (np.einsum("ij,ij->i", clip, clip) for clip in blocks)
    heard = np.flatnonzero(one * two)
    if not len(heard):
        return first[:0], second[:0]
    differences = 10 * np.log10(one[heard] / two[heard])
    gain = np.median(differences[(one * two)[heard].argsort()[-7:]])
    alike = heard[np.abs(differences - gain) < 6]
    kept = slice(block * alike.min(initial=len(one)), block * (alike.max(initial=0) + 1))
    return first[kept], second[kept]


def in_phase(clip: Floats, reference: Floats) -> Floats:
    """`clip`, turned round its circle by the fraction of a sample that best matches `reference`."""
    spectrum = np.fft.rfft(clip)
    cross = _cross(np.fft.rfft(reference), spectrum)
    angles = np.linspace(0, np.pi, len(cross), dtype=np.float32)
    # Two of Newton's steps towards the peak of the correlation.
    for _ in range(2):
        fraction = np.clip(-(angles @ cross.imag) / (angles**2 @ cross.real), -0.6, 0.6)
        turn = np.cos(angles * fraction) - 1j * np.sin(angles * fraction)
        spectrum, cross = spectrum * turn, cross * turn.conj()
    return np.fft.irfft(spectrum)


def faded(samples: Floats, length: int) -> Floats:
    """Faded in and out over `length` samples, or a quarter of a short clip."""
    length = min(length, len(samples) // 4)
    ramp = np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2
    samples = samples.copy()
    samples[:length] *= ramp
    samples[len(samples) - length :] *= ramp[::-1]
    return samples


def _cross(first: Array, second: Array) -> Array:
    """The spectrum of a correlation with one clear peak.

    It is partly whitened, or a tone would match nearly as well one period later. It is damped at
    the top, or a peak between two samples would show at neither.
    """
    cross = first * second.conj()
    damping = np.square(np.linspace(1, 0, len(cross), dtype=np.float32))
    return cross * (damping / (np.abs(cross) ** 0.75 + 1e-20))
