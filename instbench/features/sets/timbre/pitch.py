"""Fit a stiff string to a spectrum: partial k lies at k * f0 * sqrt(1 + stiffness * k^2)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import TINY, Spectrum
from instbench.numerics import moving_mean

PITCHES = 27.5 * 2 ** np.arange(0, 5.75, 1 / 48)
SALIENCE_EDGES = 20 * (1 + np.arange(0, 1, 1 / 1200) * (250**0.5 - 1)) ** 2  # 20 Hz to 5 kHz
DETUNINGS = 2 ** (np.arange(-30, 31, 2) / 1200)
LOG_STIFFNESSES = np.arange(-5.5, -2.6, 0.08)
NUMBERS = np.arange(1, 25)


class String(NamedTuple):
    pitch: float
    salience: float
    log_stiffness: float
    stiffness_doubt: float
    partials: Floats


@cache
def combs() -> Floats:
    """For each pitch, lobes on its first and prime harmonics, and troughs beside them.

    Leaving out the other harmonics stops a pitch from matching the note an octave above it, as in
    Camacho's SWIPE'.
    """
    hertz = SALIENCE_EDGES[:-1] + np.diff(SALIENCE_EDGES) / 2
    harmonic = hertz / PITCHES[:, None]
    kernels = np.zeros_like(harmonic)
    for number in (1, 2, 3, 5, 7, 11, 13):
        distance = np.abs(harmonic - number)
        kernels += np.cos(2 * np.pi * harmonic) * ((distance < 0.25) / 2 + (distance < 0.75) / 2)
    kernels /= np.sqrt(harmonic)
    return kernels / np.linalg.norm(np.maximum(kernels, 0), axis=1, keepdims=True)


def prominence(part: Spectrum, pitch: float) -> Floats:
    """How far each bin stands above its surroundings, in nepers of power."""
    level = np.log(part.power + part.power.max() * 1e-8 + TINY)
    return np.maximum(level - moving_mean(level, int(pitch / part.hertz[1]) | 1) - 1, 0)


def fit_string(part: Spectrum) -> String:
    """The pitch whose comb matches best, then the tuning and stiffness that hit most peaks."""
    loudness = np.maximum(part.between(SALIENCE_EDGES), 0) ** 0.25
    saliences = combs() @ loudness / (np.linalg.norm(loudness) + TINY)
    rough = PITCHES[saliences.argmax()]

    stretched = NUMBERS * np.sqrt(1 + 10 ** LOG_STIFFNESSES[:, None] * NUMBERS**2)
    candidates = rough * DETUNINGS[:, None, None] * stretched
    scores = np.interp(candidates, part.hertz, prominence(part, rough), right=0).sum(axis=2)
    # Averaging over the good fits keeps the answer steady when few partials are audible.
    weights = np.exp((scores - scores.max()) / 2)
    weights /= weights.sum()
    log_stiffness = weights.sum(axis=0) @ LOG_STIFFNESSES
    doubt = np.sqrt(weights.sum(axis=0) @ (LOG_STIFFNESSES - log_stiffness) ** 2)
    pitch = rough * weights.sum(axis=1) @ DETUNINGS
    partials = np.tensordot(weights, candidates)
    return String(pitch, saliences.max(), log_stiffness, doubt, partials)
