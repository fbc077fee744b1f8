"""Using a recipe, fitted on a whole dataset, on new audio."""

import os
from collections.abc import Iterable
from typing import Any

from instbench.api import AnyPath
from instbench.api.evaluating import plan_of
from instbench.api.opening import AnyDataset, open_dataset
from instbench.evaluation import prediction
from instbench.evaluation.ensembles import AnyPlan, sole
from instbench.evaluation.given import Features
from instbench.report.results import prediction_table as prediction_table
from instbench.workspace import DEFAULT_DATASET


def fit(
    recipe: Any = None, dataset: AnyDataset = DEFAULT_DATASET, *, features: Features | None = None
) -> Any:
    """A scikit-learn pipeline fitted on every clip. It takes rows of the recipe's features."""
    return prediction.fit(sole(_plan(recipe, dataset, features))).estimator


def predict(
    paths: AnyPath | Iterable[AnyPath],
    recipe: Any = None,
    dataset: AnyDataset = DEFAULT_DATASET,
    *,
    features: Features | None = None,
) -> prediction.Predictions:
    """Name the instrument in files and folders: `answers`, and `failures` by path."""
    typed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return prediction.predict(_plan(recipe, dataset, features), [os.fspath(p) for p in typed])


def _plan(recipe: Any, dataset: AnyDataset, features: Features | None) -> AnyPlan:
    opened = open_dataset(dataset)
    return plan_of(opened, opened.task.default_recipe if recipe is None else recipe, features)
