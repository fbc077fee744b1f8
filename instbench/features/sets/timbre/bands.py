"""Features that need no pitch: how loud a note is, over time and in fixed frequency bands."""

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import (
    RATE,
    TINY,
    TOP_HZ,
    Spectrum,
    decibels,
    mean_square,
    named,
    spectrum,
)
from instbench.numerics import moving_mean

ENVELOPE_MS = np.array([0, 10, 20, 35, 60, 100, 150, 220, 320, 450, 650, 1000])
STAGES_MS = {"attack": (0, 30), "early": (25, 110), "middle": (90, 300), "late": (250, 700)}
HALF_OCTAVES = TOP_HZ / 2 ** np.arange(8.5, -0.1, -0.5)
OCTAVES = TOP_HZ / 2.0 ** np.array([9, 7, 6, 5, 4, 3, 2, 1, 0])
REGIONS_HZ = np.array([100, 800, 3000])


def envelope_features(note: Floats) -> dict[str, float]:
    """The level over time, and how peaked and lopsided the waveform is."""
    edges = ENVELOPE_MS * RATE // 1000
    power = np.add.reduceat(note**2, edges[:-1]) / np.diff(edges)
    values = named("level_{}ms", ENVELOPE_MS[:-1], decibels(power / (power.max() + TINY), -50))
    for stage in ("early", "middle"):
        start, stop = STAGES_MS[stage]
        squares = note[start * RATE // 1000 : stop * RATE // 1000] ** 2 + TINY * 1e3
        values[f"{stage}_kurtosis"] = float(np.log(mean_square(squares) / squares.mean() ** 2))
    return values


def shape(part: Spectrum) -> dict[str, float]:
    """The centre and spread of a spectrum in octaves, and how noise-like its regions are."""
    hertz, power = part.hertz[1:], part.power[1:] + 1e-4 / len(part.power)
    octaves = np.log2(hertz)
    values = {}
    # Power follows the strongest partials; its square root hears the weak ones too.
    for name, weights in (("power", power), ("amplitude", np.sqrt(power / hertz))):
        total = weights.sum()
        centre = weights @ octaves / total
        variance = weights @ (octaves - centre) ** 2 / total
        values[f"{name}_centre"] = float(centre)
        values[f"{name}_spread"] = float(np.sqrt(variance))
    starts = hertz.searchsorted(REGIONS_HZ)
    means = np.add.reduceat([power, np.log(power)], starts, axis=1) / np.diff([*starts, len(power)])
    return values | named("flatness_{}hz", REGIONS_HZ, means[1] - np.log(means[0]))


def band_features(note: Floats) -> dict[str, float]:
    """The spectrum of the note's start, and how each stage of the note differs from it."""
    start = spectrum(note, 0, 200, taper=0.05)
    total = start.power.sum() + TINY
    values = named(
        "band_{}hz", HALF_OCTAVES[:-1], decibels(start.between(HALF_OCTAVES) / total, -65)
    )
    reference = decibels(start.between(OCTAVES) / total, -65)
    for stage, (begin, end) in STAGES_MS.items():
        part = spectrum(note, begin, end, taper=0.3)
        change = decibels(part.between(OCTAVES) / total, -65) - reference
        values |= named(stage + "_change_{}hz", OCTAVES[:-1], change)
        values |= {f"{stage}_{name}": value for name, value in shape(part).items()}
    return values


def peakiness_features(part: Spectrum) -> dict[str, float]:
    """How far narrow peaks stand out in each octave: a cymbal rings, two touching ones rattle."""
    power = part.power + part.power.mean() * 1e-5 + TINY
    contrast = np.log(moving_mean(power, 151) / power)
    sums = Spectrum(part.hertz, contrast).between(OCTAVES[3:])
    means = sums * part.hertz[1] / np.diff(OCTAVES[3:])
    return named("peakiness_{}hz", OCTAVES[3:-1], np.log(np.maximum(means, 0) + 0.1))
