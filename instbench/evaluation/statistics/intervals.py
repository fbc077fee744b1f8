"""Wilson's interval, extended to clips that fail together.

Wilson's interval tries each candidate error with the variance that the candidate implies, which is
why it holds with few errors or none. This one does the same: a candidate above the mean is what was
seen, plus a share of units that would be wrong and happened not to be sampled. An interval from the
observed variance alone is too short exactly when the few bad groups were missed.
"""

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.statistics.dependence import Dependence

_Z_SQUARED = 1.959963984540054**2
# Both were chosen by simulation, as about the least that keep every coverage above 93%.
# The evidence, counted as a binomial variance, that it takes to halve the presumed correlation.
_PRESUMPTION = 0.5
# A continuity correction, in units.
_CONTINUITY = 0.35


def interval(losses: Floats, units: Ints) -> tuple[float, float]:
    """A 95% interval for the mean loss. It is Wilson's if each clip is a unit, right or wrong."""
    return interval_given(np.asarray(losses, float), Dependence(units))


def interval_given(losses: Floats, dependence: Dependence) -> tuple[float, float]:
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
    return (_PRESUMPTION + evidence * min(1, max(0, observed))) / (_PRESUMPTION + evidence)


def _reach(room: float, seen: float, unseen: float) -> float:
    """How far a bound lies from the mean, towards an end of the scale that is `room` away.

    It solves reach² = seen · (1 - reach / room) + unseen · reach · (room - reach).
    """
    if room <= 0:
        return 0.0
    slope = unseen * room - seen / room
    return float(slope + np.sqrt(slope**2 + 4 * (1 + unseen) * seen)) / (2 * (1 + unseen))
