"""Which clips may fail together, and what that does to the variance of a mean loss."""

from functools import cached_property

import numpy as np

from instbench.arrays import Floats, Ints


class Dependence:
    """Two clips are independent unless they share a unit. Values have one row for each system."""

    def __init__(self, units: Ints) -> None:
        self.clips = len(units)
        self._mixed = np.flatnonzero(units[:, 0] != units[:, 1])
        self.has_mixtures = bool(len(self._mixed))
        # A clip is a member of its unit, and a mixture of both its parents' units.
        members = np.concatenate([units[:, 0], units[self._mixed, 1]])
        _, self._unit, self.sizes = np.unique(members, return_inverse=True, return_counts=True)
        self.units = len(self.sizes)

    def totals(self, values: Floats) -> Floats:
        """By row and unit."""
        members = np.hstack([values, values[:, self._mixed]])
        return np.array([np.bincount(self._unit, row) for row in members])

    @cached_property
    def _pair(self) -> Ints:
        """For each mixture, a number that stands for its two units."""
        first, second = self._unit[self._mixed], self._unit[self.clips :]
        codes = np.minimum(first, second) * self.units + np.maximum(first, second)
        return np.unique(codes, return_inverse=True)[1]

    @property
    def largest_variance(self) -> float:
        """Of a mean, per variance of a clip, if each unit's clips were all right or all wrong."""
        return float(self.sizes @ self.sizes / self.sizes.sum() / self.clips)

    @property
    def freedom(self) -> float:
        """Degrees of freedom: one less than the number of equal units that would say as much."""
        return max(1.0, float(self.sizes.sum() ** 2 / (self.sizes @ self.sizes)) - 1)

    def covariance(self, values: Floats) -> Floats:
        """Of the rows' means, from how far each mean moves when a unit is left out."""
        residuals = values - values.mean(axis=1, keepdims=True)
        moves = self.totals(residuals) / np.maximum(1, self.clips - self.sizes)
        by_unit = moves @ moves.T * (1 - 1 / self.units)
        if not self.has_mixtures:
            return by_unit
        # Mixtures of the same two units were counted under both.
        pairs = np.array([np.bincount(self._pair, row) for row in residuals[:, self._mixed]])
        by_pair = pairs @ pairs.T / self.clips**2
        scales, axes = np.linalg.eigh(by_unit - 2 * by_pair)
        return by_pair + (axes * scales.clip(0)) @ axes.T
