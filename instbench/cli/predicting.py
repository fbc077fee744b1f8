"""The command that names the instrument in new audio."""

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
    open_dataset,
    working,
)
from instbench.errors import InstbenchError, count
from instbench.workspace import DEFAULT_DATASET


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
    from instbench.api.predicting import prediction_table

    with working(jobs):
        found = instbench.predict(paths, recipe, open_dataset(dataset, classes))
    answer(as_json, found.answers, lambda: prediction_table(found.answers).text())
    if found.failures:
        lines = "".join(f"\n  {path}: {cause}" for path, cause in found.failures.items())
        raise InstbenchError(f"No answer for {count(len(found.failures), 'path')}:{lines}")
