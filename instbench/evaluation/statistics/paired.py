"""Paired tests of rows that were scored on the same clips."""

from dataclasses import dataclass
from functools import lru_cache
from math import lgamma

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.statistics.dependence import Dependence, positive_part
from instbench.evaluation.statistics.intervals import interval_given

SIGNIFICANCE = 0.05
# With n units, one that favours the worse row can hold p at 2 (n + 1) / 2ⁿ: 7% for 8, 4% for 9.
# There nearly always is one, as even guessing the commonest class is right on that class's groups.
FEWEST_UNITS = 9

_DRAWS = 4096
_MOST_BLOCKS = 512
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
    value: float
    ci95: tuple[float, float]
    p_value: float


def difference(first: Floats, second: Floats, units: Ints) -> Difference:
    """The first row's mean loss minus the second's, for two rows chosen beforehand."""
    dependence, losses = Dependence(units), np.array([first, second], float)
    gaps = losses[0] - losses[1]
    low, high = interval_given((gaps + 1) / 2, dependence)
    p_value = min(_p_values(losses, dependence))
    return Difference(float(gaps.mean()), (2 * low - 1, 2 * high - 1), p_value)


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
    means = losses.mean(axis=1)
    order = np.argsort(means, kind="stable")
    gaps = means[order] - means[order[0]]
    if dependence.has_mixtures:
        chances = _chances_for_mixtures(losses[order], gaps, dependence)
    else:
        totals = dependence.totals(losses)[order] / dependence.clips
        chances = _chances_by_swapping(totals - totals[0], gaps)
    p_values: list[float] = np.maximum.accumulate(chances[::-1])[::-1][np.argsort(order)].tolist()
    return p_values


def _chances_by_swapping(totals: Floats, gaps: Floats) -> Floats:
    """Among equally good rows, a unit's differences could as well have had the opposite signs."""
    totals = totals[:, (np.abs(totals) > _ROUNDING).any(axis=0)]
    rows, units = totals.shape
    if not units:
        return np.ones(rows)
    if rows == 2 and np.ptp(np.abs(totals[1])) < _ROUNDING:
        return np.array([1.0, _sign_test(int((totals[1] < 0).sum()), units)])
    # Sums of independent units are independent too, so merging them bounds the work at no risk.
    block = np.arange(units) % _MOST_BLOCKS
    totals = np.array([np.bincount(block, row) for row in totals])
    return _share_as_wide(totals @ _signs(totals.shape[1]), gaps)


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


def _chances_for_mixtures(losses: Floats, gaps: Floats, dependence: Dependence) -> Floats:
    """A mixture can't be swapped with one parent and not the other, so the means are drawn from
    Student's distribution. Its degrees of freedom are halved, as units come two at a time."""
    deviation = positive_part(dependence.covariance(losses - losses.mean(axis=0)), power=0.5)
    random, freedom = np.random.default_rng(0), dependence.equal_units / 2
    draws = deviation @ random.standard_normal((len(losses), _DRAWS))
    draws /= np.sqrt(random.chisquare(freedom, _DRAWS) / freedom)
    # Losses move in steps, and no estimate of variance makes few units more than unanimous.
    chances = _share_as_wide(draws, gaps - 0.5 / dependence.clips)
    return np.maximum(chances, max(1 / _DRAWS, 0.5 ** (dependence.units - 1)))


def _share_as_wide(draws: Floats, gaps: Floats) -> Floats:
    """For each row, the share of draws in which the rows down to it span at least its gap."""
    lowest, highest, shares = draws[0], draws[0], []
    for row, gap in zip(draws, gaps, strict=True):
        lowest, highest = np.minimum(lowest, row), np.maximum(highest, row)
        shares.append(np.count_nonzero(highest - lowest >= gap - _ROUNDING) / len(row))
    return np.array(shares)
