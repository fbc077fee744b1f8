"""A classifier for each class. scikit-learn's own has no unobserved labels, and no groups."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats, Ints
from instbench.tasks.estimators.fitting import fit_estimator
from instbench.tasks.estimators.scores import class_scores


class OneAgainstRest(BaseEstimator):
    """`Y` has a column for each class: 1, 0, or -1 where the clip takes no part in that class."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(
        self, X: Array, Y: Array, groups: Ints | None = None, clips: Ints | None = None
    ) -> Self:
        X = validate_data(self, X, allow_nd=True)
        numbers = {"groups": groups, "clips": clips}
        self.classifiers_ = [self._fit_one(X, column, numbers) for column in np.asarray(Y).T]
        return self

    def _fit_one(self, X: Array, y: Array, numbers: dict[str, Ints | None]) -> Any:
        """A fitted classifier, or the one value that training has for the class."""
        observed = y >= 0
        if len(values := np.unique(y[observed])) < 2:
            return float(values.sum())
        own = {name: each[observed] for name, each in numbers.items() if each is not None}
        return fit_estimator(clone(self.classifier), X[observed], y[observed], **own)

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, allow_nd=True)
        return np.column_stack(
            [
                np.full(len(X), each) if isinstance(each, float) else class_scores(each, X)[:, 1]
                for each in self.classifiers_
            ]
        )

    def predict(self, X: Array) -> Ints:
        return (self.predict_proba(X) > 0.5).astype(int)
