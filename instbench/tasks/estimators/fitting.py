"""The one call that fits a recipe's estimator."""

from typing import Any

from sklearn.utils.validation import has_fit_parameter

from instbench.arrays import Array, Ints


def fit_estimator(estimator: Any, X: Array, y: Array, groups: Ints | None) -> Any:
    """An estimator whose `fit` has a `groups` parameter gets a group number for each row."""
    wants_groups = groups is not None and has_fit_parameter(estimator, "groups")
    estimator.fit(X, y, **{"groups": groups} if wants_groups else {})
    return estimator
