"""The command that writes a feature table."""

import json
from pathlib import Path
from typing import Annotated, Any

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
from instbench.errors import UsageError
from instbench.workspace import DEFAULT_DATASET


def _parameter(text: str) -> tuple[str, Any]:
    """A value is read as in a recipe, but text needs no quotes."""
    key, equals, value = text.partition("=")
    if not equals or key.strip() in ("dataset", "recompute", "force"):
        raise UsageError(f"--param takes KEY=VALUE, such as layer=3, not {text!r}.")
    try:
        return key.strip(), json.loads(value)
    except ValueError:
        return key.strip(), value.strip()


@app.command()
def features(
    name: str,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.csv")],
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    param: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A parameter of the set. Repeatable.")
    ] = None,
    recompute: RecomputeOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a feature table: path, then one named column per value."""
    opened, params = open_dataset(dataset, classes), dict(map(_parameter, param or ()))
    with working(jobs, scheduler):
        table = instbench.export_features(
            destination(output), name, opened, recompute=recompute, **params
        )
    document = {
        "file": output,
        "clips": len(opened),
        "columns": table.columns,
        "origins": table.origins,
    }
    if not is_standard_output(output):
        answer(as_json, document, lambda: str(output))
