"""The command that writes a feature table."""

from pathlib import Path
from typing import Annotated

from typer import Option

import instbench
from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JobsOption,
    JsonOption,
    RecomputeOption,
    SchedulerOption,
    answer,
    app,
    destination,
    is_standard_output,
    open_dataset,
    working,
)
from instbench.workspace import DEFAULT_DATASET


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
    opened = open_dataset(dataset, classes)
    with working(jobs, scheduler):
        table = instbench.export_features(destination(output), name, opened, recompute=recompute)
    document = {
        "file": output,
        "clips": len(opened),
        "columns": table.columns,
        "origins": table.origins,
    }
    if not is_standard_output(output):
        answer(as_json, document, lambda: str(output))
