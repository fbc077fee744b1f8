"""Fit a stiff string to a spectrum: partial k lies at k * f0 * sqrt(1 + stiffness * k^2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import TINY, Spectrum
from instbench.numerics import at_positions, moving_mean

DETUNINGS = 2 ** (np.arange(-30, 31, 2) / 1200)
LOG_STIFFNESSES = np.arange(-5.5, -2.6, 0.08)
NUMBERS = np.arange(1, 25)
STRETCHED = NUMBERS[:, None] * np.sqrt(1 + 10**LOG_STIFFNESSES * NUMBERS[:, None] ** 2)
# Multiples of the rough pitch, by partial, detuning and stiffness.
CANDIDATES = (DETUNINGS[:, None] * STRETCHED[:, None]).astype(np.float32)


class String(NamedTuple):
    pitch: float
    salience: float
    log_stiffness: float
    stiffness_doubt: float
    partials: Floats


@dataclass(frozen=True)
class Combs:
    """Finds a rough pitch. The defaults reach 1,480 Hz."""

    octaves: float = 5.75
    top_hz: float = 5000
    # The power by which each harmonic's weight falls, and the one that turns power into loudness.
    roll_off: float = 0.5
    compression: float = 0.25
    # What is weaker than this share of the strongest band counts for little.
    floor: float = 0

    @cached_property
    def _pitches(self) -> Floats:
        return 27.5 * 2 ** np.arange(0, self.octaves, 1 / 48)

    @cached_property
    def _edges(self) -> Floats:
        return 20 * (1 + np.arange(0, 1, 1 / 1200) * ((self.top_hz / 20) ** 0.5 - 1)) ** 2

    @cached_property
    def _kernels(self) -> Floats:
        """For each pitch, lobes on its first and prime harmonics, and troughs beside them.

        Leaving out the other harmonics stops a pitch from matching the note an octave above it, as
        in Camacho's SWIPE'.
        """
        hertz = self._edges[:-1] + np.diff(self._edges) / 2
        harmonic = hertz / self._pitches[:, None]
        # By quarters of a harmonic: a whole lobe, and half a trough on each side.
        heights = np.zeros(4 * 14 + 1)
        for number in (1, 2, 3, 5, 7, 11, 13):
            heights[4 * number - 3 : 4 * number + 3] += [0.5, 0.5, 1, 1, 0.5, 0.5]
        kernels = heights.take((4 * harmonic).astype(int), mode="clip")
        kernels *= np.cos(2 * np.pi * harmonic) / harmonic**self.roll_off
        kernels /= np.linalg.norm(np.maximum(kernels, 0), axis=1, keepdims=True)
        return kernels.astype(np.float32)

    def best(self, part: Spectrum) -> tuple[float, float]:
        """The pitch whose comb matches best, and how well it does."""
        power = np.maximum(part.between(self._edges), 0).astype(np.float32)
        floor = self.floor * power.max()
        loudness = (power + floor) ** self.compression - floor**self.compression
        saliences = self._kernels @ loudness / (np.linalg.norm(loudness) + TINY)
        return self._pitches[saliences.argmax()], saliences.max()


def prominence(part: Spectrum, pitch: float) -> Floats:
    """How far each bin stands above its surroundings, in nepers of power."""
    level = np.log(part.power + part.power.max() * 1e-8 + TINY)
    return np.maximum(level - moving_mean(level, int(pitch / part.hertz[1]) | 1) - 1, 0)


def fit_string(part: Spectrum, combs: Combs) -> String:
    """A rough pitch, then the tuning and stiffness that hit most peaks."""
    rough, salience = combs.best(part)
    peaks = prominence(part, rough).astype(np.float32)
    scores = at_positions(peaks, CANDIDATES * float(rough / part.hertz[1])).sum(axis=0, dtype=float)
    # Averaging over the good fits keeps the answer steady when few partials are audible.
    weights = np.exp((scores - scores.max()) / 2)
    weights /= weights.sum()
    log_stiffness = weights.sum(axis=0) @ LOG_STIFFNESSES
    doubt = np.sqrt(weights.sum(axis=0) @ (LOG_STIFFNESSES - log_stiffness) ** 2)
    pitch = rough * weights.sum(axis=1) @ DETUNINGS
    partials = rough * (CANDIDATES.reshape(len(NUMBERS), -1) @ weights.ravel())
    return String(pitch, salience, log_stiffness, doubt, partials)
