"""Intervals and paired tests. A loss is 0 for a right answer, 1 for a wrong one, 0.5 for half."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from instbench.arrays import Array, Floats, Ints

_Z_95 = 1.959963984540054
RESAMPLES = 2000
_CELLS_AT_ONCE = 2_000_000


def wilson_interval(losses: Floats) -> tuple[float, float]:
    clips, error = len(losses), float(losses.mean())
    spread = _Z_95 * (error * (1 - error) / clips + (_Z_95 / (2 * clips)) ** 2) ** 0.5
    centre, scale = error + _Z_95**2 / (2 * clips), 1 + _Z_95**2 / clips
    return max(0.0, min(error, (centre - spread) / scale)), min(
        1.0, max(error, (centre + spread) / scale)
    )


def cells_of(groups: Ints) -> tuple[Ints, Ints]:
    """The distinct pairs of groups, numbered from 0, and which of those each clip has."""
    numbered = np.unique(groups, return_inverse=True)[1].reshape(groups.shape)
    size = numbered.max() + 1
    codes, cell = np.unique(numbered[:, 0] * size + numbered[:, 1], return_inverse=True)
    return np.column_stack(np.divmod(codes, size)), cell


def group_interval(losses: Floats, groups: Ints) -> tuple[float, float]:
    """A bootstrap over groups, never narrower than the interval over clips.

    `groups` has two columns. A mixture counts once for each way to draw both of its groups.
    """
    cells, cell = cells_of(groups)
    totals = np.column_stack([np.bincount(cell, losses), np.bincount(cell)])
    first, second = cells.T
    step, sums = max(1, _CELLS_AT_ONCE // len(cells)), []
    for done in range(0, RESAMPLES, step):
        drawn = _resample(int(cells.max()) + 1, min(step, RESAMPLES - done), done)
        weights = drawn[:, first]
        if (first != second).any():
            weights *= np.where(first == second, 1, drawn[:, second])
        sums.append(weights @ totals)
    wrong, clips = np.concatenate(sums).T
    errors = np.sort(wrong[clips > 0] / clips[clips > 0])
    tail = int(0.025 * len(errors))
    low, high = wilson_interval(losses)
    return min(low, float(errors[tail])), max(high, float(errors[-1 - tail]))


@lru_cache(maxsize=2)
def _resample(groups: int, rounds: int, seed: int) -> Floats:
    """How often each round draws each group. Every row of a leaderboard uses the same rounds."""
    picks = np.random.default_rng(seed).integers(groups, size=(rounds, groups))
    picks += groups * np.arange(rounds)[:, np.newaxis]
    return np.bincount(picks.ravel(), minlength=rounds * groups).reshape(rounds, -1).astype(float)


def sign_flip_p_value(differences: Array) -> float:
    """Exact and two-sided: how often swapping two systems within units gives as large a gap.

    With one clip a unit, this is McNemar's exact test.
    """
    halves = np.rint(2 * differences).astype(int)
    total = int(np.abs(halves).sum())
    if not total:
        return 1.0
    # The sum of a random subset of the sizes, from the product of their Fourier transforms.
    points = 1 << total.bit_length()
    turns = -2j * np.pi * np.arange(points // 2 + 1) / points
    transform = np.ones(len(turns), complex)
    for size, units in zip(*np.unique(np.abs(halves), return_counts=True), strict=True):
        transform *= ((1 + np.exp(turns * size)) / 2) ** units
    chances = np.fft.irfft(transform, points)[: total + 1]
    gaps = np.abs(2 * np.arange(total + 1) - total)
    return float(np.clip(chances[gaps >= abs(halves.sum())].sum(), 0, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected for how many there are."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(1, np.maximum.accumulate(scaled))[np.argsort(order)].tolist()
