"""The one algorithm behind every split: place indivisible units around those already placed.

It uses integers and SHA-256 alone, so it gives the same folds on every platform.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

from instbench.files import sha256

# Each aim outweighs any amount of the next: no class in one fold only, no fold without a class,
# even counts.
_CONFINED, _UNCOVERED, _UNEVEN = 10**30, 10**24, 10**18
_MOST_UNITS_SWAPPED = 60


@dataclass(slots=True)
class Unit:
    """Clips that must share a fold."""

    key: str
    counts: dict[str, int]
    fold: int | None = None

    @property
    def size(self) -> int:
        return sum(self.counts.values())


def place(units: Sequence[Unit], weights: Sequence[int], salt: str) -> None:
    """Give a fold to every unit that has none. A fold's share is inverse to its weight."""
    layout = _Layout(units, weights)
    free = [unit for unit in units if unit.fold is None]
    free.sort(key=lambda unit: (-unit.size, sha256(salt + unit.key)))
    large = [unit for unit in free if unit.size > 1]
    for unit in large:
        layout.move(unit, layout.best_fold(unit))
    while layout.improve(large):
        pass
    # Single clips come last, to fill the gaps that larger units leave.
    for unit in free[len(large) :]:
        layout.move(unit, layout.best_fold(unit))


class _Layout:
    """How many clips of each class each fold holds, and what a change would cost."""

    def __init__(self, units: Sequence[Unit], weights: Sequence[int]) -> None:
        totals: Counter[str] = Counter()
        for unit in units:
            totals.update(unit.counts)
        self.weights = weights
        self.scale = {name: _UNEVEN // total**2 for name, total in totals.items()}
        self.counts = {name: [0] * len(weights) for name in totals}
        self.sizes = [0] * len(weights)
        for unit in units:
            if unit.fold is not None:
                self._add(unit, unit.fold, 1)

    def _add(self, unit: Unit, fold: int, sign: int) -> None:
        for name, number in unit.counts.items():
            self.counts[name][fold] += sign * number
            self.sizes[fold] += sign * number

    def _costs(self, unit: Unit) -> list[int]:
        """For each fold, the cost of adding a unit that is now in none."""
        costs = [0] * len(self.weights)
        for name, number in unit.counts.items():
            held, scale = self.counts[name], self.scale[name] * number
            reward = _CONFINED if held.count(0) == len(held) - 1 else _UNCOVERED
            costs = [
                cost + scale * weight * (2 * there + number) - (0 if there else reward)
                for cost, weight, there in zip(costs, self.weights, held, strict=True)
            ]
        return costs

    def best_fold(self, unit: Unit) -> int:
        """The cheapest fold; among equals the smallest, then the first."""
        fullness = [size * weight for size, weight in zip(self.sizes, self.weights, strict=True)]
        return min(zip(self._costs(unit), fullness, range(len(fullness)), strict=True))[2]

    def move(self, unit: Unit, fold: int) -> None:
        if unit.fold is not None:
            self._add(unit, unit.fold, -1)
        self._add(unit, fold, 1)
        unit.fold = fold

    def _move_costs(self, unit: Unit, fold: int) -> list[int]:
        """For each fold, the cost of moving a unit there from `fold`, where it is."""
        self._add(unit, fold, -1)
        costs = self._costs(unit)
        self._add(unit, fold, 1)
        return [cost - costs[fold] for cost in costs]

    def improve(self, units: Sequence[Unit]) -> bool:
        """Make every move and swap that lowers the cost; say whether there was one."""
        improved = False
        for unit in units:
            costs = self._move_costs(unit, unit.fold or 0)
            if min(costs) < 0:
                self.move(unit, costs.index(min(costs)))
                improved = True
        for first, second in combinations(units[:_MOST_UNITS_SWAPPED], 2):
            here, there = first.fold or 0, second.fold or 0
            cost = self._move_costs(first, here)[there]
            self.move(first, there)
            if cost + self._move_costs(second, there)[here] < 0:
                self.move(second, here)
                improved = True
            else:
                self.move(first, here)
        return improved


def connect(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map every name that is linked with another to the lowest of all that it is linked with."""
    pairs = {(first, second) for first, second in links if first != second}
    if not pairs:
        return {}
    # Most datasets have no link, and this import takes longer than a leaderboard.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = sorted({name for pair in pairs for name in pair})
    numbers = {name: number for number, name in enumerate(names)}
    ends = tuple([numbers[pair[end]] for pair in pairs] for end in (0, 1))
    graph = coo_array(([True] * len(pairs), ends), shape=(len(names), len(names)))
    components = connected_components(graph, directed=False)[1].tolist()
    lowest: dict[int, str] = {}
    return {name: lowest.setdefault(c, name) for name, c in zip(names, components, strict=True)}
