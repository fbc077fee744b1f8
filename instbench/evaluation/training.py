"""Fitting a recipe on some of a dataset's rows, and on nothing else."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from instbench.arrays import Array, Floats, Fold, Ints
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.search import Choice, search_features, search_grid


@dataclass(frozen=True)
class Extras:
    """Training rows made from a dataset's clips: augmented variants, or fresh mixtures."""

    values: Floats
    labels: Array
    # For each extra row, the dataset rows that it was made from.
    parents: Ints


@dataclass(frozen=True)
class Trainer:
    """A recipe, and the arrays to fit it on. It is sent whole to workers."""

    recipe: Recipe
    model: Any
    values: Floats
    labels: Array
    groups: Ints
    columns: tuple[int, ...]
    extras: tuple[Extras, ...]

    def search(self, rows: Ints, folds: list[Fold]) -> Choice:
        """The grid, then the feature search. `folds` are positions in `rows`."""
        from sklearn.base import clone

        X = self.values[rows][:, list(self.columns)].astype(float)
        y = np.unique(self.labels[rows], return_inverse=True)[1]
        params: dict[str, Any] = {}
        if self.recipe.grid:
            choice = search_grid(self.model, self.recipe.grid, X, y, folds)
            params = choice.params
        if self.recipe.select:
            model = clone(self.model).set_params(**params)
            choice = search_features(model, self.recipe.select, X, y, folds)
        trace = tuple(replace(step, column=self.columns[step.column]) for step in choice.trace)
        return Choice(params, tuple(self.columns[c] for c in choice.columns), choice.error, trace)

    def training_rows(self, rows: Ints) -> tuple[Floats, Array, Ints]:
        """The values, labels and groups of `rows`, and of extras made from those rows alone."""
        values, labels, groups = [self.values[rows]], [self.labels[rows]], [self.groups[rows]]
        for extras in self.extras:
            allowed = np.isin(extras.parents, rows).all(axis=1)
            values.append(extras.values[allowed])
            labels.append(extras.labels[allowed])
            groups.append(self.groups[extras.parents[allowed, 0]])
        return np.concatenate(values, dtype=float), np.concatenate(labels), np.concatenate(groups)

    def fit(
        self, rows: Ints, choice: Choice | None = None, unlabelled: Floats | None = None
    ) -> Any:
        """A fitted pipeline that takes the whole feature table. Only priors use `unlabelled`."""
        from sklearn.base import clone
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer, StandardScaler
        from sklearn.utils.validation import has_fit_parameter

        X, y, groups = self.training_rows(rows)
        columns = list(choice.columns if choice else self.columns)
        steps = [StandardScaler()]
        if columns != list(range(X.shape[1])):
            steps.insert(0, FunctionTransformer(np.take, kw_args={"indices": columns, "axis": 1}))
        preparation = make_pipeline(*steps)
        X = preparation.fit_transform(X)
        model = clone(self.model).set_params(**choice.params if choice else {})
        if self.recipe.prior:
            from instbench.tasks.estimators.priors import choose_prior

            unlabelled = None if unlabelled is None else preparation.transform(unlabelled)
            model.set_params(prior=choose_prior(self.recipe.prior, model, X, y, unlabelled))
        model.fit(X, y, **{"groups": groups} if has_fit_parameter(model, "groups") else {})
        return make_pipeline(*steps, model)
