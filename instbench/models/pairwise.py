"""Class probabilities from a linear boundary for each pair of classes. It needs no scikit-learn."""

import numpy as np

from instbench.arrays import Floats
from instbench.numerics import log_sum_exp


def pairwise_log_odds(X: Floats, weights: Floats, offsets: Floats) -> Floats:
    """A class's probability is one over the sum of every class's odds against it."""
    each = zip(weights, offsets, strict=True)
    return np.hstack([-log_sum_exp(-(X @ own.T + offset)) for own, offset in each])
