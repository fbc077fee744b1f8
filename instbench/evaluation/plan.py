"""Matching a recipe with a dataset, and gathering what its training needs."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import msgspec
import numpy as np

from instbench.arrays import Fold, Ints
from instbench.data.dataset import Dataset
from instbench.data.labels import resolve_classes
from instbench.data.manifest import Clip
from instbench.data.splits import fresh_folds, group_keys
from instbench.errors import DoesNotFit, InstbenchError, UsageError, some, unknown_name
from instbench.evaluation.recipes import Recipe, load_recipe
from instbench.evaluation.training import Extras, Trainer
from instbench.features.registry import FeatureSet
from instbench.features.store import FeatureTable, feature_table, resolve_features
from instbench.models.registry import ModelMaker, check_parameters, find_model
from instbench.progress import log


@dataclass(frozen=True)
class Plan:
    """A recipe that is known to fit a dataset. Making one reads no audio and fits nothing."""

    name: str
    recipe: Recipe
    dataset: Dataset
    features: FeatureSet
    maker: ModelMaker

    @classmethod
    def named(cls, dataset: Dataset, name: str) -> "Plan":
        return cls.of(dataset, name, load_recipe(dataset.workspace, name))

    @classmethod
    def of(cls, dataset: Dataset, name: str, recipe: Recipe) -> "Plan":
        if recipe.task != dataset.manifest.task:
            kinds = {"single": "one instrument a clip", "pairs": "two instruments a clip"}
            raise DoesNotFit(
                f"It is for {kinds[recipe.task]}, and {dataset} has {kinds[dataset.manifest.task]}."
            )
        try:
            # Classes chosen by the caller narrow the recipe's own.
            if recipe.classes and dataset.subset:
                own = resolve_classes(recipe.classes, list(dataset.manifest.class_counts))
                resolve_classes(dataset.subset, own)
            else:
                dataset = dataset.only(recipe.classes)
        except UsageError:
            raise DoesNotFit(
                f"It is for the classes {some(recipe.classes)}, which don't fit {dataset}."
            ) from None
        features = resolve_features(dataset, recipe.features, recipe.feature_params)
        maker = find_model(dataset.workspace, recipe.model)
        limit = recipe.max_training_rows or maker.most_rows
        if limit and (rows := len(dataset) * (1 + recipe.augment) + recipe.remix) > limit:
            raise DoesNotFit(
                f"It would train on up to {rows:,} rows, and its model is too slow past "
                f"{limit:,}. Use a linear recipe such as mfcc-logistic, or raise "
                "max_training_rows in the recipe."
            )
        return cls(name, recipe, dataset, features, maker)

    @property
    def folds_run_on(self) -> Literal["threads", "processes"]:
        return "threads" if self.maker.suits_threads else "processes"

    def prepare(self, recompute: bool = False) -> tuple[Trainer, FeatureTable]:
        """Get the features, and make the model."""
        # Making the model imports scikit-learn, which takes a second that the workers can use.
        model = cache(self._make_model)
        table = feature_table(self.dataset, self.features, recompute, meanwhile=model)
        log.info("%s: %s.", self.name, table.provenance())
        for unknown in sorted(set(self.recipe.columns) - set(table.columns)):
            raise UsageError(
                unknown_name(f"column of {table.features.name}", unknown, table.columns)
            )
        columns = sorted(set(map(table.columns.index, self.recipe.columns)))
        trainer = Trainer(
            self._with_resolved_prior(),
            model(),
            table.values,
            self.dataset.labels,
            self.dataset.group_numbers[:, 0],
            tuple(columns or range(len(table.columns))),
            (*self._variants(recompute), *self._remixes(recompute)),
        )
        return trainer, table

    def _make_model(self) -> Any:
        model = self.maker.make(self.recipe.params)
        check_parameters(self.recipe.model, self.recipe.grid, model.get_params())
        if self.recipe.task == "pairs":
            from instbench.tasks.estimators.pairs import as_pair_model

            return as_pair_model(model)
        return model

    def _with_resolved_prior(self) -> Recipe:
        """A prior's labels as the dataset spells them."""
        if not isinstance(prior := self.recipe.prior, dict):
            return self.recipe
        classes = list(self.dataset.manifest.class_counts)
        shares = {resolve_classes([name], classes)[0]: share for name, share in prior.items()}
        if sum(shares.get(name, 0) > 0 for name in self.dataset.classes) < 2:
            raise InstbenchError("The prior must give a share above 0 to at least two classes.")
        return msgspec.structs.replace(self.recipe, prior=shares)

    def variant_features(self) -> list[FeatureSet]:
        if not self.recipe.augment:
            return []
        from instbench.features.variations import augmentation

        return [self.features.varied(augmentation(n)) for n in range(self.recipe.augment)]

    def _variants(self, recompute: bool) -> list[Extras]:
        rows = np.arange(len(self.dataset))[:, np.newaxis]
        tables = [feature_table(self.dataset, each, recompute) for each in self.variant_features()]
        return [Extras(table.values, self.dataset.labels, rows) for table in tables]

    def remix_clips(self) -> list[Clip]:
        """One pool serves every fold, which takes the mixtures of its own training clips."""
        if not self.recipe.remix:
            return []
        from instbench.data.mixing import draw_mixtures

        singles = [clip for clip in self.dataset.clips if not clip.label2]
        if not (mixtures := draw_mixtures(singles, self.recipe.remix, "remix")):
            raise DoesNotFit(f"It mixes single clips, and {self.dataset} has too few.")
        return mixtures

    def _remixes(self, recompute: bool) -> list[Extras]:
        if not (mixtures := self.remix_clips()):
            return []
        singles = {clip.sha256: row for row, clip in enumerate(self.dataset.clips)}
        return [
            Extras(
                feature_table(self.dataset, self.features, recompute, mixtures).values,
                np.array([mixture.labels for mixture in mixtures], dtype=object),
                np.array([[singles[p.sha256] for p in mixture.parents] for mixture in mixtures]),
            )
        ]

    def inner_folds(self, rows: Ints, by_group: bool) -> list[Fold]:
        """Folds within `rows` for a search, as positions in `rows`. Copies stay together."""
        if not self.recipe.searches:
            return []
        clips = [self.dataset.clips[row] for row in rows]
        keys = group_keys(clips) if by_group else [clip.recording for clip in clips]
        numbers = np.array(fresh_folds(clips, keys, self.recipe.inner_folds))
        folds: list[Fold] = [
            (np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold))
            for fold in np.unique(numbers)
            if len(set(self.dataset.labels[rows[numbers != fold]])) > 1
        ]
        if not folds:
            raise DoesNotFit(f"{self.dataset} is too small for {self.name}'s inner folds.")
        return folds
