"""Commands that make datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import instbench
from instbench.cli.common import (
    DatasetOption,
    JobsOption,
    JsonOption,
    answer,
    app,
    working,
)
from instbench.workspace import DEFAULT_DATASET

if TYPE_CHECKING:
    from instbench import Dataset

LetterCaseOption = Annotated[
    str | None, Option(metavar="merge|keep", help="For labels that differ only in case.")
]
FoldsOption = Annotated[int | None, Option(help="For cv (default: as before, or 10).")]
SeedOption = Annotated[int | None, Option(help="For the splits (default: as before, or 0).")]
ResplitOption = Annotated[bool, Option("--resplit", help="Make the splits afresh.")]
AllowLossOption = Annotated[
    bool, Option("--allow-loss", help="Go on though a class, many clips or the groups are lost.")
]
ClearOption = Annotated[
    list[str] | None,
    Option(metavar="OPTION|all", help="Don't inherit this option from the last version."),
]


@app.command("build-manifest")
def build_manifest(
    source: Annotated[
        str | None,
        Argument(
            help="A folder, a label table, a Hugging Face dataset, or a catalogue dataset's name "
            "or archive (default: rock8)."
        ),
    ] = None,
    name: Annotated[str | None, Option(help="The dataset's name (default: the source's).")] = None,
    task: Annotated[
        str | None,
        Option(
            metavar="single|pairs|multilabel", help="Default: as before, or what the labels show."
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help="Searched in each path. Its named groups are label, label2, group or attributes.",
        ),
    ] = None,
    label_column: Annotated[str | None, Option(help="The table's column of labels.")] = None,
    group_column: Annotated[str | None, Option(help="The table's column of groups.")] = None,
    fold_column: Annotated[str | None, Option(help="Keep the official folds in it.")] = None,
    path_column: Annotated[str | None, Option(help="The table's column of files.")] = None,
    start_column: Annotated[str | None, Option(help="Where segments start, in seconds.")] = None,
    end_column: Annotated[str | None, Option(help="Where segments end, in seconds.")] = None,
    window: Annotated[
        float | None, Option(metavar="SECONDS", help="Cut longer clips evenly into segments.")
    ] = None,
    config: Annotated[
        str | None, Option(help="A Hugging Face dataset's config, or a workbook's sheet.")
    ] = None,
    audio: Annotated[
        Path | None, Option(help="The folder that a table's paths start from.")
    ] = None,
    aliases: Annotated[Path | None, Option(help="A file of labels to merge: alias,label.")] = None,
    label_separator: Annotated[
        str | None, Option(help="What stands between the instruments in one cell.")
    ] = None,
    letter_case: LetterCaseOption = None,
    folds: FoldsOption = None,
    seed: SeedOption = None,
    resplit: ResplitOption = False,
    allow_loss: AllowLossOption = False,
    clear: ClearOption = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Record bad files as excluded.")] = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build a version of a dataset, with checksums and splits."""
    # Every other option has the same name in Python.
    options: dict[str, Any] = {k: v for k, v in locals().items() if k not in ("jobs", "as_json")}
    with working(jobs):
        dataset = instbench.build_manifest(**options)
    _describe(dataset, as_json)


@app.command()
def derive(
    name: Annotated[str, Option(help="The new dataset's name.")],
    dataset: DatasetOption = DEFAULT_DATASET,
    target: Annotated[
        str | None, Option(metavar="ATTRIBUTE", help="Its values become the classes.")
    ] = None,
    group_by: Annotated[
        list[str] | None, Option(metavar="A[,B]", help="Their values become the groups.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="A=V[,W]", help="Keep the clips that match; != drops them."),
    ] = None,
    test: Annotated[
        list[str] | None, Option(metavar="A=V[,W]", help="Hold out the clips that match.")
    ] = None,
    letter_case: LetterCaseOption = None,
    folds: FoldsOption = None,
    seed: SeedOption = None,
    resplit: ResplitOption = False,
    allow_loss: AllowLossOption = False,
    clear: ClearOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a dataset from another's attributes: a subset, or another target, groups or test set."""
    options: dict[str, Any] = {k: v for k, v in locals().items() if k != "as_json"}
    _describe(instbench.derive(**options), as_json)


@app.command()
def mix(
    name: Annotated[str, Option(help="The new dataset's name.")],
    dataset: DatasetOption = DEFAULT_DATASET,
    train_mixtures: Annotated[
        int | None, Option(min=0, max=1_000_000, help="Default: 30 a class, and at least 300.")
    ] = None,
    test_mixtures: Annotated[
        int | None, Option(min=1, max=1_000_000, help="Default: 60 a class, and at least 600.")
    ] = None,
    seed: int = 0,
    as_json: JsonOption = False,
) -> None:
    """Derive a two-instrument dataset."""
    sizes = {"train_mixtures": train_mixtures, "test_mixtures": test_mixtures}
    _describe(instbench.mix(name, dataset, seed=seed, **sizes), as_json)


def _describe(dataset: "Dataset", as_json: bool) -> None:
    from instbench.api.describing import dataset_document, dataset_text

    answer(as_json, dataset_document(dataset), lambda: dataset_text(dataset))
