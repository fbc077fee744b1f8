"""The commands that name the instrument in new audio, and save a model for that."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import instbench
from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JobsOption,
    JsonOption,
    answer,
    app,
    destination,
    is_standard_output,
    open_dataset,
    warn,
    working,
)
from instbench.errors import InstbenchError, count
from instbench.workspace import DEFAULT_DATASET

_RECIPE_HELP = "Default: best, or pairs-remix for pairs."


@app.command()
def predict(
    paths: Annotated[list[str], Argument(metavar="FILE_OR_DIR...")],
    model: Annotated[Path | None, Option(metavar="FILE", help="One that `fit` saved.")] = None,
    window: Annotated[
        float | None, Option(metavar="SECONDS", help="A timeline in these steps, not by notes.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The timelines: .csv, or .txt for Audacity.")
    ] = None,
    sort_into: Annotated[
        Path | None, Option(metavar="DIR", help="Link each file into its class's folder there.")
    ] = None,
    copy: Annotated[bool, Option("--copy", help="With --sort-into: copies, not links.")] = False,
    dataset: Annotated[
        str | None,
        Option("--dataset", "-d", metavar="NAME[@VERSION]", help="Fit a recipe on this first."),
    ] = None,
    recipe: Annotated[str | None, Option(help=f"The recipe to fit. {_RECIPE_HELP}")] = None,
    classes: ClassesOption = "",
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name the instrument in new audio, one instrument at a time.

    The default model knows 32 instruments, and says `unknown` for other sounds. --dataset, --recipe
    or --classes fits a model instead, on rock8 unless you name another dataset.
    """
    from instbench.api.predicting import answers_text

    with working(jobs):
        found = instbench.predict(
            paths,
            recipe,
            open_dataset(dataset or DEFAULT_DATASET, classes) if dataset or classes else None,
            model=model,
            window=window,
            output=output and destination(output),
            sort_into=sort_into,
            copy=copy,
        )
    if not (output and is_standard_output(output)):
        answer(as_json, found.answers, lambda: answers_text(found.answers))
    if found.sorted:
        warn(f"Filed {count(len(found.sorted), 'file')} in {sort_into}.")
    if found.failures:
        lines = "".join(f"\n  {path}: {cause}" for path, cause in found.failures.items())
        raise InstbenchError(f"No answer for {count(len(found.failures), 'path')}:{lines}")


@app.command()
def fit(
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="For `predict --model`.")
    ],
    recipe: Annotated[str | None, Argument(metavar="[RECIPE]", help=_RECIPE_HELP)] = None,
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a recipe on a whole dataset, and save the model."""
    with working(jobs):
        opened = open_dataset(dataset, classes)
        instbench.fit(recipe, opened, output=destination(output))
    if not is_standard_output(output):
        name = recipe or opened.task.default_recipe
        document = {"path": str(output), "recipe": name, "dataset": opened.name}
        answer(as_json, document, lambda: f"Saved {name}, fitted on {opened.name}, as {output}.")
