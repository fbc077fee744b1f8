"""Class probabilities from a linear boundary for each pair of classes. It needs no scikit-learn."""

import numpy as np
from scipy.special import logsumexp

from instbench.arrays import Floats


def pairwise_log_odds(X: Floats, weights: Floats, offsets: Floats) -> Floats:
    """A class's probability is one over the sum of every class's odds against it."""
    each = zip(weights, offsets, strict=True)
    return np.transpose([-logsumexp(-(X @ own.T + offset), axis=1) for own, offset in each])
