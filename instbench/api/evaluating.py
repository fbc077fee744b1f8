"""Making results: running recipes, and scoring other systems' predictions."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, Names, listed, open_dataset
from instbench.api.results import Evaluation, Evaluations, evaluation
from instbench.data.dataset import Dataset
from instbench.data.ingest.mappings import read_aliases
from instbench.data.labels import case_key, case_twins, label_key
from instbench.errors import DoesNotFit, InstbenchError, UsageError
from instbench.evaluation import rerun as rerunning
from instbench.evaluation import runner, tuning
from instbench.evaluation.ensembles import AnyPlan, plan_for, sole
from instbench.evaluation.given import Features, given_plan
from instbench.evaluation.leaderboard import results_of
from instbench.evaluation.plan import find_recipe
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.recipes import (
    PRIOR_KINDS,
    check_new_name,
    recipe_files,
    save_recipe,
    with_prior,
)
from instbench.evaluation.submissions import submit
from instbench.progress import log
from instbench.report.results import rerun_text as rerun_text
from instbench.report.results import tuning_text as tuning_text
from instbench.workspace import DEFAULT_DATASET


def run(
    recipe: Any,
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    features: Features | None = None,
    name: str | None = None,
    prior: str | None = None,
    test_on: AnyDataset | None = None,
    aliases: AnyPath | dict[str, str] | None = None,
    recompute: bool = False,
    on_result: Callable[[Evaluation], object] = lambda result: None,
) -> Evaluations:
    """Evaluate a recipe and record its results, one per split.

    `recipe` is a name, a dict of a recipe's keys, or a scikit-learn estimator with `features`: a
    name or a function. With `test_on`, all of `dataset` trains, and that dataset is scored.
    """
    plan = plan_of(open_dataset(dataset), recipe, features, name, prior)
    results = Evaluations()
    for scored in runner.run(plan, _protocols(plan, listed(splits), test_on, aliases), recompute):
        results.append(evaluation(scored))
        on_result(results[-1])
    return results


def plan_of(
    dataset: Dataset,
    recipe: Any,
    features: Features | None = None,
    name: str | None = None,
    prior: str | None = None,
) -> AnyPlan:
    if not isinstance(recipe, str):
        if prior:
            raise UsageError("Give the prior as a key of the recipe.")
        if name:
            check_new_name(dataset.workspace, name)
        return given_plan(dataset, recipe, features, name)
    if features is not None or name:
        raise UsageError(
            f"The recipe {recipe} has its own name and features. To choose them, pass an "
            'estimator, or a dict such as {"model": "svm"}.'
        )
    found = find_recipe(dataset, recipe)
    if prior:
        found = with_prior(found, prior, Path())
        recipe += f"+{prior if prior in PRIOR_KINDS else 'given'}"
    return plan_for(dataset, recipe, found)


def check_recipe_names(names: Names, dataset: AnyDataset) -> None:
    """So that a mistyped name stops a long command at once. A broken recipe doesn't."""
    opened = open_dataset(dataset)
    for name in sorted(set(listed(names)) - recipe_files(opened.workspace).keys()):
        find_recipe(opened, name)


def _protocols(
    plan: AnyPlan, splits: list[str], test_on: AnyDataset | None, aliases: Any
) -> list[Protocol]:
    if test_on is None:
        if aliases:
            raise UsageError("Aliases match the classes of two datasets, so they need --test-on.")
        return runner.usable_protocols(plan.dataset, splits)
    if splits:
        raise UsageError("With --test-on, all of one dataset trains, so there is no --split.")
    from instbench.evaluation.transfer import transfer

    test = open_dataset(test_on)
    if aliases and not isinstance(aliases, dict):
        has_twins = case_twins(plan.dataset.classes) or case_twins(test.classes)
        aliases = read_aliases(Path(aliases), case_key if has_twins else label_key)
    return [transfer(plan.dataset, test, aliases or {})]


class Batch(Evaluations):
    """The results of several recipes. `failures` has the error of each one that failed."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: dict[str, InstbenchError] = {}

    def attempt(self, name: str, results: Callable[[], Any]) -> None:
        """One recipe's failure doesn't stop the others."""
        try:
            self.extend(results())
        except InstbenchError as error:
            log.error("Error in %s: %s", name, error)
            self.failures[name] = error


def run_all(
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    slow: bool = False,
    recompute: bool = False,
) -> Batch:
    """Evaluate every recipe that fits the dataset; searches and slow ones only if `slow`."""
    opened = open_dataset(dataset)
    wanted = [protocol.split for protocol in runner.usable_protocols(opened, listed(splits))]
    skipped: dict[str, list[str]] = {}

    def results(name: str) -> Iterator[Evaluation]:
        try:
            if (recipe := find_recipe(opened, name)).slow and not slow:
                raise DoesNotFit("Recipes marked as slow run only with --slow.")
            plan = plan_for(opened, name, recipe)
            if plan.recipe.searches and not slow:
                raise DoesNotFit("Searches run only with --slow.")
            protocols = runner.usable_protocols(plan.dataset, wanted)
            yield from map(evaluation, runner.run(plan, protocols, recompute))
        except DoesNotFit as reason:
            skipped.setdefault(str(reason), []).append(name)

    batch = Batch()
    for name in recipe_files(opened.workspace):
        batch.attempt(name, lambda: results(name))  # noqa: B023
    for reason, names in skipped.items():
        log.info("Skipped %s. %s", ", ".join(names), reason)
    if not batch:
        raise InstbenchError(f"No recipe could run on {opened}.")
    return batch


def tune(
    recipe: Any,
    dataset: AnyDataset = DEFAULT_DATASET,
    split: str = "cv",
    *,
    save: str | None = None,
    recompute: bool = False,
) -> tuning.Tuning:
    """Run a recipe's search without nesting, so its error is optimistic. `save` names a recipe."""
    plan = sole(plan_of(open_dataset(dataset), recipe))
    if save:
        check_new_name(plan.dataset.workspace, save)
    found = tuning.tune(plan, split, recompute)
    if save:
        log.info("Saved %s.", save_recipe(plan.dataset.workspace, save, found.recipe))
    return found


def score(
    file: Any, name: str, dataset: AnyDataset = DEFAULT_DATASET, split: str | None = None
) -> Evaluation:
    """Score and record another system's predictions, or its scores: a file or a DataFrame."""
    return evaluation(submit(open_dataset(dataset), file, name, split))


def rerun(
    recipe: str,
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    recompute: bool = False,
) -> list[rerunning.Rerun]:
    """Refit the recipe inside each stored result of that name. Each says if it `reproduces`."""
    return rerunning.rerun(results_of(open_dataset(dataset), recipe, listed(splits)), recompute)
