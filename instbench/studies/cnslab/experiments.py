"""CNSlab's side experiments, on the holdout split. None of them records a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from sklearn.base import clone

from instbench.arrays import Array, Floats
from instbench.data.dataset import Dataset
from instbench.errors import DoesNotFit, UsageError
from instbench.evaluation.metrics import Scored
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import PRIOR_KINDS
from instbench.evaluation.results import Prediction, Result
from instbench.evaluation.runner import model_failures
from instbench.evaluation.training import Trainer
from instbench.models.pair_forest import PairForest
from instbench.parallel import parallel_map
from instbench.tasks.estimators.pairs import is_mixture

_FOREST_RECIPE = "pairs-forest"
_TREE_COUNTS = (10, 30, 50, 100, 200, 300, 500, 700, 1000)


@dataclass(frozen=True)
class OutOfBag:
    """An error is None if there is no row to measure it on."""

    trees: int
    error: float | None
    singles_error: float | None


@dataclass(frozen=True)
class ForestChecks:
    # The out-of-bag error of a forest that saw no mixture; None without singles of two classes.
    singles_only_error: float | None
    out_of_bag: list[OutOfBag]
    score: float
    first_guess_twice_score: float
    first_guess_hits: float
    second_guess_hits: float


@dataclass(frozen=True)
class PriorTrial:
    recipe: str
    prior: str
    shares: dict[str, float]
    # Half the sum of the differences from the probed shares: 0 if equal, 1 if disjoint.
    distance: float
    score: float


@dataclass(frozen=True)
class Probing:
    # The score of the entry that names only this class, which is also its share of the labels.
    one_class_scores: dict[str, float]
    trials: list[PriorTrial]


def entry_score(dataset: Dataset, pairs: Array) -> float:
    """All that a contestant learns from an entry: one number for a pair on each test clip."""
    predictions: list[Prediction] = [None] * len(dataset)
    for row, (first, second) in zip(dataset.tested_rows("holdout"), pairs, strict=True):
        predictions[row] = (first, second)
    result = Result(
        recipe="entry",
        dataset=dataset.name,
        version=dataset.version,
        digest=dataset.digest,
        split="holdout",
        classes=dataset.subset,
        predictions=tuple(predictions),
    )
    return 1 - Scored.of(dataset, result).error


def check_forest(dataset: Dataset, most_trees: int = 1000) -> ForestChecks:
    """The first two checks grow forests of `most_trees`; the third uses the recipe's own."""
    _require_pairs(dataset)
    [(train, test)] = dataset.split("holdout")
    trainer, _ = Plan.named(dataset, _FOREST_RECIPE).prepare()
    if not isinstance(trainer.model, PairForest):
        raise UsageError(f"These checks need {_FOREST_RECIPE} to have the model pair-forest.")
    large = replace(trainer, model=clone(trainer.model).set_params(trees=most_trees))
    singles = train[~is_mixture(dataset.labels[train])]
    jobs = [(trainer, train), (large, train)]
    if len(np.unique(dataset.labels[singles])) > 1:
        jobs.append((replace(large, extras=()), singles))
    unlabelled = trainer.values[test].astype(float)
    with model_failures(_FOREST_RECIPE):
        usual, grown, *singles_only = parallel_map(
            lambda job: job[0].fit(job[1], None, unlabelled), jobs
        )
    sizes = [*(size for size in _TREE_COUNTS if size < most_trees), most_trees]
    alone = [_out_of_bag(each, trainer.values[singles], 0, sizes) for each in singles_only]
    values, labels, _ = trainer.training_rows(train)
    guesses = usual.predict(unlabelled)
    score, twice = entry_score(dataset, guesses), entry_score(dataset, guesses[:, [0, 0]])
    return ForestChecks(
        singles_only_error=alone[0][-1].error if alone else None,
        out_of_bag=_out_of_bag(grown, values, is_mixture(labels), sizes),
        score=score,
        first_guess_twice_score=twice,
        # Each guess is worth half a point.
        first_guess_hits=2 * twice,
        second_guess_hits=2 * (score - twice),
    )


def _out_of_bag(pipeline: Any, values: Floats, mixed: Any, sizes: Sequence[int]) -> list[OutOfBag]:
    forest = pipeline[-1]
    losses = forest.out_of_bag_losses(pipeline[:-1].transform(values.astype(float)))
    singles = ~np.isin(forest.rows_, np.flatnonzero(mixed))
    return [OutOfBag(n, _mean(losses[n - 1]), _mean(losses[n - 1, singles])) for n in sizes]


def _mean(losses: Floats) -> float | None:
    return None if np.isnan(losses).all() else float(np.nanmean(losses))


def probe_shares(dataset: Dataset) -> dict[str, float]:
    """Naming only one class earns half a point from each mixture that has it: the class's share."""
    _require_pairs(dataset)
    shape = (len(dataset.tested_rows("holdout")), 2)
    return {name: entry_score(dataset, np.full(shape, name, object)) for name in dataset.classes}


def probe(dataset: Dataset, recipes: Sequence[str]) -> Probing:
    """Score each recipe with the honest priors, and with the one that the test labels gave away."""
    probed = probe_shares(dataset)
    [(train, test)] = dataset.split("holdout")
    plans = [Plan.named(dataset, name) for name in dict.fromkeys(recipes)]
    for plan in plans:
        if plan.dataset.classes != dataset.classes:
            raise DoesNotFit(f"{plan.name} is for only some of the classes. Choose another recipe.")

    def attempt(job: tuple[str, Trainer, str]) -> PriorTrial:
        name, trainer, kind = job
        recipe = msgspec.structs.replace(trainer.recipe, prior=probed if kind == "probed" else kind)
        unlabelled = trainer.values[test].astype(float)
        model = replace(trainer, recipe=recipe).fit(train, None, unlabelled)
        score = entry_score(dataset, model.predict(unlabelled))
        return PriorTrial(name, kind, model[-1].prior, _distance(probed, model[-1].prior), score)

    trials: list[PriorTrial] = []
    for plan in plans:
        trainer, _ = plan.prepare()
        with model_failures(plan.name):
            trials += parallel_map(
                attempt, [(plan.name, trainer, k) for k in (*PRIOR_KINDS, "probed")]
            )
    return Probing(probed, trials)


def _distance(probed: Mapping[str, float], prior: Mapping[str, float]) -> float:
    return sum(abs(share - prior.get(name, 0)) for name, share in probed.items()) / 2


def _require_pairs(dataset: Dataset) -> None:
    if not dataset.has_pairs:
        raise DoesNotFit(
            f"This experiment is for two instruments a clip, and {dataset} has one. Make pairs "
            f"with `instbench mix -d {dataset.name} --name {dataset.name}-pairs`, and give that "
            "name to --dataset."
        )
