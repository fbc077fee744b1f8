"""Commands that compute features, fit models and record results."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JobsOption,
    JsonOption,
    RecomputeOption,
    SchedulerOption,
    SplitName,
    SplitsOption,
    answer,
    app,
    command_group,
    open_dataset,
    say,
    split_names,
    warn,
)
from instbench.errors import DoesNotFit, InstbenchError, UsageError, count, some, unknown_name
from instbench.parallel import workers
from instbench.workspace import DEFAULT_DATASET

if TYPE_CHECKING:
    from instbench.evaluation.metrics import Scored

run = command_group("Evaluate recipes and record their results.")
app.add_typer(run, name="run")


@run.command("recipe")
def run_recipes(
    names: Annotated[list[str], Argument(metavar="NAME...")],
    dataset: DatasetOption = DEFAULT_DATASET,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    prior: Annotated[
        str | None, Option(help="For pairs: uniform, training, estimated, or a file of shares.")
    ] = None,
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Evaluate the named recipes: on cv, and on grouped where it exists; pairs on holdout."""
    from instbench.evaluation import runner
    from instbench.evaluation.plan import Plan
    from instbench.evaluation.recipes import PRIOR_KINDS, load_recipe, recipe_files, with_prior
    from instbench.report.results import brief

    opened = open_dataset(dataset, classes)
    known = recipe_files(opened.workspace)
    for unknown in (name for name in names if name not in known):
        raise UsageError(unknown_name("recipe", unknown, known))

    def evaluate(name: str) -> Iterator["Scored"]:
        recipe = load_recipe(opened.workspace, name)
        if prior:
            recipe = with_prior(recipe, prior, Path())
            name += f"+{prior if prior in PRIOR_KINDS else 'given'}"
        for scored in runner.run(Plan.of(opened, name, recipe), split_names(splits), recompute):
            if not as_json:
                say(brief(scored) + "\n")
            yield scored

    with workers(jobs, scheduler):
        results, failures = _run_each(list(dict.fromkeys(names)), evaluate)
    if as_json and results:
        answer(True, [scored.summary() for scored in results], str)
    _exit_if_any(failures)


@run.command("all")
def run_all(
    dataset: DatasetOption = DEFAULT_DATASET,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    slow: Annotated[bool, Option("--slow", help="Include grid and feature searches.")] = False,
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Evaluate every recipe that fits the dataset, and print the leaderboard."""
    from instbench.evaluation import runner
    from instbench.evaluation.leaderboard import boards
    from instbench.evaluation.plan import Plan
    from instbench.evaluation.recipes import load_recipe, recipe_files
    from instbench.report.leaderboard import as_text

    opened = open_dataset(dataset, classes)
    wanted = runner.usable_splits(opened, split_names(splits))
    skipped: dict[str, list[str]] = {}

    def evaluate(name: str) -> Iterator["Scored"]:
        recipe = load_recipe(opened.workspace, name)
        try:
            plan = Plan.of(opened, name, recipe)
            if recipe.searches and not slow:
                raise DoesNotFit("Searches run only with --slow.")
            yield from runner.run(plan, wanted, recompute)
        except DoesNotFit as reason:
            skipped.setdefault(str(reason), []).append(name)

    with workers(jobs, scheduler):
        results, failures = _run_each(list(recipe_files(opened.workspace)), evaluate)
    for reason, names in skipped.items():
        warn(f"Skipped {', '.join(names)}. {reason}")
    if not results:
        raise InstbenchError(f"No recipe could run on {opened}.")
    answer(as_json, [scored.summary() for scored in results], lambda: as_text(boards(opened)))
    _exit_if_any(failures)


def _run_each(
    names: Sequence[str], evaluate: Callable[[str], Iterator["Scored"]]
) -> tuple[list["Scored"], list[InstbenchError]]:
    """One recipe's failure doesn't stop the others."""
    results: list[Scored] = []
    failures = []
    for name in names:
        try:
            results.extend(evaluate(name))
        except InstbenchError as error:
            warn(f"Error in {name}: {error}")
            failures.append(error)
    return results, failures


def _exit_if_any(failures: Sequence[InstbenchError]) -> None:
    if failures:
        raise typer.Exit(min(failure.exit_status for failure in failures))


@app.command()
def tune(
    recipe: str,
    dataset: DatasetOption = DEFAULT_DATASET,
    split: SplitName = SplitName.cv,
    classes: ClassesOption = "",
    save: Annotated[str | None, Option(metavar="NAME", help="Save the choice as a recipe.")] = None,
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a recipe's search on one split, without nesting, and print what it chose."""
    from instbench.evaluation import runner
    from instbench.evaluation.plan import Plan
    from instbench.evaluation.recipes import check_new_name, save_recipe
    from instbench.report.results import settings

    plan = Plan.named(open_dataset(dataset, classes), recipe)
    if save:
        check_new_name(plan.dataset.workspace, save)
    with workers(jobs, scheduler):
        tuning = runner.tune(plan, split_names([split])[0], recompute)
    if save:
        warn(f"Saved {save_recipe(plan.dataset.workspace, save, tuning.recipe)}.")
    verb = "added" if plan.recipe.select == "forward" else "removed"
    caveats = plan.dataset.caveats(split_names([split])[0])
    lines = [
        f"{recipe} on {plan.dataset}, {split}: {tuning.error:.1%} error.",
        "This is optimistic, as the search saw these test clips. For the nested error: "
        f"instbench run recipe {recipe}",
        *caveats,
        f"Parameters: {settings(tuning.params)}",
        *(f"  {verb} {name}: {error:.1%}" for name, error in tuning.steps),
        f"{count(len(tuning.features), 'feature')}: {some(tuning.features, 50)}",
    ]
    document = vars(tuning) | {"optimistic": True, "caveats": caveats}
    answer(as_json, document, lambda: "\n".join(lines))


@app.command()
def score(
    file: Annotated[Path, Argument(help="A table with the columns path and prediction.")],
    name: Annotated[str, Option(help="The result's name on the leaderboard.")],
    split: Annotated[SplitName | None, Option(help="Default: cv, or holdout for pairs.")] = None,
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    as_json: JsonOption = False,
) -> None:
    """Score and record predictions made by another system."""
    from instbench.evaluation.submissions import submit
    from instbench.report.results import brief

    scored = submit(open_dataset(dataset, classes), file, name, split)
    answer(as_json, [scored.summary()], lambda: brief(scored))


@app.command()
def rerun(
    recipe: str,
    dataset: DatasetOption = DEFAULT_DATASET,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Refit the stored results of a recipe, and say whether they reproduce."""
    from instbench.evaluation import rerun
    from instbench.evaluation.leaderboard import results_of
    from instbench.report.results import rerun_text

    stored = results_of(open_dataset(dataset, classes), recipe, split_names(splits))
    with workers(jobs):
        reruns = rerun.rerun(stored, recompute)
    answer(as_json, reruns, lambda: "\n\n".join(map(rerun_text, reruns)))
    if not all(each.reproduces for each in reruns):
        raise typer.Exit(1)


@app.command()
def features(
    name: str,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")],
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a feature table: path, then one named column per value."""
    from instbench.exchange.spreadsheets import write_features
    from instbench.features.store import feature_table, resolve_features

    opened = open_dataset(dataset, classes)
    with workers(jobs, scheduler):
        table = feature_table(opened, resolve_features(opened, name, {}), recompute)
    warn(f"{table.provenance()}.")
    write_features(opened, table, output)
    document = {
        "file": output,
        "clips": len(opened),
        "columns": table.columns,
        "origins": table.origins,
    }
    answer(as_json, document, lambda: str(output))


@app.command()
def predict(
    paths: Annotated[list[str], Argument(metavar="FILE_OR_DIR...")],
    recipe: Annotated[str | None, Option(help="Default: best, or pairs-remix for pairs.")] = None,
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name the instrument in new audio."""
    from instbench import api
    from instbench.report.results import prediction_table

    with workers(jobs):
        found = api.predict(paths, recipe, open_dataset(dataset, classes))
    answer(as_json, found.answers, lambda: prediction_table(found.answers).text())
    if found.failures:
        lines = "".join(f"\n  {path}: {cause}" for path, cause in found.failures.items())
        raise InstbenchError(f"No answer for {count(len(found.failures), 'path')}:{lines}")
