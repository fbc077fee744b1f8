"""A recipe's search without nesting, as Guignard and Kehoe ran theirs."""

from dataclasses import dataclass
from typing import Any

import msgspec

from instbench.arrays import Fold
from instbench.data.dataset import split_named
from instbench.errors import UsageError
from instbench.evaluation import layer_search
from instbench.evaluation.checkpoints import Checkpoints
from instbench.evaluation.costs import wait_to_tune
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.training import Choice, Trainer
from instbench.features.store import Tables
from instbench.progress import expecting, work_starts


@dataclass(frozen=True)
class Tuning:
    """What a search chose on a split's own test folds. The error is optimistic for that reason."""

    params: dict[str, Any]
    features: tuple[str, ...]
    error: float
    # Each feature added or removed, and the error after that.
    steps: tuple[tuple[str, float], ...]
    # The recipe with the choice in the place of the search.
    recipe: Recipe
    # The recipe's name, the dataset and the split, in words.
    subject: str
    direction: str | None
    caveats: list[str]


def _saved_or_searched(plan: Plan, trainer: Trainer, folds: list[Fold], again: bool) -> Choice:
    checkpoints = Checkpoints(plan.dataset.workspace, trainer)
    key = checkpoints.key("tune", *(rows for fold in folds for rows in fold))
    saved = {} if again or checkpoints.need_checking else checkpoints.load([key], Choice)
    if not (choice := saved.get(key)):
        from instbench.evaluation.search import search

        work_starts()
        checkpoints.save(key, choice := search(trainer, folds))
    return choice


def tune(plan: Plan, split: str, recompute: bool = False) -> Tuning:
    if not plan.recipe.searches:
        raise UsageError(f"{plan.name} has nothing to tune. Give it a [grid], or a select key.")
    folds = plan.dataset.split(split)
    tables = Tables(recompute)
    with expecting(lambda: wait_to_tune(plan, folds, tables)):
        trainer, table = plan.prepare(tables)
        choice = _saved_or_searched(plan, trainer, folds, recompute)
    features = tuple(table.columns[column] for column in choice.columns)
    params = plan.recipe.params | choice.params
    model_params, feature_params = dict(params), plan.recipe.feature_params
    if trainer.layers:
        feature_params = layer_search.with_layer(plan.recipe, model_params.pop(layer_search.KEY))
    if not all(each.loader for each in plan.features.parts or [plan.features]):
        feature_params = _without_trust(feature_params)
    narrowed = choice.columns != trainer.setting(choice.params).columns
    recipe = msgspec.structs.replace(
        plan.recipe,
        description=f"What {plan.name} chose on the {split} split of {plan.dataset.manifest}",
        classes=plan.dataset.subset,
        columns=features if plan.recipe.columns or narrowed else (),
        feature_params=feature_params,
        params=model_params,
        grid={},
        select=None,
        tuned_on=tuple(sorted({*plan.recipe.tuned_on, plan.dataset.name})),
    )
    return Tuning(
        params,
        features,
        choice.error,
        tuple((table.columns[step.column], step.error) for step in choice.trace),
        recipe,
        f"{plan.name} on {plan.dataset}, {split}",
        plan.recipe.select,
        plan.dataset.caveats(split_named(split)),
    )


def _without_trust(params: dict[str, Any]) -> dict[str, Any]:
    """Saving an imported recipe must not make a stranger's consent the user's own."""
    return {
        key: _without_trust(value) if isinstance(value, dict) else value
        for key, value in params.items()
        if key != "trust_remote_code"
    }
