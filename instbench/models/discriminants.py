"""Linear discriminants that distrust whatever differs between instruments of one class."""

from itertools import combinations
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats
from instbench.models.pairwise import pairwise_log_odds


class MostProbable(ClassifierMixin, BaseEstimator):
    """A classifier that answers with its most probable class."""

    def predict(self, X: Array) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def group_means(rows: Floats, groups: Array) -> Floats:
    return np.array([rows[groups == group].mean(axis=0) for group in np.unique(groups)])


def centre_and_scatter(rows: Floats, groups: Array, distrust: float) -> tuple[Floats, Floats]:
    """A class's mean, with each group counting once, and its covariance, widened between groups."""
    means = group_means(rows, groups)
    centre = means.mean(axis=0)
    within, between = rows - rows.mean(axis=0), means - centre
    scatter = within.T @ within / len(rows)
    return centre, scatter + distrust * between.T @ between / max(1, len(means) - 1)


class GroupDiscriminants(MostProbable):
    """Fisher's discriminant for each pair of classes. Expects scaled columns.

    A few groups stand for all the instruments of a class, so the next one may differ from them at
    least as much as they differ from each other. Adding `distrust` times the covariance of the
    group means turns each boundary away from those directions. `ridge` is added to each variance.
    """

    def __init__(self, distrust: float = 3.0, ridge: float = 0.005) -> None:
        self.distrust = distrust
        self.ridge = ridge

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        groups = np.zeros(len(y)) if groups is None else np.asarray(groups)
        self.classes_, sizes = np.unique(y, return_counts=True)
        classes = [
            centre_and_scatter(X[y == label], groups[y == label], self.distrust)
            for label in self.classes_
        ]
        self.weights_ = np.zeros((len(classes), len(classes), X.shape[1]))
        self.offsets_ = np.zeros((len(classes), len(classes)))
        for i, j in combinations(range(len(classes)), 2):
            (first, first_scatter), (second, second_scatter) = classes[i], classes[j]
            scatter = (first_scatter + second_scatter) / 2 + self.ridge * np.eye(X.shape[1])
            weights = np.linalg.solve(scatter, first - second)
            self.weights_[i, j], self.weights_[j, i] = weights, -weights
            offset = weights @ (first + second) / 2 - np.log(sizes[i] / sizes[j])
            self.offsets_[i, j], self.offsets_[j, i] = -offset, offset
        return self

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return softmax(pairwise_log_odds(X, self.weights_, self.offsets_), axis=1)
