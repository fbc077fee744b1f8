"""Commands that fit models and record results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import instbench
from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JobsOption,
    JsonOption,
    RecomputeOption,
    SchedulerOption,
    SplitOption,
    SplitsOption,
    answer,
    app,
    command_group,
    open_dataset,
    say,
    warn,
    working,
)
from instbench.workspace import DEFAULT_DATASET

if TYPE_CHECKING:
    from instbench.api.evaluating import Batch

run = command_group("Evaluate recipes and record their results.")
app.add_typer(run, name="run")


@run.command("recipe")
def run_recipes(
    names: Annotated[list[str], Argument(metavar="NAME...")],
    dataset: DatasetOption = DEFAULT_DATASET,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    test_on: Annotated[
        str | None,
        Option(metavar="NAME[@VERSION]", help="Train on all clips, and score this dataset."),
    ] = None,
    aliases: Annotated[
        Path | None, Option(help="With --test-on, a file of classes to match: alias,label.")
    ] = None,
    prior: Annotated[
        str | None, Option(help="For pairs: uniform, training, estimated, or a file of shares.")
    ] = None,
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Evaluate the named recipes: on an official test set if there is one, on cv and on grouped."""
    opened = open_dataset(dataset, classes)
    second = open_dataset(test_on) if test_on else None
    with working(jobs, scheduler):
        batch = instbench.run(
            names,
            opened,
            splits or (),
            test_on=second,
            aliases=aliases,
            prior=prior,
            recompute=recompute,
            on_result=lambda result: None if as_json else say(result.text() + "\n"),
        )
    if as_json and batch:
        answer(True, [result.summary() for result in batch], str)
    _exit_if_any_failed(batch)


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
    """Evaluate every recipe that fits the dataset, cheapest first, and print the leaderboard."""
    opened, show = open_dataset(dataset, classes), warn if as_json else say
    with working(jobs, scheduler):
        batch = instbench.run_all(
            opened,
            splits or (),
            slow=slow,
            recompute=recompute,
            on_result=lambda result: show(result.text().partition("\n")[0]),
        )
    if not as_json:
        say("")
    answer(
        as_json, [each.summary() for each in batch], lambda: instbench.leaderboard(opened).render()
    )
    _exit_if_any_failed(batch)


def _exit_if_any_failed(batch: "Batch") -> None:
    if batch.failures:
        raise typer.Exit(min(failure.exit_status for failure in batch.failures.values()))


@app.command()
def tune(
    recipe: str,
    dataset: DatasetOption = DEFAULT_DATASET,
    split: SplitOption = "cv",
    classes: ClassesOption = "",
    save: Annotated[str | None, Option(metavar="NAME", help="Save the choice as a recipe.")] = None,
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a recipe's search on one split, without nesting, and print what it chose."""
    from instbench.api.evaluating import tuning_text

    opened = open_dataset(dataset, classes)
    with working(jobs, scheduler):
        tuning = instbench.tune(recipe, opened, split, save=save, recompute=recompute)
    answer(as_json, vars(tuning) | {"optimistic": True}, lambda: tuning_text(tuning))


@app.command()
def score(
    file: Annotated[
        Path, Argument(help="A table of path, and prediction or a score for each class.")
    ],
    name: Annotated[str, Option(help="The result's name on the leaderboard.")],
    split: Annotated[
        str | None, Option(metavar="cv|holdout|grouped", help="Default: the first that `run` uses.")
    ] = None,
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    as_json: JsonOption = False,
) -> None:
    """Score and record predictions made by another system."""
    result = instbench.score(file, name, open_dataset(dataset, classes), split)
    answer(as_json, [result.summary()], result.text)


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
    from instbench.api.evaluating import rerun_text

    opened = open_dataset(dataset, classes)
    with working(jobs):
        reruns = instbench.rerun(recipe, opened, splits or (), recompute=recompute)
    answer(as_json, reruns, lambda: "\n\n".join(map(rerun_text, reruns)))
    if not all(each.reproduces for each in reruns):
        raise typer.Exit(1)
