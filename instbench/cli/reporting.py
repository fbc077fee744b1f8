"""Commands that present stored results."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JsonOption,
    SplitsOption,
    answer,
    app,
    open_dataset,
    say,
    split_names,
    warn,
)
from instbench.files import write_file
from instbench.workspace import DEFAULT_DATASET


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"
    html = "html"


_FORMATS = {".md": Format.markdown, ".csv": Format.csv, ".tex": Format.latex, ".html": Format.html}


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
    from instbench.evaluation.leaderboard import boards, versions_with_other_results
    from instbench.report.leaderboard import render

    opened = open_dataset(dataset, classes)
    found = boards(opened, split_names(splits))
    if others := versions_with_other_results(opened):
        warn(f"Results on other clips or splits are ranked apart: try -d {' or '.join(others)}.")
    if not found:
        warn(f"{opened} has no results yet. Make some: instbench run all -d {opened.manifest}")
    elif output:
        write_file(output, render(found, format or _FORMATS.get(output.suffix, "table")) + "\n")
        warn(f"Wrote {output}.")
    elif not as_json:
        say(render(found, format or "table"))
    if as_json:
        answer(True, [entry for board in found for entry in board.summaries()], str)


@app.command()
def show(
    recipe: str,
    dataset: DatasetOption = DEFAULT_DATASET,
    splits: SplitsOption = None,
    classes: ClassesOption = "",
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
    from instbench.evaluation.leaderboard import results_of
    from instbench.report import results

    # One result a split: a run made here comes before an imported one, and the reference last.
    found = {
        scored.result.split: scored
        for scored in results_of(open_dataset(dataset, classes), recipe, split_names(splits))
    }.values()
    if output:
        results.save(next(iter(found)), output)
        warn(f"Wrote {output}.")
    answer(
        as_json,
        [scored.details() for scored in found] if as_json else None,
        lambda: "\n\n".join(results.detailed(scored, mistakes) for scored in found),
    )
