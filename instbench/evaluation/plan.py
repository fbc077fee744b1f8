"""Matching a recipe with a dataset, and gathering what its training needs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from instbench.arrays import Fold, Ints
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.labels import resolve_classes
from instbench.data.mixing import draw_mixtures
from instbench.data.splits import fresh_folds, group_keys
from instbench.errors import DoesNotFit, InstbenchError, UsageError, some, unknown_name
from instbench.evaluation import layer_search
from instbench.evaluation.protocol import targets_as
from instbench.evaluation.recipes import Recipe, load_recipe, read_recipe, recipe_files
from instbench.evaluation.results import decode_result, result_files
from instbench.evaluation.training import Extras, Trainer
from instbench.features.extractor import Extractor
from instbench.features.store import FeatureTable, Tables, resolve_features
from instbench.features.variations import augmentation
from instbench.models.fitted import FeatureDefinition
from instbench.models.registry import ModelMaker, check_parameters, find_model
from instbench.progress import log
from instbench.tasks import task_named
from instbench.tasks.base import positions_of

# How a recipe names a function or an estimator that was passed in Python.
GIVEN = "python:"


def find_recipe(dataset: Dataset, name: str) -> Recipe:
    """A recipe's file or, failing that, the recipe inside the dataset's results of that name."""
    workspace, stored = dataset.workspace, {}
    if name not in recipe_files(workspace):
        for _, path in result_files(workspace, dataset.manifest.header, f"{name}."):
            result = decode_result(path.read_bytes(), path)
            if result.recipe == name and result.definition:
                stored[result.definition.method] = result.definition
    if len(stored) > 1:
        raise InstbenchError(
            f"The results called {name} come from {len(stored)} different recipes. "
            f"`instbench rerun {name}` runs each of them."
        )
    return stored.popitem()[1] if stored else load_recipe(workspace, name)


@dataclass(frozen=True)
class Plan:
    """A recipe that is known to fit a dataset. Making one reads no audio and fits nothing."""

    name: str
    recipe: Recipe
    dataset: Dataset
    features: Extractor
    maker: ModelMaker

    @classmethod
    def named(cls, dataset: Dataset, name: str) -> "Plan":
        return cls.of(dataset, name, find_recipe(dataset, name))

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        name: str,
        recipe: Recipe,
        features: Extractor | None = None,
        maker: ModelMaker | None = None,
        given: bool = False,
    ) -> "Plan":
        """`features` and `maker` stand for what the recipe names, if that was passed in Python.

        `given` says that the recipe itself was, and so is the user's own.
        """
        if recipe.ensemble:
            raise DoesNotFit(
                f"{name} is an ensemble, and this needs one recipe, such as {recipe.ensemble[0]}."
            )
        for passed, wanted in ((features, recipe.features), (maker, recipe.model)):
            if not passed and wanted.startswith(GIVEN):
                raise DoesNotFit(f"{wanted} was passed in Python, so only that program can run it.")
        _check_task(recipe, dataset)
        dataset = narrowed(dataset, recipe)
        if not features:
            trusted = given or _has_own_features(dataset, name, recipe)
            params = layer_search.feature_params(recipe)
            features = resolve_features(dataset, recipe.features, params, trusted)
        maker = maker or find_model(dataset.workspace, recipe.model)
        _check_size(recipe, dataset, maker)
        return cls(name, recipe, dataset, features, maker)

    def prepare(
        self,
        tables: Tables | None = None,
        labels: dict[str, str] | None = None,
        for_new_audio: bool = False,
    ) -> tuple[Trainer, FeatureTable]:
        """Get all that training needs. `labels` renames classes, and may merge them."""
        dataset, tables = self.dataset, tables or Tables()
        table, *variants = self._checked_tables(tables, for_new_audio)
        log.info("%s: %s.", self.name, table.provenance())
        for unknown in sorted(set(self.recipe.columns) - set(table.columns)):
            raise UsageError(
                unknown_name(f"column of {table.features.name}", unknown, table.columns)
            )
        columns = sorted(set(map(table.columns.index, self.recipe.columns)))
        labels = labels or {name: name for name in dataset.classes}
        classes = tuple(sorted(set(labels.values())))
        targets = targets_as(dataset, labels, classes)
        own_rows = np.arange(len(dataset))[:, np.newaxis]
        extras = [Extras(each.flat, targets, own_rows) for each in variants]
        trainer = Trainer(
            self.name,
            self._with_resolved_prior(labels),
            self.maker,
            FeatureDefinition(self.features.name, self.features.params, self.features.fingerprint),
            dataset.task,
            classes,
            table.flat,
            targets,
            dataset.group_numbers[:, 0],
            tuple(columns or range(len(table.columns))),
            (*extras, *self._remixes(tables, labels, classes)),
            layer_search.columns_by_layer(self.recipe, table.columns),
            table.values.shape[1:],
            dataset.workspace.cache,
        )
        return trainer, table

    def _checked_tables(self, tables: Tables, for_new_audio: bool) -> list[FeatureTable]:
        """The features and their variants, once the model's parameters are known to exist."""
        with ThreadPoolExecutor(1) as pool:
            # Making a model imports scikit-learn, a second in which features can be computed.
            checked = pool.submit(self._check_model)
            sets = self.feature_sets()
            everything = [*sets, *(features for _, features in tables.wishes)]
            is_ours = all(part.is_built_in for each in everything for part in each.stored_sets)
            if not (self.maker.kind and is_ours):
                checked.result()  # A plugin's imports must not race with that.
            found = tables.get(self.dataset, sets, for_new_audio=for_new_audio)
        checked.result()
        return found

    def _check_model(self) -> None:
        model = self.maker.make(self.recipe.params)
        layer = {layer_search.KEY: None} if layer_search.searched_layers(self.recipe) else {}
        check_parameters(self.recipe.model, self.recipe.grid, model.get_params() | layer)

    def _with_resolved_prior(self, labels: dict[str, str]) -> Recipe:
        """A prior's labels as the model's classes are spelt."""
        if not isinstance(prior := self.recipe.prior, dict):
            return self.recipe
        shares: dict[str, float] = {}
        for name, share in prior.items():
            [own] = resolve_classes([name], list(self.dataset.manifest.class_counts))
            if own in labels:
                shares[labels[own]] = shares.get(labels[own], 0) + share
        if sum(share > 0 for share in shares.values()) < 2:
            raise InstbenchError("The prior must give a share above 0 to at least two classes.")
        return msgspec.structs.replace(self.recipe, prior=shares)

    def feature_sets(self) -> list[Extractor]:
        return [self.features, *self.variant_features()]

    def variant_features(self) -> list[Extractor]:
        return [self.features.varied(augmentation(n)) for n in range(self.recipe.augment)]

    def remix_clips(self) -> list[Clip]:
        """One pool serves every fold, which takes the mixtures of its own training clips."""
        if not self.recipe.remix:
            return []
        singles = [clip for clip in self.dataset.clips if len(clip.labels) == 1]
        if not (mixtures := draw_mixtures(singles, self.recipe.remix, "remix")):
            raise DoesNotFit(f"It mixes single clips, and {self.dataset} has too few.")
        return mixtures

    def _remixes(
        self, tables: Tables, labels: dict[str, str], classes: tuple[str, ...]
    ) -> list[Extras]:
        if not (mixtures := self.remix_clips()):
            return []
        rows = {clip.id: row for row, clip in enumerate(self.dataset.clips)}
        places = positions_of(classes)
        positions = {own: places[name] for own, name in labels.items()}
        return [
            Extras(
                tables.get(self.dataset, [self.features], mixtures)[0].flat,
                self.dataset.task.targets(mixtures, positions, len(classes)),
                np.array([[rows[part.id] for part in clip.source.parts] for clip in mixtures]),
            )
        ]

    def inner_folds(self, rows: Ints, by_group: bool) -> list[Fold]:
        """Folds within `rows` for a search. No recording is on both sides of one."""
        if not self.recipe.searches:
            return []
        dataset, task = self.dataset, self.dataset.task
        clips = [dataset.clips[row] for row in rows]
        keys = group_keys(clips) if by_group else [clip.recording for clip in clips]
        numbers = np.array(fresh_folds(clips, keys, task, self.recipe.inner_folds))
        units = dataset.group_numbers if by_group else dataset.recording_numbers
        folds: list[Fold] = []
        for fold in np.unique(numbers):
            train, test = rows[numbers != fold], rows[numbers == fold]
            test = test[task.testable(dataset.targets[test], np.ones(len(dataset.classes), bool))]
            train = train[~np.isin(units[train], units[test]).any(axis=1)]
            taught = task.classes_in(dataset.targets[train], len(dataset.classes))
            if len(test) and taught.sum() >= task.fewest_classes:
                folds.append((train, test))
        if not folds:
            raise DoesNotFit(f"{dataset} is too small for {self.name}'s inner folds.")
        return folds


def _has_own_features(dataset: Dataset, name: str, recipe: Recipe) -> bool:
    """Whether a file of the user's asks for them. A stored result's recipe may be a stranger's."""
    files = recipe_files(dataset.workspace)
    # `--prior` runs a recipe under its name with a suffix.
    if path := files.get(name) or files.get(name.rpartition("+")[0]):
        with suppress(InstbenchError):
            own = read_recipe(path)
            return (own.features, own.feature_params) == (recipe.features, recipe.feature_params)
    return False


def _check_task(recipe: Recipe, dataset: Dataset) -> None:
    own = task_named(recipe.task)
    if (recipe.prior or recipe.remix) and not own.takes_prior:
        raise UsageError(f"A recipe for {own.description} takes no prior and no remix.")
    if recipe.task not in dataset.task.recipe_tasks:
        raise DoesNotFit(
            f"It is for {own.description}, and {dataset} has {dataset.task.description}."
        )


def narrowed(dataset: Dataset, recipe: Recipe) -> Dataset:
    """Classes chosen by the caller narrow the recipe's own."""
    try:
        if not (recipe.classes and dataset.subset):
            return dataset.only(recipe.classes)
        own = resolve_classes(recipe.classes, list(dataset.manifest.class_counts))
        resolve_classes(dataset.subset, own)
    except UsageError:
        raise DoesNotFit(
            f"It is for the classes {some(recipe.classes)}, which don't fit {dataset}."
        ) from None
    return dataset


def _check_size(recipe: Recipe, dataset: Dataset, maker: ModelMaker) -> None:
    advice = "Use a linear recipe such as mfcc-logistic"
    limit = recipe.max_training_rows or maker.most_rows
    if limit and (rows := len(dataset) * (1 + recipe.augment) + recipe.remix) > limit:
        raise DoesNotFit(
            f"It would train on up to {rows:,} rows, and its model is too slow past {limit:,}. "
            f"{advice}, or raise max_training_rows in the recipe."
        )
    if maker.most_classes and len(dataset.classes) > maker.most_classes:
        raise DoesNotFit(
            f"Its model is too slow past {maker.most_classes} classes, and {dataset} has "
            f"{len(dataset.classes):,}. {advice}."
        )
