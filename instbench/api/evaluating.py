"""Making results: running, tuning and refitting recipes."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, Names, listed, open_dataset
from instbench.api.results import Evaluation, Evaluations, evaluation
from instbench.data.dataset import Dataset
from instbench.data.ingest.mappings import read_aliases
from instbench.data.labels import case_key, case_twins, label_key
from instbench.data.storage.originals import protect
from instbench.errors import DoesNotFit, InstbenchError, UsageError
from instbench.evaluation import rerun as rerunning
from instbench.evaluation import tuning
from instbench.evaluation.ensembles import AnyPlan, plan_for, sole
from instbench.evaluation.given import Features, given_plan
from instbench.evaluation.leaderboard import results_of
from instbench.evaluation.plan import find_recipe
from instbench.evaluation.protocol import Protocol, usable_protocols
from instbench.evaluation.recipes import (
    PRIOR_KINDS,
    Recipe,
    check_new_name,
    recipe_files,
    save_recipe,
    with_prior,
)
from instbench.evaluation.schedule import Job, Schedule
from instbench.evaluation.scored import Scored
from instbench.progress import log
from instbench.report.results import rerun_text as rerun_text
from instbench.report.results import tuning_text as tuning_text
from instbench.workspace import DEFAULT_DATASET


class Batch(Evaluations):
    """The results of one or more recipes. `failures` has the error of each one that failed."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: dict[str, InstbenchError] = {}

    def fail(self, name: str, error: InstbenchError) -> None:
        log.error("Error in %s: %s", name, error)
        self.failures[name] = error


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
) -> Batch:
    """Evaluate a recipe and record its results, one per split. `on_result` gets each at once.

    `recipe` is a name, a dict of a recipe's keys, or a scikit-learn estimator with `features`: a
    name or a function. A list of names runs as in `run_all`. With `test_on`, all of `dataset`
    trains, and that dataset is scored.
    """
    opened, batch = open_dataset(dataset), Batch()
    protocols = partial(_protocols, splits=listed(splits), test_on=test_on, aliases=aliases)
    if not isinstance(recipe, list | tuple):
        plan = plan_of(opened, recipe, features, name, prior)
        job = Job(plan.name, plan.recipe, opened, lambda: plan, protocols)
        Schedule([job], recompute, partial(_record, batch, on_result), _raise).run()
        return batch
    if features is not None or name or not all(isinstance(each, str) for each in recipe):
        raise UsageError("A list holds names of recipes, which have their own features and names.")
    # So that a mistyped name stops a long command at once. A broken recipe doesn't.
    for unknown in sorted(set(recipe) - recipe_files(opened.workspace).keys()):
        find_recipe(opened, unknown)
    find = partial(_named, opened, prior=prior)
    _run_each(opened, list(recipe), find, protocols, recompute, batch, on_result, batch.fail)
    return batch


def _record(results: Evaluations, notify: Callable[[Evaluation], object], scored: Scored) -> None:
    results.append(evaluation(scored))
    notify(results[-1])


def _raise(_: Job, error: InstbenchError) -> None:
    raise error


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
    return plan_for(dataset, *_named(dataset, recipe, prior))


def _named(dataset: Dataset, name: str, prior: str | None) -> tuple[str, Recipe]:
    """The name for its results, and the recipe."""
    found = find_recipe(dataset, name)
    if not prior:
        return name, found
    return f"{name}+{prior if prior in PRIOR_KINDS else 'given'}", with_prior(found, prior, Path())


def _protocols(
    plan: AnyPlan, splits: list[str], test_on: AnyDataset | None, aliases: Any
) -> list[Protocol]:
    if test_on is None:
        if aliases:
            raise UsageError("Aliases match the classes of two datasets, so they need --test-on.")
        return usable_protocols(plan.dataset, splits)
    if splits:
        raise UsageError("With --test-on, all of one dataset trains, so there is no --split.")
    from instbench.evaluation.transfer import transfer

    test = open_dataset(test_on)
    if aliases and not isinstance(aliases, dict):
        has_twins = case_twins(plan.dataset.classes) or case_twins(test.classes)
        aliases = read_aliases(file := Path(aliases), case_key if has_twins else label_key)
        protect(test.workspace, [file])
    return [transfer(plan.dataset, test, aliases or {})]


def _run_each(
    dataset: Dataset,
    names: list[str],
    find: Callable[[str], tuple[str, Recipe]],
    protocols: Callable[[AnyPlan], list[Protocol]],
    recompute: bool,
    results: Evaluations,
    on_result: Callable[[Evaluation], object],
    on_failure: Callable[[str, InstbenchError], object],
) -> None:
    """One recipe's failure doesn't stop the others. `results` ends in the order of `names`."""
    typed: dict[Job, str] = {}
    for name in dict.fromkeys(names):
        try:
            found = find(name)
            typed[Job(*found, dataset, partial(plan_for, dataset, *found), protocols)] = name
        except InstbenchError as error:
            on_failure(name, error)
    record = partial(_record, results, on_result)
    Schedule(list(typed), recompute, record, lambda job, error: on_failure(typed[job], error)).run()
    order = [job.name for job in typed]
    results.sort(key=lambda each: order.index(each.result.recipe))


def run_all(
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    slow: bool = False,
    recompute: bool = False,
    on_result: Callable[[Evaluation], object] = lambda result: None,
) -> Batch:
    """Evaluate every recipe that fits the dataset; searches and slow ones only if `slow`.

    The cheap ones run first, and `on_result` gets each result at once.
    """
    opened = open_dataset(dataset)
    wanted = [protocol.split for protocol in usable_protocols(opened, listed(splits))]
    batch, skipped = Batch(), defaultdict(list)

    def find(name: str) -> tuple[str, Recipe]:
        if (recipe := find_recipe(opened, name)).slow and not slow:
            raise DoesNotFit("Recipes marked as slow run only with --slow.")
        if recipe.searches and not slow:
            raise DoesNotFit("Searches run only with --slow.")
        return name, recipe

    def protocols(plan: AnyPlan) -> list[Protocol]:
        return usable_protocols(plan.dataset, wanted)

    def skip_or_fail(name: str, error: InstbenchError) -> None:
        if isinstance(error, DoesNotFit):
            skipped[str(error)].append(name)
        else:
            batch.fail(name, error)

    everything = list(recipe_files(opened.workspace))
    _run_each(opened, everything, find, protocols, recompute, batch, on_result, skip_or_fail)
    for reason, names in skipped.items():
        log.info("Skipped %s. %s", ", ".join(sorted(names)), reason)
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


def rerun(
    recipe: str,
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    recompute: bool = False,
) -> list[rerunning.Rerun]:
    """Refit the recipe inside each stored result of that name. Each says if it `reproduces`."""
    return rerunning.rerun(results_of(open_dataset(dataset), recipe, listed(splits)), recompute)
