"""The curve that a note's partials lie on. A bore or a body keeps it still as the pitch moves."""

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import TINY, decibels, named, spectrum
from instbench.features.sets.timbre.pitch import String
from instbench.numerics import weighted_mean

CURVE_HZ = 125 * 2 ** np.arange(0, 6, 0.5)
# In dB an octave. Each favours another of the curve's peaks.
TILTS = np.array([-3, 3, 9, 15])
REACHES_DB = np.array([10, 25, 45])
FLOOR_DB = -70


def steady_partials(note: Floats, string: String) -> tuple[Floats, Floats]:
    """Their frequencies, and their levels below the strongest."""
    numbers = np.arange(1, int(max(3, min(80, 9000 / string.pitch))) + 1)
    hertz = numbers * string.pitch * np.sqrt(1 + 10**string.log_stiffness * numbers**2)
    edges = np.append(hertz[0] - string.pitch, hertz) + string.pitch / 2
    power = spectrum(note, 80, 900, taper=0.3).between(edges)
    return hertz, decibels(power / (power.max() + TINY), FLOOR_DB)


def curve_features(hertz: Floats, levels: Floats, pitch: float) -> dict[str, float]:
    """The curve itself, where it peaks, and how far up it reaches."""
    octaves = np.log2(hertz)
    distances = (octaves - np.log2(CURVE_HZ)[:, None]) ** 2
    near = np.exp(-8 * np.minimum(distances - distances.min(axis=1, keepdims=True), 10))
    curve = weighted_mean(levels, near)
    values = named("curve_{}hz", CURVE_HZ, curve - curve.max())
    weights = 10 ** ((levels + TILTS[:, None] * octaves) / 10) * (levels > FLOOR_DB + 8)
    centres = weighted_mean(octaves, weights, TINY)
    widths = np.sqrt(weighted_mean((octaves - centres[:, None]) ** 2, weights, TINY))
    values |= named("formant_{}", range(4), centres) | named(
        "formant_width_{}", (1, 2), widths[1:3]
    )
    loudest_above = np.maximum.accumulate(levels[::-1])
    counts = np.clip((loudest_above + REACHES_DB[:, None]) / 10 + 0.5, 0, 1).sum(axis=1)
    return values | named("reach_{}db", REACHES_DB, np.log2(pitch * (counts + 0.5)))


def jaggedness_features(levels: Floats) -> dict[str, float]:
    """Brass has a smooth curve, a bowed body a jagged one, and a clarinet lacks even partials."""
    bends = np.diff(levels, 2)
    heard = np.clip((levels[1:-1] - FLOOR_DB - 8) / 15, 0, 1)
    values = {}
    for start, stop in ((0, 3), (3, 8), (8, 22)):
        size = weighted_mean(np.abs(bends[start:stop]), heard[start:stop], 0.3)
        values[f"jaggedness_from_{start + 2}"] = float(np.log1p(size))
    for start, stop in ((0, 2), (2, 6), (6, 16)):
        dip = weighted_mean(bends[start:stop:2], heard[start:stop:2], 0.3)
        values[f"even_dip_from_{start + 2}"] = float(dip)
    return values | named("steady_partial_{}", range(1, 6), np.append(levels, [FLOOR_DB] * 2)[:5])


def formant_features(note: Floats, string: String) -> dict[str, float]:
    hertz, levels = steady_partials(note, string)
    return curve_features(hertz, levels, string.pitch) | jaggedness_features(levels)
