"""Which clips may fail together, and what that does to the variance of a mean loss."""

import numpy as np

from instbench.arrays import Floats, Ints

# Less than this, in a mean loss or its variance, is floating-point error.
ROUNDING = 1e-14


class Dependence:
    """Two clips are independent unless they share a unit. Losses have a row for each system."""

    def __init__(self, units: Ints) -> None:
        self.clips = len(units)
        self._mixed = np.flatnonzero(units[:, 0] != units[:, 1])
        self.has_mixtures = bool(len(self._mixed))
        # A clip is a member of its unit, and a mixture of both its parents' units.
        members = np.concatenate([units[:, 0], units[self._mixed, 1]])
        _, self._unit, self._sizes = np.unique(members, return_inverse=True, return_counts=True)
        self.units = len(self._sizes)
        # How many clips of one unit the average member stands among, itself included.
        self.crowding = float(self._sizes @ self._sizes / len(members))
        # As many units of equal size would say as much (Kish's effective number).
        self.equal_units = len(members) / self.crowding

    def totals(self, losses: Floats) -> Floats:
        """By row and unit."""
        return np.array([np.bincount(self._unit, np.r_[row, row[self._mixed]]) for row in losses])

    def covariance(self, losses: Floats) -> Floats:
        """Of the rows' means: the jackknife's, from how they move when a unit is left out."""
        residuals = losses - losses.mean(axis=1, keepdims=True)
        moves = self.totals(residuals) / np.maximum(1, self.clips - self._sizes)
        by_unit: Floats = moves @ moves.T * (1 - 1 / self.units)
        if not self.has_mixtures:
            return by_unit
        # What is peculiar to a pair of units was counted under both. It counts once, and what
        # remains, the units' own effects, can't have a negative variance.
        ends = np.sort([self._unit[self._mixed], self._unit[self.clips :]], axis=0)
        pair = np.unique(ends[0] * self.units + ends[1], return_inverse=True)[1]
        sums = np.array([np.bincount(pair, row[self._mixed]) for row in residuals]) / self.clips
        by_pair: Floats = sums @ sums.T
        return by_pair + positive_part(by_unit - 2 * by_pair)


def positive_part(symmetric: Floats, power: float = 1) -> Floats:
    """The matrix without its negative eigenvalues, raised to a power."""
    scales, axes = np.linalg.eigh(symmetric)
    part: Floats = (axes * scales.clip(0) ** power) @ axes.T
    return part
