"""Band levels over time, and the two strongest pitches: features that survive mixing.

A band shows whichever instrument is louder in it, so each instrument of a pair keeps some columns
to itself. Everything is measured on the first second after the onset, relative to its power.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.audio import resample
from instbench.features.sets.onsets import earliest_onset, first_reaching, peak_from

VERSION = 1
RATE = 44_100
ONSET_LEVEL = 0.02
# 60 dB below white noise that is as loud as the sound, so that faint hiss and silence look alike.
FLOOR = 1e-6
# Each is just shorter than a power of two, in samples.
STAGES_MS = ((0, 11), (0, 46), (20, 112), (60, 245), (20, 391), (300, 1000))
ENVELOPE_MS = (0, 3, 6, 10, 15, 22, 32, 45, 65, 90, 130, 180, 250, 350, 500, 700, 1000)
THIRD_OCTAVES_HZ = 1000 * 2 ** (np.arange(-18, 13) / 3)

# Pitches are found on a grid of quarter semitones, where a partial is a fixed number of steps up.
LOWEST_HZ = 27.5
STEPS = 48
GRID_HZ = LOWEST_HZ * 2 ** (np.arange(round(8.5 * STEPS)) / STEPS)
SEMITONES = 84
HARMONICS = np.arange(1, 13)
# For each candidate pitch up to 1.3 kHz, its partials' places on the grid.
PARTIALS = np.minimum(
    np.arange(round(5.6 * STEPS))[:, np.newaxis] + np.rint(STEPS * np.log2(HARMONICS)).astype(int),
    len(GRID_HZ) - 1,
)

# A pattern for column names, what to fill it with, and the columns' values.
Columns = tuple[str, tuple[int, ...], Floats]


def features(samples: Floats, rate: int) -> dict[str, float]:
    """Envelope, third-octave bands, semitones and two pitches of the first second of sound."""
    sound = _first_second(samples, rate)
    spectra = {stage: _power_spectrum(sound, *stage) for stage in STAGES_MS}
    groups = [*_envelopes(sound)]
    for (start, stop), power in spectra.items():
        groups += _bands(f"{start}-{stop}ms", power)
    early, late = (_on_grid(spectra[stage]) for stage in STAGES_MS[-2:])
    groups += [_semitones("early", early), _semitones("late", late), *_pitches(early, late)]
    names = [name for pattern, keys, _ in groups for name in _names(pattern, keys)]
    return dict(zip(names, np.hstack([values for *_, values in groups]).tolist(), strict=True))


@cache
def _names(pattern: str, keys: tuple[int, ...]) -> list[str]:
    return [pattern.format(key) for key in keys]


def _first_second(samples: Floats, rate: int) -> Floats:
    """At RATE and with a mean power of 1, padded with silence."""
    centre = samples.mean()
    peak = peak_from(centre, samples) or 1.0
    earliest = earliest_onset(peak, centre, samples, rate)
    start = earliest + first_reaching(peak * ONSET_LEVEL, centre, samples[earliest:])
    sound = resample((samples[start : start + rate] - centre) / peak, rate, RATE)[:RATE]
    return np.pad(sound, (0, RATE - len(sound))) * (RATE / (float(sound @ sound) or 1.0)) ** 0.5


def _envelopes(sound: Floats) -> Iterator[Columns]:
    edges = np.array(ENVELOPE_MS) * RATE // 1000
    for name, signal in (("level", sound), ("treble", np.diff(sound))):
        power = np.add.reduceat(signal**2, edges[:-1]) / np.diff(edges)
        yield name + "_{}ms", ENVELOPE_MS[:-1], np.log(power + FLOOR)


def _power_spectrum(sound: Floats, start_ms: int, stop_ms: int) -> Floats:
    part = sound[start_ms * RATE // 1000 : stop_ms * RATE // 1000]
    size = 1 << len(part).bit_length()
    # With the default `norm`, numpy converts float32 to float64 and back.
    bins = np.fft.rfft(part * _window(len(part), fade_in=start_ms > 0), size, norm="ortho")
    return (bins.real**2 + bins.imag**2) * size + FLOOR


@cache
def _window(length: int, fade_in: bool) -> Floats:
    """Hann's, with unit energy. At the onset it starts fully open, to keep the attack."""
    window = np.hanning(length)
    if not fade_in:
        window[: length // 2] = 1
    return (window / np.linalg.norm(window)).astype(np.float32)


def _bins(hertz: Floats, spectrum_length: int) -> Ints:
    return np.rint(hertz * 2 * (spectrum_length - 1) / RATE).astype(int)


@cache
def _band_edges(spectrum_length: int) -> tuple[Ints, tuple[int, ...]]:
    """As bins and in Hz. Bands too narrow for a bin of their own are merged."""
    edges = np.unique(_bins(THIRD_OCTAVES_HZ, spectrum_length).clip(1))
    return edges, tuple((edges * RATE // (2 * (spectrum_length - 1))).tolist())


def _bands(stage: str, power: Floats) -> Iterator[Columns]:
    """Each band's level, and how far its peaks stand out: a string's do, a drum's don't."""
    edges, hertz = _band_edges(len(power))
    widths = np.diff(edges)
    level = np.log(np.add.reduceat(power, edges)[:-1] / widths)
    mean_log = np.add.reduceat(np.log(power), edges)[:-1] / widths
    yield f"band_{stage}_{{}}hz", hertz[:-1], level
    wide = np.argmax(widths > 3)
    yield f"peakiness_{stage}_{{}}hz", hertz[wide:-1], np.log(level - mean_log + 0.05)[wide:]


def _on_grid(power: Floats) -> Floats:
    """The highest power within half a step of each grid frequency."""
    edges = _bins(GRID_HZ * 2 ** (-0.5 / STEPS), len(power))
    return np.maximum.reduceat(power[: _bins(GRID_HZ, len(power))[-1] + 1], edges)


def _semitones(stage: str, power: Floats) -> Columns:
    highest = power[: SEMITONES * STEPS // 12].reshape(SEMITONES, -1).max(axis=1)
    return stage + "_semitone_{}", tuple(range(SEMITONES)), np.log(highest)


def _widened(values: Floats) -> Floats:
    """Each step's highest neighbour, since real partials are a little out of tune."""
    return np.maximum(values, np.maximum(np.roll(values, 1), np.roll(values, -1)))


def _pitches(early: Floats, late: Floats) -> Iterator[Columns]:
    """Take the pitch whose partials stand out most, remove those, and do it again."""
    loudness = late**0.25
    surroundings = np.convolve(loudness, np.ones(17) / 17, "same")
    peaks = _widened((loudness - surroundings).clip(0))
    level = np.log(_widened(early))
    decay = np.log(_widened(late)) - level
    harmonics = tuple(HARMONICS.tolist())
    for rank in (1, 2):
        salience = peaks[PARTIALS] @ HARMONICS**-0.5
        pitch = salience.argmax()
        partials = PARTIALS[pitch]
        yield "pitch{}_octave", (rank,), np.array([pitch / STEPS])
        yield "pitch{}_salience", (rank,), np.log(salience[[pitch]] + 0.01)
        yield f"pitch{rank}_partial_{{}}", harmonics, level[partials]
        yield f"pitch{rank}_decay_{{}}", harmonics, decay[partials]
        peaks[np.add.outer(partials, np.arange(-3, 4)).clip(0, len(peaks) - 1)] = 0
