"""CNSlab's side experiments, on the holdout split. None of them records a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from instbench.arrays import Floats, Ints
from instbench.data.dataset import Dataset
from instbench.errors import DoesNotFit, UsageError
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import PRIOR_KINDS
from instbench.evaluation.training import Setting, Trainer
from instbench.models.pair_forest import PairForest
from instbench.parallel import parallel_map
from instbench.tasks import pairs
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


def entry_score(dataset: Dataset, guesses: Ints) -> float:
    """All that a contestant learns from an entry: one number for a pair on each test clip."""
    truth = dataset.targets[dataset.tested_rows("holdout")]
    return 1 - float(dataset.task.losses(truth, guesses).mean())


def check_forest(dataset: Dataset, most_trees: int = 1000) -> ForestChecks:
    """The first two checks grow forests of `most_trees`; the third uses the recipe's own."""
    _require_pairs(dataset)
    [(train, test)] = dataset.split("holdout")
    trainer, _ = Plan.named(dataset, _FOREST_RECIPE).prepare()
    if not isinstance(trainer.new_estimator({}), PairForest):
        raise UsageError(f"These checks need {_FOREST_RECIPE} to have the model pair-forest.")
    large = Setting({"trees": most_trees}, trainer.columns)
    singles = train[~is_mixture(dataset.targets[train])]
    jobs = [(trainer, train, None), (trainer, train, large)]
    if len(np.unique(dataset.targets[singles])) > 1:
        jobs.append((replace(trainer, extras=()), singles, large))
    unlabelled = trainer.values[test]
    usual, grown, *singles_only = parallel_map(
        lambda job: job[0].fit(job[1], job[2], unlabelled), jobs
    )
    sizes = [*(size for size in _TREE_COUNTS if size < most_trees), most_trees]
    alone = [
        _out_of_bag(each.estimator, trainer.values[singles], 0, sizes) for each in singles_only
    ]
    values, labels, *_ = trainer.training_rows(train)
    guesses = usual.answers(unlabelled).guesses
    score, twice = entry_score(dataset, guesses), entry_score(dataset, guesses[:, [0, 0]])
    return ForestChecks(
        singles_only_error=alone[0][-1].error if alone else None,
        out_of_bag=_out_of_bag(grown.estimator, values, is_mixture(labels), sizes),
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
    return {name: entry_score(dataset, np.full(shape, n)) for n, name in enumerate(dataset.classes)}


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
        model = replace(trainer, recipe=recipe).fit(train, None, trainer.values[test])
        score, prior = (
            entry_score(dataset, model.answers(trainer.values[test])[0]),
            model.estimator[-1].prior,
        )
        return PriorTrial(name, kind, prior, _distance(probed, prior), score)

    trials: list[PriorTrial] = []
    for plan in plans:
        trainer, _ = plan.prepare()
        jobs = [(plan.name, trainer, kind) for kind in (*PRIOR_KINDS, "probed")]
        trials += parallel_map(attempt, jobs, trainer.runs_on)
    return Probing(probed, trials)


def _distance(probed: Mapping[str, float], prior: Mapping[str, float]) -> float:
    return sum(abs(share - prior.get(name, 0)) for name, share in probed.items()) / 2


def _require_pairs(dataset: Dataset) -> None:
    if dataset.task is not pairs.TASK:
        raise DoesNotFit(
            f"This experiment is for two instruments a clip, unlike {dataset}. Make pairs "
            f"with `instbench mix -d {dataset.name} --name {dataset.name}-pairs`, and give that "
            "name to --dataset."
        )
