"""A note's first partials over time, finely enough to see an attack or a vibrato."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instbench.arrays import Array, Floats
from instbench.features.sets.timbre.note import RATE, TINY, TOP_HZ, decibels, named
from instbench.features.sets.timbre.pitch import String
from instbench.numerics import weighted_mean

HOP = 128
NUMBERS = np.arange(1, 13)
# The first partial of each group that is reported.
GROUPS = np.array([1, 2, 4, 7])
_SHORTEST_WINDOW = 200


@dataclass(frozen=True)
class Tracks:
    """Arrays are by partial, and then by frame."""

    # Complex amplitudes, scaled so that the loudest frame has a power of 1.
    amplitudes: Array
    # The power halfway to the next partial.
    noise: Floats
    # How far each phase would turn from frame to frame, if the note held its pitch.
    turns: Floats

    @cached_property
    def power(self) -> Floats:
        return np.abs(self.amplitudes) ** 2

    @cached_property
    def seconds(self) -> Floats:
        return np.arange(self.power.shape[1]) * HOP / RATE

    @cached_property
    def levels(self) -> Floats:
        return decibels(self.power, -65)

    @cached_property
    def total_level(self) -> Floats:
        return decibels(self.power.sum(axis=0), -50)

    @cached_property
    def heard(self) -> Floats:
        """A weight for each frame, from 0 to 1."""
        return np.clip(1 + self.total_level / 30, 0, 1)

    @cached_property
    def steady(self) -> Floats:
        """The same, without the attack."""
        return self.heard * np.clip((self.seconds - 0.08) / 0.1, 0, 1)

    @cached_property
    def trust(self) -> Floats:
        """A weight for each partial, by how far it stands above the noise."""
        return np.clip((self.clarity(self.steady) - 5) / 10, 0.02, 1)

    @cached_property
    def trust_in_pairs(self) -> Floats:
        """A weight for each two neighbouring partials."""
        return self.trust[1:] * self.trust[:-1] / np.sqrt(NUMBERS[1:])

    def clarity(self, weights: Floats) -> Floats:
        """Each partial's decibels over the noise beside it, in the frames that have weight."""
        partials, noise = (weighted_mean(each, weights, 1e-2) for each in (self.power, self.noise))
        return decibels(partials, -70) - decibels(noise, -70)

    def by_group(self, name: str, values: Floats, trust: Floats | None = None) -> dict[str, float]:
        """From a value for each partial, one for each of GROUPS."""
        trust = self.trust if trust is None else trust
        sums, weights = np.add.reduceat([values * trust, trust], GROUPS - 1, axis=1)
        return named(name + "_from_{}", GROUPS, sums / (weights + 0.05))


def follow_partials(note: Floats, string: String) -> Tracks:
    # Under a Hann window of four periods or more, a partial's neighbours cancel.
    periods = max(4, 2 * np.ceil(_SHORTEST_WINDOW * string.pitch / RATE / 2))
    length = int(periods * RATE / string.pitch)
    partials = string.partials[: len(NUMBERS)]
    hertz = np.concatenate([partials, partials + string.pitch / 2])
    speeds = hertz * (2 * np.pi / RATE)
    phases = (speeds[:, None] * np.arange(length)).astype(np.float32)
    kernels = np.concatenate([np.cos(phases), np.sin(phases)]) * np.hanning(length).astype("f4")
    padded = np.concatenate([np.zeros(length // 2), note], dtype=np.float32)
    frames = np.ascontiguousarray(sliding_window_view(padded, length)[::HOP])
    cosines, sines = (kernels @ frames.T).reshape(2, len(hertz), -1)
    on, between = ((cosines - 1j * sines) * (hertz < TOP_HZ)[:, None]).reshape(2, len(partials), -1)
    scale = np.sqrt((np.abs(on) ** 2).sum(axis=0).max() + TINY * length**2)
    return Tracks(on / scale, np.abs(between / scale) ** 2, speeds[: len(partials)] * HOP)
