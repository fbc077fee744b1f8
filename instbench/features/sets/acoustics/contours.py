"""How a sound's level and the outline of its spectrum move. None of it needs a pitch."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import RATE, TINY, decibels, frame_powers, named
from instbench.numerics import moving_mean
from instbench.numerics import weighted_mean as mean

FRAME, HOP = 1024, 256
OUTLINE_HZ = 700 * (np.geomspace(1.08, 14.5, 26) - 1)
COSINES = np.cos(np.pi * np.outer(np.arange(24) + 0.5, np.arange(13)) / 24)
COSINES /= np.linalg.norm(COSINES, axis=0)


@cache
def triangles() -> Floats:
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    corners = sliding_window_view(OUTLINE_HZ, 3)
    return np.array([np.interp(hertz, each, [0, 1, 0]) for each in corners], np.float32).T


def frames_of(note: Floats) -> tuple[Floats, Floats, Floats]:
    """Each frame's power by bin, its level, and how clearly it is heard, from 0 to 1."""
    power = frame_powers(np.concatenate([np.zeros(FRAME // 2), note]), FRAME, HOP)
    total = power.sum(axis=1).astype(float)
    level = decibels(total / (total.max() + TINY), -50)
    return power, level, np.clip(1 + level / 35, 0, 1)


def _sums(values: Floats, *edges: int) -> Floats:
    return np.add.reduceat(values, edges, axis=-1)


def outline_features(bands: Floats, heard: Floats, level: Floats) -> dict[str, float]:
    """Formants, how far they move, and how brightness follows the level."""
    shares = bands / (bands.sum(axis=1, keepdims=True) + TINY)
    cepstra = decibels(shares, -50) @ COSINES
    usual = mean(cepstra.T, heard**2)
    values = named("outline_{}", range(13), usual)
    moved = mean(np.abs(cepstra - usual).T, heard**2)
    values |= named("outline_spread_{}", (0, 1, 2, 4, 7), np.log(_sums(moved, 0, 1, 2, 4, 7) + 0.3))
    for lag in (2, 8):
        steps = np.linalg.norm(cepstra[lag:, 1:] - cepstra[:-lag, 1:], axis=1)
        values[f"outline_speed_{lag}"] = float(np.log(mean(steps, heard[lag:] * heard[:-lag]) + 1))
    swing, tilt = level - mean(level, heard), cepstra[:, 1] - usual[1]
    values["tilt_with_level"] = float(mean(swing * tilt, heard) / (mean(swing**2, heard) + 4))
    return values | named("attack_outline_{}", range(1, 5), (cepstra[:5].mean(axis=0) - usual)[1:5])


def swell_features(note: Floats, bands: Floats, level: Floats) -> dict[str, float]:
    """How the sound rises, whether it comes back, and how it flutters."""
    values = named("lasts_{}db", (6, 15, 30), np.log([1 + (level > -n).sum() for n in (6, 15, 30)]))
    values |= named("rise_{}db", (1, 6), np.log([1 + np.argmax(level > -n) for n in (1, 6)]))
    wide = _sums(bands, 0, 4, 10, 17)
    wide = decibels(wide / (wide.max(axis=0) + 1e-4 * wide.max() + TINY), -40)
    rises = np.maximum(wide[3:] - wide[:-3], 0)[4:]
    values |= named("returns_{}", range(4), np.log1p(rises.sum(axis=0)))
    values |= named("jump_{}", range(4), np.log1p(rises.max(axis=0)))
    for name, signal in (("wave", note), ("slope", np.convolve(note, [1, -2, 1]))):
        blocks = signal[:22_000].reshape(-1, 44)
        power = np.einsum("bs,bs->b", blocks, blocks) / 44
        trend = np.abs(moving_mean(power, 41)) + 1e-3 * power.max() + TINY
        flutter = np.abs(np.fft.rfft(np.sqrt(power / trend) - np.sqrt(1 - trend.min() / trend)))
        edges = (4, 12, 30, 70, 150)
        values |= named(name + "_flutter_{}hz", edges, np.log(_sums(flutter**2, *edges) + 10))
    return values


def contour_features(note: Floats) -> dict[str, float]:
    power, level, heard = frames_of(note)
    bands = (power @ triangles()).astype(float)
    return outline_features(bands, heard, level) | swell_features(note, bands, level)
