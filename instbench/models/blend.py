"""Average a forest and a small neural network, which make different mistakes."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats


class Blend(ClassifierMixin, BaseEstimator):
    """The mean of the class probabilities of extra trees and a network. Expects scaled columns."""

    def __init__(self, trees: int = 60, random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def fit(self, X: Array, y: Array) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        forest = ExtraTreesClassifier(self.trees, random_state=self.random_state)
        network = MLPClassifier(
            (128,),
            alpha=0.1,
            max_iter=20 if len(X) > 2000 else 200,
            learning_rate_init=0.002,
            random_state=self.random_state,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.members_ = [forest.fit(X, y), network.fit(X, y)]
        self.classes_ = forest.classes_
        return self

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.mean([member.predict_proba(X) for member in self.members_], axis=0)

    def predict(self, X: Array) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
