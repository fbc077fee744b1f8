"""Paired tests of rows that were scored on the same clips."""

from dataclasses import dataclass
from functools import lru_cache
from math import lgamma

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.statistics.dependence import ROUNDING, Dependence, positive_part
from instbench.evaluation.statistics.intervals import difference_interval

SIGNIFICANCE = 0.05
# With n units, one that favours the worse row can hold p at 2 (n + 1) / 2ⁿ: 7% for 8, 4% for 9.
# There nearly always is one, as even guessing the commonest class is right on that class's groups.
FEWEST_UNITS = 9

_DRAWS = 4096
_MOST_BLOCKS = 512
# A mixture's units come two at a time, and two to a degree of freedom proved too few in simulation.
_UNITS_PER_FREEDOM = 3


@dataclass(frozen=True)
class Difference:
    value: float
    ci95: tuple[float, float]
    p_value: float


def difference(first: Floats, second: Floats, units: Ints) -> Difference:
    """The first row's mean loss minus the second's, for two rows chosen beforehand."""
    dependence, losses = Dependence(units), np.array([first, second], float)
    return Difference(
        value=float(losses[0].mean() - losses[1].mean()),
        ci95=difference_interval(losses, dependence),
        p_value=min(_p_values(losses, dependence)),
    )


def against_leader(losses: Floats, units: Ints) -> list[float] | None:
    """Each row's p-value against the row with the lowest mean loss, whose own is 1.

    They allow for the number of rows, and for the leader's being picked from these same losses.
    None means that no test is possible: there is one row, or fewer than `FEWEST_UNITS` units.
    """
    dependence = Dependence(units)
    if len(losses) < 2 or min(dependence.units, dependence.clips) < FEWEST_UNITS:
        return None
    return _p_values(np.asarray(losses, float), dependence)


def _p_values(losses: Floats, dependence: Dependence) -> list[float]:
    """A row's gap to the leader is the range of the rows down to it. How often is chance's as wide?

    The worst row is tested first, then the rest without it, so bad rows don't blunt the test of
    good ones. No row gets a lower p-value than one below it.
    """
    order = np.argsort(losses.mean(axis=1), kind="stable")
    if dependence.has_mixtures:
        chances = _chances_for_mixtures(losses[order], dependence)
    else:
        totals = dependence.totals(losses)[order] / dependence.clips
        chances = _chances_by_swapping(totals - totals[0])
    p_values: list[float] = np.maximum.accumulate(chances[::-1])[::-1][np.argsort(order)].tolist()
    return p_values


def _chances_by_swapping(totals: Floats) -> Floats:
    """Among equally good rows, a unit's differences could as well have had the opposite signs."""
    totals = totals[:, (np.abs(totals) > ROUNDING).any(axis=0)]
    rows, units = totals.shape
    if not units:
        return np.ones(rows)
    if rows == 2 and np.ptp(np.abs(totals[1])) < ROUNDING:
        return np.array([1.0, _sign_test(int((totals[1] < 0).sum()), units)])
    # Sums of independent units are independent too, so merging them bounds the work at no risk.
    block = np.arange(units) % _MOST_BLOCKS
    totals = np.array([np.bincount(block, row) for row in totals])
    ranges = _ranges(totals @ _signs(totals.shape[1]))
    return _share_as_wide(ranges, ranges[:, 0])


def _sign_test(fewer: int, trials: int) -> float:
    """Exact and two-sided. On single clips, this is McNemar's test."""
    ways = [lgamma(trials + 1) - lgamma(n + 1) - lgamma(trials - n + 1) for n in range(fewer + 1)]
    tails = 2 * float(np.exp(np.array(ways) - trials * np.log(2)).sum())
    return 1.0 if 2 * fewer + 1 >= trials else tails


@lru_cache(maxsize=1)
def _signs(units: int) -> Floats:
    """By unit and draw: every pattern but mirror images, or a sample. The first is as observed."""
    if 2 ** (units - 1) <= _DRAWS:
        flipped = np.arange(2 ** (units - 1)) >> np.arange(units)[:, np.newaxis] & 1
    else:
        flipped = np.random.default_rng(0).integers(2, size=(units, _DRAWS), dtype=bool)
        flipped[:, 0] = False
    return np.where(flipped, -1.0, 1.0)


def _chances_for_mixtures(losses: Floats, dependence: Dependence) -> Floats:
    """A mixture can't be swapped with one parent and not the other, so the means are drawn from
    Student's distribution, with the covariance that the units show."""
    covariance = dependence.covariance(losses - losses.mean(axis=0))
    random = np.random.default_rng(0)
    draws = positive_part(covariance, power=0.5) @ random.standard_normal((len(losses), _DRAWS))
    ranges = _ranges(draws)
    for last in range(1, len(losses)):
        contrasts = _independent_contrasts(covariance[: last + 1, : last + 1])
        freedom = contrasts * dependence.equal_units / _UNITS_PER_FREEDOM
        ranges[last] /= np.sqrt(random.chisquare(freedom, _DRAWS) / freedom)
    # Losses move in steps, and no estimate of variance makes few units more than unanimous.
    chances = _share_as_wide(ranges, _ranges(losses.mean(axis=1)) - 0.5 / dependence.clips)
    # Every table gets the same draws, so their luck never averages out. Allow two standard errors.
    chances = np.minimum(1, chances + 2 * np.sqrt(chances * (1 - chances) / _DRAWS))
    return np.maximum(chances, max(1 / _DRAWS, 0.5 ** (dependence.units - 1)))


def _independent_contrasts(covariance: Floats) -> float:
    """From 1, for two rows or copies of two, to one fewer than the rows (Box's measure)."""
    centre = np.eye(len(covariance)) - 1 / len(covariance)
    among = centre @ covariance @ centre
    total = np.trace(among)
    return float(total**2 / np.sum(among**2)) if total > ROUNDING else 1.0


def _ranges(draws: Floats) -> Floats:
    """By row and draw, how far apart the rows down to that one lie."""
    ranges: Floats = np.maximum.accumulate(draws) - np.minimum.accumulate(draws)
    return ranges


def _share_as_wide(ranges: Floats, gaps: Floats) -> Floats:
    shares: Floats = (ranges >= gaps[:, np.newaxis] - ROUNDING).mean(axis=1)
    return shares
