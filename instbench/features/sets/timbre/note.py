"""Cut a clip down to one note at a fixed rate and level, and take spectra of its parts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from instbench.arrays import Floats
from instbench.audio import resample
from instbench.features.sets.onsets import earliest_onset, peak_from
from instbench.numerics import high_pass

RATE = 22_050
TOP_HZ = 10_000.0  # The highest frequency that resampling to RATE leaves alone.
LEAD = 110  # Samples kept before the onset: 5 ms.
TINY = 1e-12


class Spectrum(NamedTuple):
    hertz: Floats
    power: Floats

    def between(self, edges: Floats) -> Floats:
        """The power between neighbouring edges. A bin that an edge crosses is shared."""
        below = np.interp(edges, self.hertz + self.hertz[1] / 2, np.cumsum(self.power))
        return np.diff(below)


def decibels(ratio: Floats | float, floor: float) -> Floats:
    """A power ratio in dB, levelling off at `floor` so that faint noise and silence look alike."""
    return np.asarray(10 * np.log10(np.maximum(ratio, 0) + 10 ** (floor / 10)))


def named(pattern: str, keys: Iterable[float], values: Iterable[float]) -> dict[str, float]:
    """One column for each key, which is rounded and put into `pattern`."""
    return {pattern.format(round(key)): value for key, value in zip(keys, values, strict=True)}


def excerpt(samples: Floats, rate: int, seconds: float) -> Floats:
    """At most `seconds` from shortly before the first loud sample, without DC, peaking at 1."""
    sounding = samples != 0
    if not sounding.any():
        return np.zeros(1, np.float32)
    samples = samples[sounding.argmax() :]
    centre = samples.mean(dtype=np.float64)
    start = earliest_onset(peak_from(centre, samples), centre, samples, rate)
    part = samples[start : start + int(seconds * rate)].astype(np.float64)
    part -= part.mean()
    return (part / (np.abs(part).max() or 1.0)).astype(np.float32)


def onset(signal: Floats) -> int:
    """Where the energy of the last 10 ms first comes within 17 dB of its highest value."""
    energy = np.cumsum(np.pad(signal**2, (2 * LEAD, 0)))
    recent = energy[2 * LEAD :] - energy[: -2 * LEAD]
    return int(np.argmax(recent >= recent.max() / 50))


def first_note(samples: Floats, rate: int) -> Floats:
    """One second at RATE from just before the onset, with unit energy, padded with silence."""
    padded = np.pad(excerpt(samples, rate, seconds=1.25), rate // 50)
    resampled = np.pad(resample(padded, rate, RATE).astype(np.float64), (0, RATE))
    signal = high_pass(resampled[: RATE // 4 + RATE], 20, RATE)
    start = onset(signal[: RATE // 4])
    note = np.pad(signal, (LEAD, 0))[start : start + RATE]
    return note / (np.linalg.norm(note) or 1.0)


def spectrum(note: Floats, start_ms: int, stop_ms: int, taper: float = 1.0) -> Spectrum:
    """The mean power of part of a note. `taper` is the share of it that fades in or out."""
    part = note[start_ms * RATE // 1000 : stop_ms * RATE // 1000]
    from_end = 1 - np.abs(np.linspace(-1, 1, len(part)))
    window = np.sin(np.pi / 2 * np.minimum(from_end / taper, 1)) ** 2
    size = 2 ** int(np.ceil(np.log2(1.3 * len(part))))
    bins = np.fft.rfft(part * window, size)
    power = (bins.real**2 + bins.imag**2) * 2 * RATE / (size * np.sum(window**2))
    hertz = np.arange(int(TOP_HZ * size / RATE) + 1) * RATE / size
    return Spectrum(hertz, power[: len(hertz)])
