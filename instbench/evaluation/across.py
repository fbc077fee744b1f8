"""One ranking over several datasets, each judged on the split that ranks its own leaderboard."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from instbench.data.dataset import Dataset
from instbench.evaluation.leaderboard import Board, boards
from instbench.evaluation.scored import Scored


@dataclass(frozen=True)
class Standing:
    """One recipe's result on each dataset that has one, by the dataset's place in the list."""

    name: str
    results: dict[int, Scored]
    # Among the recipes that every dataset has; None for the others.
    mean_rank: float | None


@dataclass(frozen=True)
class Standings:
    boards: list[Board]
    rows: list[Standing]


def standings(datasets: Sequence[Dataset], splits: Iterable[str] = ()) -> Standings:
    """Datasets with no result for all their classes are left out."""
    wanted = list(splits)
    found = [b for d in datasets for b in boards(d, wanted)[:1] if b.dataset.subset == d.subset]
    by_method: dict[bytes, dict[int, Scored]] = {}
    for place, board in enumerate(found):
        # Of two results of one method, such as a reference and a run here, the last is preferred.
        for scored in sorted(board.ranked(board.main), key=lambda each: each.preference):
            by_method.setdefault(scored.result.method, {})[place] = scored
    shared = [results for results in by_method.values() if len(results) == len(found)]
    keys = np.array([[each.rank_key for each in results.values()] for results in shared])

    def mean_rank(results: dict[int, Scored]) -> float | None:
        if len(results) < len(found):
            return None
        own = np.array([each.rank_key for each in results.values()])
        # Those that tie share their ranks.
        return float(((keys < own).sum(axis=0) + ((keys == own).sum(axis=0) + 1) / 2).mean())

    rows = [
        Standing(next(iter(results.values())).result.recipe, results, mean_rank(results))
        for results in by_method.values()
    ]
    return Standings(found, sorted(rows, key=lambda row: (row.mean_rank or np.inf, row.name)))
