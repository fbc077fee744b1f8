"""K-Means as a classifier."""

from typing import Any, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array


class MatchedKMeans(ClassifierMixin, BaseEstimator):
    """One cluster per class, matched one to one so that most training labels are right."""

    def __init__(self, n_init: int = 10, random_state: int | None = 0) -> None:
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, targets = np.unique(y, return_inverse=True)
        size = len(self.classes_)
        self.kmeans_ = KMeans(size, n_init=self.n_init, random_state=self.random_state).fit(X)
        overlap = np.zeros((size, size), int)
        np.add.at(overlap, (self.kmeans_.labels_, targets), 1)
        self.cluster_classes_ = linear_sum_assignment(overlap, maximize=True)[1]
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=self.kmeans_.cluster_centers_.dtype)
        return self.classes_[self.cluster_classes_[self.kmeans_.predict(X)]]
