"""What `blend` weighs, from plain arrays. The shipped model uses it too, without scikit-learn."""

from itertools import pairwise

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.numerics import log_sum_exp

NEIGHBOURS = 3
# In deviations of a column, and in nepers of odds.
_LARGEST_VALUE, _SURE_ODDS = 2, 5
_DISTANCES_AT_ONCE = 2**22


def squashed(X: Floats) -> Floats:
    """So that no single odd value decides. It expects scaled columns."""
    return _LARGEST_VALUE * np.tanh(X / _LARGEST_VALUE)


def pairwise_log_odds(X: Floats, weights: Floats, offsets: Floats) -> Floats:
    """A class's probability is one over the sum of every class's odds against it."""
    each = zip(weights, offsets, strict=True)
    return np.hstack([-log_sum_exp(-(X @ own.T + offset)) for own, offset in each])


def boundary_evidence(X: Floats, weights: Floats, offsets: Floats) -> Floats:
    """Log-probabilities, tempered: discriminants are far too sure of instruments that are new."""
    odds = pairwise_log_odds(X, weights / 2, offsets / 2)
    return _SURE_ODDS * np.arcsinh((odds - log_sum_exp(odds)) / _SURE_ODDS)


def log_distances(X: Floats, points: Floats, starts: Ints) -> Floats:
    """Of the mean square to each class's nearest points, which begin at `starts`."""
    columns = []
    for own in (points[a:b] for a, b in pairwise([*starts, len(points)])):
        nearest, sizes = min(NEIGHBOURS, len(own)), (own**2).sum(axis=1)
        blocks = np.array_split(X, 1 + len(X) * len(own) // _DISTANCES_AT_ONCE)
        squares = (np.partition(sizes - 2 * rows @ own.T, nearest - 1) for rows in blocks)
        columns.append(np.concatenate([each[:, :nearest].mean(axis=1) for each in squares]))
    squares_to_classes = np.column_stack(columns) + (X**2).sum(axis=1, keepdims=True)
    return np.log(np.maximum(squares_to_classes, 1e-6))
