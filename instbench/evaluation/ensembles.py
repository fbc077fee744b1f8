"""Ensembles: each member is fitted as it would be alone, and their scores are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.data.dataset import Dataset
from instbench.errors import DoesNotFit, InstbenchError
from instbench.evaluation.plan import Plan, narrowed
from instbench.evaluation.recipes import Recipe
from instbench.features.store import Wish


@dataclass(frozen=True)
class Ensemble:
    """An ensemble whose members are known to fit a dataset. Nested ones are flattened."""

    name: str
    recipe: Recipe
    dataset: Dataset
    plans: tuple[Plan, ...]

    def decide(self, scores: Sequence[Floats]) -> tuple[Ints, Floats]:
        """The guesses and the mean scores, from each member's scores."""
        mean = mean_scores(scores, shares_of(self))
        return self.dataset.task.decide(mean), mean


AnyPlan = Plan | Ensemble


def plan_for(dataset: Dataset, name: str, recipe: Recipe) -> AnyPlan:
    if not recipe.ensemble:
        return Plan.of(dataset, name, recipe)
    dataset, plans = narrowed(dataset, recipe), []
    for member, own, _ in recipe.leaves(name):
        try:
            plans.append(Plan.of(dataset, member, own))
        except InstbenchError as error:
            kind = DoesNotFit if isinstance(error, DoesNotFit) else InstbenchError
            raise kind(f"The member {member} can't run. {error}") from None
        if plans[-1].dataset.classes != plans[0].dataset.classes:
            raise DoesNotFit(
                f"The members {plans[0].name} and {member} are for different classes. Give the "
                "ensemble a `classes` key with those that they share."
            )
    return Ensemble(name, recipe, plans[0].dataset, tuple(plans))


def plans_in(plan: AnyPlan) -> tuple[Plan, ...]:
    return plan.plans if isinstance(plan, Ensemble) else (plan,)


def wishes_of(plan: AnyPlan) -> list[Wish]:
    """The tables that its training asks for."""
    return [(each.dataset, features) for each in plans_in(plan) for features in each.feature_sets()]


def sole(plan: AnyPlan) -> Plan:
    """For what only a single recipe can do. `Plan.of` explains that of an ensemble."""
    return plan if isinstance(plan, Plan) else Plan.of(plan.dataset, plan.name, plan.recipe)


def shares_of(plan: AnyPlan) -> tuple[float, ...]:
    return tuple(share for _, _, share in plan.recipe.leaves(plan.name))


def mean_scores(scores: Sequence[Floats], shares: Sequence[float]) -> Floats:
    # Rounding must not take a mean of probabilities past 1.
    return np.average(scores, axis=0, weights=shares).clip(max=np.max(scores))
