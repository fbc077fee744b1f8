"""Intervals and paired tests that allow for clips which share a recording or a group.

`losses` has a value from 0 (right) to 1 (wrong) for each tested clip. `units` has two numbers for
each: its recording or group twice or, for a mixture, those of its parents. docs/statistics.md has
the methods and their simulated error rates.
"""

from instbench.evaluation.statistics.intervals import interval
from instbench.evaluation.statistics.paired import (
    FEWEST_UNITS,
    SIGNIFICANCE,
    Difference,
    against_leader,
    difference,
)

__all__ = [
    "FEWEST_UNITS",
    "SIGNIFICANCE",
    "Difference",
    "against_leader",
    "difference",
    "interval",
]
