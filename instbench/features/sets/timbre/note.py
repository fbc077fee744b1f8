"""Cut a clip down to one note at a fixed rate and level, and take spectra of its parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instbench.arrays import Array, Floats
from instbench.audio import resample
from instbench.features.sets.onsets import earliest_onset, peak_from
from instbench.numerics import high_pass, spectrum_of

RATE = 22_050
TOP_HZ = 10_000.0  # The highest frequency that resampling to RATE leaves alone.
LEAD = 110  # Samples kept before the onset: 5 ms.
TINY = 1e-12


@dataclass(frozen=True)
class Spectrum:
    hertz: Floats
    power: Floats

    @cached_property
    def _running_total(self) -> Floats:
        return self.power.cumsum()

    def between(self, edges: Floats) -> Floats:
        """The power between neighbouring edges. A bin that an edge crosses is shared."""
        below = np.interp(edges - self.hertz[1] / 2, self.hertz, self._running_total)
        return below[1:] - below[:-1]


def decibels(ratio: Floats | float, floor: float) -> Floats:
    """A power ratio in dB, levelling off at `floor` so that faint noise and silence look alike."""
    return np.asarray(10 * np.log10(np.maximum(ratio, 0) + 10 ** (floor / 10)))


def named(pattern: str, keys: Array | Sequence[float], values: Floats) -> dict[str, float]:
    """One column for each key, which is rounded and put into `pattern`."""
    return dict(zip(_names(pattern, *np.asarray(keys).tolist()), values.tolist(), strict=True))


@cache
def _names(pattern: str, *keys: float) -> list[str]:
    return [pattern.format(round(key)) for key in keys]


def mean_square(signal: Floats) -> float:
    return float(signal @ signal) / len(signal)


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


def opening(samples: Floats, rate: int) -> tuple[Floats, int]:
    """All of a clip that `first_note` can hear, even after retuning. Variants are made of this."""
    return resample(excerpt(samples, rate, seconds=1.5), rate, RATE), RATE


def onset(signal: Floats) -> int:
    """Where the energy of the last 10 ms first comes within 17 dB of its highest value."""
    energy = (signal**2).cumsum(dtype=float)
    energy[2 * LEAD :] -= energy[: -2 * LEAD]
    return int(np.argmax(energy >= energy.max() / 50))


def first_note(samples: Floats, rate: int) -> Floats:
    """One second at RATE from just before the onset, with unit energy, padded with silence."""
    margin = np.zeros(rate // 50, np.float32)
    padded = np.concatenate([margin, excerpt(samples, rate, seconds=1.25), margin])
    heard = resample(padded, rate, RATE)[: RATE // 4 + RATE]
    signal = np.zeros(LEAD + RATE // 4 + RATE, np.float32)
    signal[LEAD : LEAD + len(heard)] = heard
    signal[LEAD:] = high_pass(signal[LEAD:], 20, RATE)
    note = signal[onset(signal[LEAD : LEAD + RATE // 4]) :][:RATE].astype(float)
    return note / (np.linalg.norm(note) or 1.0)


def spectrum(note: Floats, start_ms: int, stop_ms: int, taper: float = 1.0) -> Spectrum:
    """The mean power of part of a note. `taper` is the share of it that fades in or out."""
    part = note[start_ms * RATE // 1000 : stop_ms * RATE // 1000]
    window, size, hertz = _analysis(len(part), taper)
    return Spectrum(
        hertz, np.abs(spectrum_of(part * window, size)[: len(hertz)]).astype(float) ** 2
    )


@cache
def _analysis(length: int, taper: float) -> tuple[Floats, int, Floats]:
    """A window, scaled to give mean power; the size of its transform; and the bins to keep."""
    from_end = 1 - np.abs(np.linspace(-1, 1, length))
    window = np.sin(np.pi / 2 * np.minimum(from_end / taper, 1)) ** 2
    size = 2 ** int(np.ceil(np.log2(1.3 * length)))
    window *= np.sqrt(2 * RATE / (size * np.sum(window**2)))
    return window, size, np.arange(int(TOP_HZ * size / RATE) + 1) * RATE / size


def frame_powers(signal: Floats, frame: int, hop: int) -> Floats:
    """By Hann-windowed frame, and bin."""
    frames = sliding_window_view(signal.astype(np.float32), frame)[::hop]
    return np.abs(spectrum_of(frames * _hann(frame), frame)) ** 2


@cache
def _hann(frame: int) -> Floats:
    return np.hanning(frame).astype(np.float32)
