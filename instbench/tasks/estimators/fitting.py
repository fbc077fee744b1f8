"""The one call that fits a recipe's estimator."""

from typing import Any

from sklearn.utils.validation import has_fit_parameter

from instbench.arrays import Array, Ints


def fit_estimator(estimator: Any, X: Array, y: Array, **numbers: Ints | None) -> Any:
    """`groups` and `clips` number the rows. An estimator gets those that its `fit` names."""
    given = {name: each for name, each in numbers.items() if each is not None}
    estimator.fit(X, y, **{key: given[key] for key in given if has_fit_parameter(estimator, key)})
    return estimator
