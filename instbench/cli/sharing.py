"""Commands that send a dataset to other people, and receive one."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import instbench
from instbench.cli.common import (
    DatasetOption,
    ForceOption,
    JobsOption,
    JsonOption,
    answer,
    app,
    destination,
    is_standard_output,
    open_dataset,
    working,
)
from instbench.workspace import DEFAULT_DATASET


class Format(StrEnum):
    bundle = "bundle"
    csv = "csv"
    hf = "hf"
    croissant = "croissant"


@app.command()
def export(
    output: Annotated[Path, Option("--output", "-o", metavar="PATH")],
    format: Annotated[
        Format | None, Option(help="Default: csv for a .csv file, and otherwise bundle.")
    ] = None,
    dataset: DatasetOption = DEFAULT_DATASET,
    with_audio: Annotated[bool, Option("--with-audio", help="With licences and credits.")] = False,
    with_features: Annotated[
        bool, Option("--with-features", help="The built-in sets, and those of recipes run here.")
    ] = False,
    features: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this feature set. Repeatable.")
    ] = None,
    with_results: Annotated[bool, Option("--with-results", help="For bundles.")] = False,
    force: ForceOption = False,
    url: Annotated[str | None, Option(help="For croissant: the dataset's web page.")] = None,
    creator: Annotated[
        list[str] | None, Option(metavar="NAME", help="For croissant. Repeatable.")
    ] = None,
    date_published: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="For croissant. Default: today.")
    ] = None,
    license: Annotated[
        str | None, Option(metavar="SPDX_OR_URL", help="For croissant: of clips that state none.")
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Share a dataset: its manifest and splits, and optionally features, results and audio."""
    from instbench.api.opening import identity

    opened = open_dataset(dataset)
    with working(jobs):
        path = instbench.export(
            destination(output),
            opened,
            format,
            with_audio=with_audio,
            with_features=with_features,
            features=features or (),
            with_results=with_results,
            force=force,
            url=url,
            creator=creator,
            date_published=date_published,
            license=license,
        )
    if not is_standard_output(output):
        answer(as_json, identity(opened) | {"path": path}, lambda: str(path))


@app.command("import")
def import_bundle(
    source: Annotated[str, Argument(metavar="FILE_OR_URL")],
    audio: Annotated[
        Path | None, Option(metavar="DIR", help="Find the clips here, by checksum.")
    ] = None,
    checksum: Annotated[
        str | None, Option("--checksum", "--sha256", help="The bundle's SHA-256.")
    ] = None,
    name: Annotated[str | None, Option(help="Import the dataset under another name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add a bundle to the workspace."""
    from instbench.api.sharing import receive_bundle

    _, document, text = receive_bundle(source, checksum, name, audio)
    answer(as_json, document, lambda: text)
