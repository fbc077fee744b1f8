"""Commands that present stored results."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import instbench
from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JsonOption,
    SplitsOption,
    answer,
    app,
    class_names,
    open_dataset,
)
from instbench.workspace import DEFAULT_DATASET


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"
    html = "html"


@app.command()
def leaderboard(
    datasets: Annotated[
        list[str] | None,
        Option(
            "--dataset", "-d", metavar="NAME[@VERSION]", help="Repeat it to rank across datasets."
        ),
    ] = None,
    every: Annotated[bool, Option("--all", help="Across every dataset that has results.")] = False,
    format: Annotated[
        Format | None, Option(help="Default: what the output's name implies, or table.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write it to this file.")] = None,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    with_audio: Annotated[
        bool,
        Option("--with-audio", help="Let the page's readers hear the clips most often missed."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Rank a dataset's results, by its strictest split or by the first --split."""
    from instbench.api.reporting import dataset_names

    names = datasets or (dataset_names() if every else [DEFAULT_DATASET])
    opened = [open_dataset(name, classes) for name in names]
    ranked = instbench.leaderboard(
        opened if every or len(opened) > 1 else opened[0],
        splits or (),
        output=output,
        format=format,
        with_audio=with_audio,
    )
    if as_json or (ranked and not output):
        answer(as_json, ranked, lambda: ranked.render(format or "table"))


@app.command()
def show(
    recipe: str,
    dataset: DatasetOption = DEFAULT_DATASET,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    by: Annotated[
        list[str] | None, Option(metavar="ATTRIBUTE", help="The error for each value. Repeatable.")
    ] = None,
    mistakes: Annotated[int, Option(min=0, help="How many misclassified clips to list.")] = 20,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Write the first split's confusion matrix (.png, .svg, .pdf, .tex) or "
            "predictions (.csv).",
        ),
    ] = None,
    title: Annotated[str | None, Option(help="The figure's title.")] = None,
    order: Annotated[
        str, Option(metavar="A,B", help="The classes that lead the matrix.", show_default=False)
    ] = "",
    shares: Annotated[
        bool, Option("--shares", help="Draw shares of the true class, not counts.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a result's confusion matrix, its errors by class, fold and group, and its mistakes."""
    look = {"title": title, "order": class_names(order), "shares": shares}
    opened = open_dataset(dataset, classes)
    found = instbench.show(recipe, opened, splits or (), output=output, **look)
    answer(
        as_json,
        [result.details(by or ()) for result in found] if as_json else None,
        lambda: "\n\n".join(result.detailed_text(mistakes, by or ()) for result in found),
    )


@app.command()
def compare(
    first: Annotated[str, Argument(metavar="A")],
    second: Annotated[str, Argument(metavar="B")],
    dataset: DatasetOption = DEFAULT_DATASET,
    split: Annotated[
        str | None,
        Option(metavar="cv|holdout|grouped", help="Default: the strictest that both have."),
    ] = None,
    classes: ClassesOption = "",
    clips: Annotated[int, Option(min=0, help="How many clips that differ to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Test whether two results differ, and show in which classes, groups and clips."""
    found = instbench.compare(first, second, open_dataset(dataset, classes), split)
    answer(as_json, found.summary() if as_json else None, lambda: found.text(clips))
