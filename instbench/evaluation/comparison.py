"""Two results on the same clips: how far apart they are, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from instbench.arrays import Floats
from instbench.errors import InstbenchError
from instbench.evaluation.leaderboard import strictest_first
from instbench.evaluation.scored import Scored, Slice
from instbench.evaluation.statistics import SIGNIFICANCE, Difference, difference


@dataclass(frozen=True)
class Gap:
    """The two errors on one class or group."""

    name: str
    clips: int
    first: float
    second: float
    difference: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every difference is the first's error minus the second's, so below 0 the first is better."""

    first: Scored
    second: Scored

    @cached_property
    def _overall(self) -> Difference:
        return difference(self.first.losses, self.second.losses, self.first.protocol.units)

    @property
    def difference(self) -> float:
        return self._overall.value

    @property
    def ci95(self) -> tuple[float, float]:
        return self._overall.ci95

    @property
    def p_value(self) -> float:
        return self._overall.p_value

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @cached_property
    def classes(self) -> list[Gap]:
        """By the share of each class's clips that is missed."""
        missed = [
            [Slice(c.label, c.clips, 1 - c.recall) for c in each.per_class if c.clips]
            for each in (self.first, self.second)
        ]
        return _gaps(*missed)

    @cached_property
    def groups(self) -> list[Gap]:
        return _gaps(self.first.per_group, self.second.per_group)

    @cached_property
    def _loss_gaps(self) -> Floats:
        return self.first.losses - self.second.losses

    @cached_property
    def clips(self) -> list[dict[str, Any]]:
        """Those that one of the two answers better than the other, by path."""
        clips, gaps = [], self._loss_gaps
        for number in (number for number in self.first.path_order if gaps[number]):
            ours, theirs = (s.answer(s.rows[number]) for s in (self.first, self.second))
            answers = {"first": ours.pop("prediction"), "second": theirs["prediction"]}
            clips.append(ours | answers | {"better": "first" if gaps[number] < 0 else "second"})
        return clips

    @property
    def wins(self) -> tuple[int, int]:
        """On how many clips the first is the better, and the second."""
        return int(np.sum(self._loss_gaps < 0)), int(np.sum(self._loss_gaps > 0))

    def summary(self) -> dict[str, Any]:
        sides = {"first": self.first, "second": self.second}
        return {
            "dataset": self.first.dataset.name,
            "version": self.first.dataset.version,
            "split": self.first.result.split,
            **{
                side: {"recipe": s.result.recipe, "error": s.error, **s.overall, "marks": s.marks}
                for side, s in sides.items()
            },
            "difference": self.difference,
            "ci95": self.ci95,
            "p_value": self.p_value,
            "classes": self.classes,
            "groups": self.groups,
            "clips": self.clips,
            "caveats": self.first.caveats,
        }


def _gaps(first: Sequence[Slice], second: Sequence[Slice]) -> list[Gap]:
    """The widest first."""
    gaps = [
        Gap(one.name, one.clips, one.error, other.error, one.error - other.error)
        for one, other in zip(first, second, strict=True)
    ]
    return sorted(gaps, key=lambda gap: -abs(gap.difference))


def comparable_pair(first: Sequence[Scored], second: Sequence[Scored]) -> list[Scored]:
    """Of two recipes' results, the last of each on the strictest test that both have."""
    ours, theirs = (
        {(each.dataset.digest, each.protocol.key): each for each in results}
        for results in (first, second)
    )
    if shared := [key for key in ours if key in theirs]:
        order = strictest_first(first[0].dataset)
        key = min(shared, key=lambda key: order.index(ours[key].result.split))
        return [ours[key], theirs[key]]
    tested = (
        f"{results[0].result.recipe} has {', '.join(dict.fromkeys(map(_test_of, results)))} on "
        f"{results[0].dataset}"
        for results in (first, second)
    )
    raise InstbenchError(
        f"The two were not tested on the same clips: {'; '.join(tested)}. "
        "Run them with the same --split, --classes and --aliases."
    )


def _test_of(scored: Scored) -> str:
    protocol = scored.protocol
    return f"{protocol.title} ({protocol.meaning})" if protocol.trained_on else protocol.title
