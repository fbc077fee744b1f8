"""Paired tests of rows that were scored on the same clips."""

from dataclasses import dataclass

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.statistics.dependence import Dependence
from instbench.evaluation.statistics.intervals import bounds

SIGNIFICANCE = 0.05
_DRAWS = 4096
_BLOCKS = 512


@dataclass(frozen=True)
class Difference:
    value: float
    ci95: tuple[float, float]
    p_value: float


def difference(first: Floats, second: Floats, units: Ints) -> Difference:
    """The first row's mean loss minus the second's, for two rows chosen beforehand."""
    dependence, losses = Dependence(units), np.array([first, second], float)
    gaps = losses[0] - losses[1]
    low, high = bounds((gaps + 1) / 2, dependence, 0.25)
    p_value = min(_p_values(losses, dependence))
    return Difference(float(gaps.mean()), (2 * low - 1, 2 * high - 1), p_value)


def against_leader(losses: Floats, units: Ints) -> list[float] | None:
    """Each row's p-value against the leader, or None if no test is possible."""
    dependence = Dependence(units)
    if len(losses) < 2 or len(losses) * 0.5 ** (dependence.units - 1) >= SIGNIFICANCE:
        return None
    return _p_values(np.asarray(losses, float), dependence)


def _p_values(losses: Floats, dependence: Dependence) -> list[float]:
    order = np.argsort(losses.mean(axis=1), kind="stable")
    gaps = losses[order] - losses[order[0]]
    draws = (_student_draws if dependence.has_mixtures else _swaps)(gaps, dependence)
    ranges = np.maximum.accumulate(draws) - np.minimum.accumulate(draws)
    chances = (ranges >= gaps.mean(axis=1, keepdims=True) - 1e-12).mean(axis=1)
    return np.maximum.accumulate(chances[::-1])[::-1][np.argsort(order)].tolist()


def _swaps(gaps: Floats, dependence: Dependence) -> Floats:
    totals = dependence.totals(gaps)
    block = np.arange(dependence.units) % _BLOCKS
    totals = np.array([np.bincount(block, row) for row in totals])
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (totals.shape[1], _DRAWS))
    signs[:, 0] = 1
    return totals @ signs / dependence.clips


def _student_draws(gaps: Floats, dependence: Dependence) -> Floats:
    random = np.random.default_rng(0)
    scales, axes = np.linalg.eigh(dependence.covariance(gaps))
    normal = (axes * scales.clip(0) ** 0.5) @ random.standard_normal((len(gaps), _DRAWS))
    return normal / np.sqrt(random.chisquare(dependence.freedom, _DRAWS) / dependence.freedom)
