"""Commands for CNSlab's experiments on two instruments a clip."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import instbench
from instbench.cli.common import (
    DatasetOption,
    JobsOption,
    JsonOption,
    answer,
    open_dataset,
    working,
)
from instbench.cli.exploring import explore
from instbench.workspace import DEFAULT_DATASET

if TYPE_CHECKING:
    from instbench import Dataset


def _print(as_json: bool, dataset: "Dataset", findings: dict[str, object], text: str) -> None:
    caveats = dataset.caveats("holdout")
    about = {"dataset": dataset.name, "version": dataset.version, "split": "holdout"}
    answer(as_json, about | findings | {"caveats": caveats}, lambda: "\n\n".join([text, *caveats]))


@explore.command()
def forest(
    dataset: DatasetOption = DEFAULT_DATASET,
    trees: Annotated[int, Option(min=1, max=10_000, help="For the first two checks.")] = 1000,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run CNSlab's three checks of pairs-forest."""
    from instbench.api.cnslab import tables

    opened = open_dataset(dataset)
    with working(jobs):
        checks = instbench.explore_forest(opened, trees)
    _print(as_json, opened, vars(checks), tables.forest_text(opened, checks))


@explore.command()
def probing(
    dataset: DatasetOption = DEFAULT_DATASET,
    recipes: Annotated[
        list[str] | None,
        Option("--recipe", help="Repeatable (default: pairs-forest and pairs-cnslab)."),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recover the test's class shares from one-class entries. Never ranks."""
    from instbench.api.cnslab import tables

    opened = open_dataset(dataset)
    with working(jobs):
        found = instbench.explore_probing(opened, recipes or ())
    labels = {"uses_test_labels": True, "ranked": False}
    _print(as_json, opened, vars(found) | labels, tables.probing_text(opened, found))
