"""Fitting a recipe on some of a dataset's rows, and on nothing else. Every model is fitted here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.evaluation.layer_search import KEY as LAYER
from instbench.evaluation.recipes import Recipe
from instbench.features.table import gather
from instbench.models.fitted import FeatureDefinition, FittedModel, model_failures
from instbench.models.registry import ModelMaker, check_parameters
from instbench.tasks import Task


@dataclass(frozen=True)
class Setting:
    """What a search may vary: parameters beyond the recipe's own, and the columns used."""

    params: dict[str, Any]
    columns: tuple[int, ...]


@dataclass(frozen=True)
class Step:
    """A column that a feature search added or removed, and the error after doing so."""

    column: int
    error: float


@dataclass(frozen=True)
class Choice(Setting):
    """What a search chose. Its error is optimistic, as the same folds made the choice."""

    error: float
    trace: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Extras:
    """Training rows made from a dataset's clips: augmented variants, or fresh mixtures."""

    values: Floats
    targets: Ints
    # For each extra row, the dataset rows that it was made from.
    parents: Ints


class TrainingRows(NamedTuple):
    values: Floats
    targets: Ints
    groups: Ints
    # A clip's variants have its number, and come after it.
    clips: Ints


@dataclass(frozen=True)
class Trainer:
    """A recipe, and the arrays to fit it on. It is sent whole to workers."""

    name: str
    recipe: Recipe
    maker: ModelMaker
    features: FeatureDefinition
    task: Task
    classes: tuple[str, ...]
    values: Floats
    targets: Ints
    groups: Ints
    columns: tuple[int, ...]
    extras: tuple[Extras, ...] = ()
    # If the grid has a pretrained model's layers, the columns that go with each.
    layers: Mapping[int, frozenset[int]] = field(default_factory=dict)
    # Of one clip's values, which `values` holds flattened.
    shape: tuple[int, ...] = ()
    # For copies that are too large for memory.
    scratch: Path = Path()

    @property
    def runs_on(self) -> Literal["threads", "processes"]:
        return self.maker.runs_on(self.recipe.params, self.recipe.grid)

    @property
    def is_standard_table(self) -> bool:
        """Plain rows, standardised in float64. Other features stay in float32."""
        return len(self.shape) < 2 and self.recipe.standardise is not False

    def setting(self, params: dict[str, Any]) -> Setting:
        """A point of the grid."""
        if not self.layers:
            return Setting(params, self.columns)
        allowed = self.layers[params[LAYER]]
        return Setting(params, tuple(column for column in self.columns if column in allowed))

    def new_estimator(self, params: Mapping[str, Any]) -> Any:
        params = {key: value for key, value in params.items() if not (self.layers and key == LAYER)}
        model = self.maker.make(self.recipe.params)
        if params:
            check_parameters(self.recipe.model, params, model.get_params())
        with model_failures(self.name):
            return self.task.adapt(model.set_params(**params))

    def training_rows(self, rows: Ints) -> TrainingRows:
        """`rows`, and then the extras that were made from those rows alone."""
        parts, targets, groups = [(self.values, rows)], [self.targets[rows]], [self.groups[rows]]
        clips = [rows]
        for extras in self.extras:
            allowed = np.flatnonzero(np.isin(extras.parents, rows).all(axis=1))
            parts.append((extras.values, allowed))
            targets.append(extras.targets[allowed])
            groups.append(self.groups[parents := extras.parents[allowed, 0]])
            # A mixture is a clip of its own.
            clips.append(parents if extras.parents.shape[1] == 1 else len(self.values) + allowed)
        if self.is_standard_table:
            values = np.concatenate([table[own] for table, own in parts], dtype=float)
        else:
            values = gather(parts, self.scratch)
        return TrainingRows(values, *map(np.concatenate, (targets, groups, clips)))

    def fit(
        self, rows: Ints, setting: Setting | None = None, unlabelled: Floats | None = None
    ) -> FittedModel:
        """Only a prior uses `unlabelled`, the values of the clips to be named."""
        from sklearn.pipeline import make_pipeline

        from instbench.tasks.estimators.fitting import fit_estimator
        from instbench.tasks.estimators.priors import choose_prior

        setting = setting or Setting({}, self.columns)
        X, targets, groups, clips = self.training_rows(rows)
        y, steps = self.task.labels(targets, self.classes), self._preparation(list(setting.columns))
        dtype = float if self.is_standard_table else np.float32
        preparation, model = make_pipeline(*steps), self.new_estimator(setting.params)
        with model_failures(self.name):
            X = preparation.fit_transform(X)
            if self.recipe.prior:
                if unlabelled is not None:
                    unlabelled = preparation.transform(np.asanyarray(unlabelled, dtype))
                model.set_params(prior=choose_prior(self.recipe.prior, model, X, y, unlabelled))
            fit_estimator(model, X, y, groups=groups, clips=clips)
        pipeline = make_pipeline(*steps, model)
        return FittedModel(self.name, self.features, self.task, self.classes, pipeline, dtype)

    def _preparation(self, columns: list[int]) -> list[Any]:
        """The steps from whole rows to what the model takes."""
        from sklearn.preprocessing import FunctionTransformer, StandardScaler

        from instbench.models.arrays import AsArrays, needs_flat_rows

        chosen = None if columns == list(range(self.values.shape[1])) else columns
        if self.is_standard_table:
            choose = FunctionTransformer(np.take, kw_args={"indices": columns, "axis": 1})
            return [choose, StandardScaler()] if chosen else [StandardScaler()]
        model = self.maker.make(self.recipe.params)
        shape = (len(columns),) if chosen or needs_flat_rows(model) else self.shape
        if (scale := self.recipe.standardise) is None:
            scale = getattr(model, "wants_standardising", True)
        return [AsArrays(shape, chosen, scale, self.scratch)]
