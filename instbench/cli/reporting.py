"""Commands that present stored results."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

import instbench
from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JsonOption,
    SplitsOption,
    answer,
    app,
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
    dataset: DatasetOption = DEFAULT_DATASET,
    format: Annotated[
        Format | None, Option(help="Default: what the output's name implies, or table.")
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write it to this file.")] = None,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
    as_json: JsonOption = False,
) -> None:
    """Rank the results on one version of a dataset. The first --split, if any, ranks."""
    opened = open_dataset(dataset, classes)
    ranked = instbench.leaderboard(opened, splits or (), output=output, format=format)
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
    as_json: JsonOption = False,
) -> None:
    """Show a result's confusion matrix, its figures by class, fold and group, and its mistakes."""
    found = instbench.show(recipe, open_dataset(dataset, classes), splits or (), output=output)
    answer(
        as_json,
        [result.details(by or ()) for result in found] if as_json else None,
        lambda: "\n\n".join(result.detailed_text(mistakes, by or ()) for result in found),
    )
