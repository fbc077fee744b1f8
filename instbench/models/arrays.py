"""Features on their way to a model that takes them in float32: in blocks, and on disk if large."""

from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from instbench.arrays import Floats
from instbench.features.table import allocate, blocks


class AsArrays(TransformerMixin, BaseEstimator):
    """Gives each clip's values this shape. `columns` picks some, and `scratch` takes the files."""

    def __init__(
        self, shape: tuple[int, ...], columns: Sequence[int] | None, scale: bool, scratch: Path
    ) -> None:
        self.shape = shape
        self.columns = columns
        self.scale = scale
        self.scratch = scratch

    def fit(self, X: Floats, y: object = None) -> Self:
        self.scaler_ = StandardScaler() if self.scale else None
        if self.scaler_:
            for _, values in self._blocks(X):
                self.scaler_.partial_fit(values)
        return self

    def transform(self, X: Floats) -> Floats:
        if not (self.scale or self.columns):
            return np.asanyarray(X, np.float32).reshape(len(X), *self.shape)
        prepared = allocate((len(X), prod(self.shape)), self.scratch)
        for block, values in self._blocks(X):
            prepared[block] = self.scaler_.transform(values) if self.scaler_ else values
        return prepared.reshape(len(X), *self.shape)

    def _blocks(self, X: Floats) -> Iterator[tuple[slice, Floats]]:
        flat = np.reshape(X, (len(X), -1))
        for block in blocks(*flat.shape):
            yield block, flat[block][:, self.columns or slice(None)]


def needs_flat_rows(model: Any) -> bool:
    """Whether it is known to take a table: scikit-learn's classifiers do, and most of ours."""
    while isinstance(model, Pipeline):
        model = model[0]
    module = type(model).__module__
    takes_any = isinstance(model, FunctionTransformer) or module == "instbench.models.cnn"
    return module.startswith(("sklearn.", "instbench.")) and not takes_any
