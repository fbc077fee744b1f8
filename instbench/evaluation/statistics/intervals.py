"""Wilson's interval, extended to clips that fail together.

Wilson's interval tries each candidate error with the variance that the candidate implies, which is
why it holds with few errors or none. This one does the same: a candidate above the mean is what was
seen, plus a share of units that would be wrong and happened not to be sampled. An interval from the
observed variance alone is too short exactly when the few bad groups were missed.
"""

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.statistics.dependence import ROUNDING, Dependence

_Z_SQUARED = 1.959963984540054**2
# These were chosen by simulation, as about the least that keep every coverage above 93%.
# However alike the sampled units are, another may be all wrong: an instrument unlike the rest.
_LEAST_CORRELATION = 0.5
# The evidence, counted as a binomial variance, that it takes to halve the presumed correlation.
_PRESUMPTION = 0.5
# A continuity correction, in units.
_CONTINUITY = 0.5


def interval(losses: Floats, units: Ints) -> tuple[float, float]:
    """A 95% interval for the mean loss. It is Wilson's if each clip is a unit, right or wrong."""
    return _interval(np.asarray(losses, float), Dependence(units))


def difference_interval(losses: Floats, dependence: Dependence) -> tuple[float, float]:
    """For the first row's mean minus the second's, from each one's interval (Newcombe's method)."""
    means = losses.mean(axis=1)
    lows, highs = np.transpose([_interval(row, dependence) for row in losses])
    down, up = means - lows, highs - means
    covariance = dependence.covariance(losses)
    scale = np.sqrt(covariance[0, 0] * covariance[1, 1])
    agreement = covariance[0, 1] / scale if scale > ROUNDING else 0.0
    # The rows might not have agreed on one more unit.
    agreement -= max(0, agreement) * dependence.crowding / dependence.clips

    def reach(first: float, second: float) -> float:
        return float(np.sqrt(max(0, first**2 + second**2 - 2 * agreement * first * second)))

    gap = float(means[0] - means[1])
    return max(-1.0, gap - reach(down[0], up[1])), min(1.0, gap + reach(up[0], down[1]))


def _interval(losses: Floats, dependence: Dependence) -> tuple[float, float]:
    mean, clips = float(losses.mean()), len(losses)
    variance = float(losses.var()) / clips
    # The share of the data that fails along with a clip.
    company = 0.0
    if dependence.crowding > 1:
        variance = max(variance, float(dependence.covariance(losses[np.newaxis])[0, 0]))
        company = _correlation(mean, variance, dependence) * (dependence.crowding - 1) / clips
    seen, unseen = _Z_SQUARED * variance, _Z_SQUARED * (1 / clips + company)
    step = _CONTINUITY * company
    return (
        max(0.0, mean - step - _reach(mean - step, seen, unseen)),
        min(1.0, mean + step + _reach(1 - mean - step, seen, unseen)),
    )


def _correlation(mean: float, variance: float, dependence: Dependence) -> float:
    """Between the clips of a unit. It is 1 until enough units, with enough errors, show less."""
    spread = mean * (1 - mean)
    if not spread:
        return 1.0
    observed = (variance * dependence.clips / spread - 1) / (dependence.crowding - 1)
    evidence = spread * (dependence.clips / dependence.crowding - 1)
    estimate = (_PRESUMPTION + evidence * min(1, max(0, observed))) / (_PRESUMPTION + evidence)
    return max(_LEAST_CORRELATION, estimate)


def _reach(room: float, seen: float, unseen: float) -> float:
    """How far a bound lies from the mean, towards an end of the scale that is `room` away.

    It solves reach² = seen · (1 - reach / room) + unseen · reach · (room - reach).
    """
    if room <= 0:
        return 0.0
    slope = unseen * room - seen / room
    return float(slope + np.sqrt(slope**2 + 4 * (1 + unseen) * seen)) / (2 * (1 + unseen))
