"""How a sound moves in its first second, and the outline of its spectrum.

A note holds its pitch and dies away smoothly. Speech glides, and machines rattle or never change.
`timbre` measures little of that.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import RATE, TINY, decibels, first_note, named
from instbench.numerics import moving_mean

VERSION = 1
FRAME, HOP = 1024, 256
FINE_HZ = 150 * 2 ** np.arange(0, 5, 1 / 48)
OUTLINE_HZ = 700 * (np.geomspace(1.08, 14.5, 26) - 1)
SHIFTS = np.arange(-5, 6)
COSINES = np.cos(np.pi * np.outer(np.arange(24) + 0.5, np.arange(13)) / 24)
COSINES /= np.linalg.norm(COSINES, axis=0)


def mean(values: Floats, weights: Floats) -> Floats:
    return weights @ values / (weights.sum() + 1e-3)


@cache
def triangles() -> Floats:
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    corners = sliding_window_view(OUTLINE_HZ, 3)
    return np.array([np.interp(hertz, each, [0, 1, 0]) for each in corners]).T


def pitch_features(power: Floats, heard: Floats) -> dict[str, float]:
    """From the shift that best lays each frame's peaks over a later frame's."""
    below, share = np.divmod(FINE_HZ * FRAME / RATE, 1)
    loudness = power[:, : int(below[-1]) + 2] ** 0.25
    fine = loudness[:, below.astype(int)] * (1 - share) + loudness[:, below.astype(int) + 1] * share
    fine -= moving_mean(fine, 25)
    fine /= np.linalg.norm(fine, axis=1, keepdims=True) + TINY
    values = {}
    for lag in (2, 5, 12, 30):
        both = np.minimum(heard[lag:], heard[:-lag])
        change = np.log(1.003 - (fine[lag:] * fine[:-lag]).sum(axis=1))
        values[f"change_{lag}"] = usual = float(mean(change, both))
        values[f"change_spread_{lag}"] = float(mean(np.abs(change - usual), both))
    later = sliding_window_view(np.pad(fine[2:], ((0, 0), (5, 5))), len(FINE_HZ), axis=1)
    match = np.einsum("tsf,tf->ts", later, fine[:-2])
    weights = np.exp(20 * (match - match.max(axis=1, keepdims=True)))
    sure = np.minimum(heard[2:], heard[:-2]) * np.maximum(match.max(axis=1), 0) ** 2
    speed = weights @ SHIFTS / weights.sum(axis=1)
    path = np.cumsum(speed * sure)
    wobble = np.abs(np.fft.rfft(speed * sure, 86)) ** 2 / (sure.sum() + 1)
    values |= named("wobble_{}hz", (0, 2, 4, 8, 16), np.log(_sums(wobble, 0, 2, 4, 8, 16) + 1e-3))
    return values | {
        "glide_speed": float(np.log(mean(np.abs(speed), sure) + 0.003)),
        "glide_direction": float(np.arcsinh(20 * mean(speed, sure))),
        "glide_range": float(np.log(mean(np.abs(path - mean(path, sure)), sure) + 0.02)),
        "glide_match": float(np.log(1.003 - mean(match.max(axis=1), heard[2:]))),
    }


def _sums(values: Floats, *edges: int) -> Floats:
    return np.add.reduceat(values, edges, axis=-1)


def outline_features(bands: Floats, heard: Floats, level: Floats) -> dict[str, float]:
    """Formants, how far they move, and how brightness follows the level."""
    shares = bands / (bands.sum(axis=1, keepdims=True) + TINY)
    cepstra = decibels(shares, -50) @ COSINES
    usual = mean(cepstra, heard**2)
    values = named("outline_{}", range(13), usual)
    moved = mean(np.abs(cepstra - usual), heard**2)
    values |= named("outline_spread_{}", (0, 1, 2, 4, 7), np.log(_sums(moved, 0, 1, 2, 4, 7) + 0.3))
    for lag in (2, 8):
        steps = np.linalg.norm(cepstra[lag:, 1:] - cepstra[:-lag, 1:], axis=1)
        values[f"outline_speed_{lag}"] = float(np.log(mean(steps, heard[lag:] * heard[:-lag]) + 1))
    swing, tilt = level - mean(level, heard), cepstra[:, 1] - usual[1]
    values["tilt_with_level"] = float(mean(swing * tilt, heard) / (mean(swing**2, heard) + 4))
    return values | named("attack_outline_{}", range(1, 5), (cepstra[:5].mean(axis=0) - usual)[1:5])


def level_features(note: Floats, bands: Floats, level: Floats) -> dict[str, float]:
    """How the sound rises, whether it comes back, and how it flutters."""
    values = named("lasts_{}db", (6, 15, 30), np.log([1 + (level > -n).sum() for n in (6, 15, 30)]))
    values |= named("rise_{}db", (1, 6), np.log([1 + np.argmax(level > -n) for n in (1, 6)]))
    wide = _sums(bands, 0, 4, 10, 17)
    wide = decibels(wide / (wide.max(axis=0) + 1e-4 * wide.max() + TINY), -40)
    rises = np.maximum(wide[3:] - wide[:-3], 0)[4:]
    values |= named("returns_{}", range(4), np.log1p(rises.sum(axis=0)))
    values |= named("jump_{}", range(4), np.log1p(rises.max(axis=0)))
    for name, signal in (("wave", note), ("slope", np.diff(note, 2, prepend=[0, 0]))):
        power = (signal[:22_000] ** 2).reshape(-1, 44).mean(axis=1)
        trend = np.abs(moving_mean(power, 41)) + 1e-3 * power.max() + TINY
        flutter = np.abs(np.fft.rfft(np.sqrt(power / trend) - np.sqrt(1 - trend.min() / trend)))
        edges = (4, 12, 30, 70, 150)
        values |= named(name + "_flutter_{}hz", edges, np.log(_sums(flutter**2, *edges) + 10))
    return values


def features(samples: Floats, rate: int) -> dict[str, float]:
    note = first_note(samples, rate)
    frames = sliding_window_view(np.pad(note, (FRAME // 2, 0)), FRAME)[::HOP] * np.hanning(FRAME)
    power = np.abs(np.fft.rfft(frames.astype(np.float32))).astype(float) ** 2
    total = power.sum(axis=1)
    level = decibels(total / (total.max() + TINY), -50)
    heard, bands = np.clip(1 + level / 35, 0, 1), power @ triangles()
    values = pitch_features(power, heard) | outline_features(bands, heard, level)
    return values | level_features(note, bands, level)
