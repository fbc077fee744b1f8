"""Synthetic notes whose properties are known."""

import numpy as np

RATE = 44_100
TIME = np.arange(round(1.5 * RATE)) / RATE


def pluck(pitch=196.0, stiffness=1e-4, db_per_second=20.0, point=0.13, seconds=2.0):
    """An ideal stiff string, plucked at `point` of its length."""
    time = np.arange(int(seconds * RATE)) / RATE
    wave = np.zeros_like(time)
    for k in range(1, 25):
        if (hertz := k * pitch * np.sqrt(1 + stiffness * k**2)) < 10_000:
            wave += np.sin(np.pi * k * point) / k * np.sin(2 * np.pi * hertz * time)
    return (0.3 * wave * 10 ** (-db_per_second * time / 20)).astype(np.float32)


def blown(pitch=220.0, gain=lambda hertz, k: 1 / k, cents=0.0, delay=0.0):
    """A held note. `cents` may vary with TIME, and each partial starts `delay` after the last."""
    phase = 2 * np.pi * np.cumsum(pitch * 2 ** (cents / 1200) + 0 * TIME) / RATE
    return sum(
        gain(k * pitch, k) * np.sin(k * phase) * np.clip((TIME - (k - 1) * delay) / 0.01, 0, 1)
        for k in range(1, int(9000 / pitch) + 1)
    ).astype(np.float32)
