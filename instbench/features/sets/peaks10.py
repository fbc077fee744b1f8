"""Guignard and Kehoe's features: the strongest spectral peaks of a whole clip."""

from typing import NamedTuple

import numpy as np

from instbench.arrays import Floats

VERSION = 1
LOWEST_HZ = 20.0
PEAKS = 10
# A quarter tone. The paper gives no width.
BAND_CENTS = 50.0
# One DFT takes 170 bytes a sample where the length has a large prime factor, so a clip that passes
# both of these is taken in pieces, whose spectra are summed.
_WHOLE_SAMPLES = 60 * 48_000
_WHOLE_SECONDS, _HIGHEST_USUAL_RATE = 30, 192_000
_PIECE_SAMPLES = 2**21


class Peak(NamedTuple):
    frequency: float
    power: float
    amplitude: float


def spectrum(samples: Floats, rate: int) -> tuple[Floats, Floats]:
    """Each DFT bin's frequency, and its share of the clip's energy, from 20 Hz up."""
    longest = max(_WHOLE_SAMPLES, _WHOLE_SECONDS * min(rate, _HIGHEST_USUAL_RATE))
    length = len(samples) if len(samples) <= longest else _PIECE_SAMPLES
    pieces = [samples[start : start + length] for start in range(0, len(samples), length)]
    mean = sum(piece.astype(np.float64).sum() for piece in pieces) / len(samples)
    power = np.zeros(length // 2 + 1)
    for piece in pieces:
        bins = np.fft.rfft(piece.astype(np.float64) - mean, length)
        power += bins.real**2 + bins.imag**2
    # Every bin but DC and Nyquist also stands for its negative frequency.
    power[1 : (length + 1) // 2] *= 2
    frequencies = np.arange(len(power)) * rate / length
    first = np.searchsorted(frequencies, LOWEST_HZ)
    return frequencies[first:], power[first:] / (power.sum() or 1.0)


def band(frequency: float, band_cents: float = BAND_CENTS) -> tuple[float, float]:
    """The edges, in Hz, of the band around a peak."""
    ratio = 2 ** (band_cents / 1200)
    return frequency / ratio, frequency * ratio


def strongest_peaks(
    frequencies: Floats, shares: Floats, peaks: int = PEAKS, band_cents: float = BAND_CENTS
) -> list[Peak]:
    """Take the strongest remaining bin and remove its band, `peaks` times; sort by band power."""
    remaining = shares.copy()
    found: list[Peak] = []
    while len(found) < peaks and remaining.size and remaining[top := remaining.argmax()] > 0:
        low, high = band(frequencies[top], band_cents)
        inside = remaining[frequencies.searchsorted(low) : frequencies.searchsorted(high, "right")]
        found.append(Peak(frequencies[top], float(inside.sum()), np.sqrt(remaining[top])))
        inside[:] = 0
    found.sort(key=lambda peak: -peak.power)
    return found + [Peak(0.0, 0.0, 0.0)] * (peaks - len(found))


def features(
    samples: Floats, rate: int, peaks: int = PEAKS, band_cents: float = BAND_CENTS
) -> dict[str, float]:
    """Frequency, power and amplitude of the strongest peaks; a band is +-`band_cents` wide."""
    if peaks < 1 or band_cents < 0:
        raise ValueError("peaks must be at least 1, and band_cents at least 0")
    found = strongest_peaks(*spectrum(samples, rate), peaks, band_cents)
    return {
        f"{quantity}_{rank}": value
        for rank, peak in enumerate(found, start=1)
        for quantity, value in zip(Peak._fields, peak, strict=True)
    }
