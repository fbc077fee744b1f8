"""What every model of two instruments shares, and how an ordinary classifier becomes one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats, Ints
from instbench.tasks.estimators.fitting import fit_estimator
from instbench.tasks.estimators.priors import label_shares, prior_shares
from instbench.tasks.estimators.scores import class_scores

Prior = Mapping[str, float] | None
# Far below any real score: it only orders the classes that have none, likeliest first.
_TIE_BREAK = 1e-30


class PairModel(BaseEstimator, ABC):
    """`Y` has two labels a row; a single clip's is repeated. Predictions have that form too.

    `prior` gives each label a weight. A label with none, or with 0, is never predicted.
    """

    prior: Prior

    def fit(self, X: Array, Y: Array, groups: Ints | None = None) -> Self:
        X, Y = validate_data(self, X, allow_nd=True), np.asarray(Y, dtype=object)
        if Y.shape != (len(X), 2):
            raise ValueError(f"{len(X)} clips need two labels each, not the shape {Y.shape}")
        training = label_shares(Y)
        self.classes_ = np.array(list(training), dtype=object)
        self.shares_ = prior_shares(training if self.prior is None else self.prior, training)
        # How much commoner the prior expects each class to be than it is in training.
        self.shift_ = self.shares_ / prior_shares(training, training)
        self._fit(X, np.searchsorted(self.classes_, Y), groups)
        return self

    @abstractmethod
    def _fit(self, X: Array, targets: Ints, groups: Ints | None) -> None:
        """`targets` are positions in `classes_`."""

    @abstractmethod
    def _scores(self, X: Array) -> Floats:
        """A number for each clip and class, 0 or more, with the prior taken into account."""

    def _checked(self, X: Array) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, allow_nd=True)

    def predict_proba(self, X: Array) -> Floats:
        """Each class's share of a clip. A row sums to 1."""
        scores = self._scores(self._checked(X))
        return normalised(scores * (self.shares_ > 0) + _TIE_BREAK * self.shares_)

    def predict(self, X: Array) -> Array:
        best = two_best(self.predict_proba(X))
        return self.classes_[best]


def normalised(scores: Floats) -> Floats:
    return scores / scores.sum(axis=1, keepdims=True)


def two_best(scores: Floats) -> Ints:
    """Each row's highest two columns; or its highest twice, if no other is above 0."""
    best = np.argsort(-scores, axis=1, kind="stable")[:, :2]
    return np.where(np.take_along_axis(scores, best, axis=1) > 0, best, best[:, :1])


def is_mixture(labels: Array) -> Array:
    return labels[:, 0] != labels[:, 1]


def presence(targets: Ints, classes: int) -> Array:
    """Whether each clip has each class."""
    return np.asarray(np.eye(classes, dtype=bool)[targets].any(axis=1))


class TwoBestClasses(PairModel):
    """An ordinary classifier, which sees each mixture twice: once with each of its labels."""

    def __init__(self, classifier: Any, prior: Prior = None) -> None:
        self.classifier = classifier
        self.prior = prior

    def _fit(self, X: Array, targets: Ints, groups: Ints | None) -> None:
        rows, labels = np.nonzero(presence(targets, len(self.classes_)))
        own_groups = None if groups is None else groups[rows]
        y = self.classes_[labels]
        self.classifier_ = fit_estimator(clone(self.classifier), X[rows], y, groups=own_groups)

    def _scores(self, X: Array) -> Floats:
        return class_scores(self.classifier_, X) * self.shift_


def as_pair_model(model: Any) -> Any:
    """A model that has a `prior` parameter is taken to be a pair model already."""
    return model if "prior" in model.get_params(deep=False) else TwoBestClasses(model)
