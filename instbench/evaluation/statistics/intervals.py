"""95% intervals for a mean loss and for a difference."""

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.statistics.dependence import Dependence

_Z = 1.959963984540054


def interval(losses: Floats, units: Ints) -> tuple[float, float]:
    """A 95% interval for the mean loss: Wilson's, extended to units of many clips."""
    return bounds(np.asarray(losses, float), Dependence(units), 0.5)


def bounds(values: Floats, dependence: Dependence, least: float) -> tuple[float, float]:
    mean = float(values.mean())
    alone = float(values.var()) / len(values)
    seen, unseen = _Z**2 * alone, _Z**2 / len(values)
    if dependence.sizes.max() > 1:
        variance = float(dependence.covariance(values[np.newaxis])[0, 0])
        seen += _student(dependence.freedom) ** 2 * max(0, variance - alone)
        unseen += least * (_Z**2 * dependence.largest_variance - unseen)

    def reach(room: float) -> float:
        if room <= 0:
            return 0.0
        slope = unseen * room - seen / room
        return (slope + (slope**2 + 4 * (1 + unseen) * seen) ** 0.5) / (2 * (1 + unseen))

    return max(0.0, mean - reach(mean)), min(1.0, mean + reach(1 - mean))


def _student(freedom: float) -> float:
    return _Z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 1.59 / freedom**4
