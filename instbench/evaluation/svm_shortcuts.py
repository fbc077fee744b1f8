"""Cheaper ways to the predictions of scikit-learn's SVC, for searches that fit thousands."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from instbench.arrays import Array, Floats, Ints

# A kernel matrix of this many rows takes 72 MB. Beyond it, libsvm's own bounded cache is used.
MOST_KERNEL_ROWS = 3000
# With more classes, the overhead of one fit for each pair outweighs what a ladder saves.
MOST_LADDER_CLASSES = 16
# Multipliers can touch C on the solver's way and come back, so "below C" needs room to spare.
CLEAR_OF_BOUND = 0.75


def predict(model: Any, train: Floats, labels: Ints, test: Floats) -> Ints:
    """What a copy of a plain SVC predicts for `test` once fitted."""
    # libsvm groups rows by class anyway; this way it reads the kernel matrix in runs.
    order = labels.argsort(kind="stable")
    svm, train, test = _precomputed(model, train[order], test)
    return svm.fit(train, labels[order]).predict(test)


def ladders(models: Sequence[Any], classes: Sequence[int]) -> list[tuple[Any, dict[int, float]]]:
    """Find SVCs that differ only in C: the model they share, and each one's C by its position.

    `classes` has the number of classes in each training fold.
    """
    if min(classes) < 2 or max(classes) > MOST_LADDER_CLASSES:
        return []
    shared, rungs = {}, defaultdict[str, dict[int, float]](dict)
    for position, model in enumerate(models):
        if not is_plain_svc(model) or model.class_weight or model.break_ties:
            continue
        gamma, cost = model.gamma, model.C
        if model.kernel == "poly" and model.coef0 == 0 and not isinstance(gamma, str):
            # Scaling the kernel is scaling C, and by a power of two it rounds the same too.
            mantissa, exponent = math.frexp(gamma)
            gamma, cost = 2 * mantissa, cost * 2.0 ** ((exponent - 1) * model.degree)
        base = clone(model).set_params(C=1.0, gamma=gamma)
        key = repr(base.get_params())
        shared[key], rungs[key][position] = base, cost
    return [(shared[key], costs) for key, costs in rungs.items() if len(costs) > 1]


def climb(
    model: Any, costs: Sequence[float], train: Floats, labels: Ints, test: Floats
) -> list[Ints]:
    """What an SVC predicts for `test` with each value of C.

    An SVC is a vote among one SVM for each pair of classes. Once a pair's multipliers are all
    clear of C, their bound, its solution holds for every larger C.
    """
    model = _with_numeric_gamma(model, train)
    classes = np.unique(labels)
    votes = {cost: np.zeros((len(test), len(classes)), int) for cost in sorted(costs)}
    for pair in combinations(classes, 2):
        rows = np.concatenate([np.flatnonzero(labels == label) for label in pair])
        svm, pair_train, pair_test = _precomputed(model, train[rows], test)
        settled = False
        for cost, tally in votes.items():
            if not settled:
                winners = svm.set_params(C=cost).fit(pair_train, labels[rows]).predict(pair_test)
                settled = np.abs(svm.dual_coef_).max(initial=0) < CLEAR_OF_BOUND * cost
            tally += winners[:, None] == classes
    # As in libsvm, a tied vote goes to the lowest label.
    return [classes[votes[cost].argmax(axis=1)] for cost in costs]


def is_plain_svc(model: Any) -> bool:
    """Whether the short cuts apply. Invalid settings don't, so that scikit-learn reports them."""
    return (
        type(model) is SVC
        and model.kernel in ("linear", "poly", "rbf")
        and model.class_weight
        in (None, "balanced")  # Others name the labels, which are renumbered.
        and isinstance(model.degree, Integral)
        and all(isinstance(value, Real) for value in (model.C, model.coef0))
        and (isinstance(model.gamma, Real) or model.gamma in ("scale", "auto"))
    )


def _with_numeric_gamma(model: Any, train: Floats) -> Any:
    """A copy of an SVC, with "scale" or "auto" worked out as it would be for `train`."""
    gamma = model.gamma
    if gamma == "auto":
        gamma = 1 / train.shape[1]
    elif gamma == "scale":
        gamma = 1 / (train.shape[1] * train.var() or 1)
    return clone(model).set_params(gamma=gamma)


def _precomputed(model: Any, train: Floats, test: Floats) -> tuple[Any, Floats, Floats]:
    """A copy of an SVC and its two inputs: kernel matrices, unless they would be large.

    One matrix product is several times cheaper than libsvm's dot product for each entry.
    """
    svm = _with_numeric_gamma(model, train)
    if max(len(train), len(test)) > MOST_KERNEL_ROWS:
        return svm, train, test
    matrices = _kernel(svm, train, train), _kernel(svm, test, train)
    return svm.set_params(kernel="precomputed"), *matrices


def _kernel(svm: Any, rows: Floats, train: Floats) -> Array:
    if svm.kernel == "rbf":
        return rbf_kernel(rows, train, gamma=svm.gamma)
    # Given a view of the same array, numpy computes one triangle and mirrors it slowly.
    transposed = train.T.copy()
    if svm.kernel == "linear":
        return rows @ transposed
    matrix = (svm.gamma * rows) @ transposed
    if svm.coef0:
        matrix += svm.coef0
    if svm.degree == 2:
        return np.square(matrix, out=matrix)
    # `**` would call pow() on each entry. A few rows at a time stay in the processor's cache.
    for block in np.split(matrix, range(64, len(matrix), 64)):
        block[:] = math.prod([block] * svm.degree)
    return matrix
