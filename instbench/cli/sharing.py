"""Commands that send a dataset to other people, and receive one."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from instbench.cli.common import DatasetOption, JobsOption, JsonOption, answer, app, open_dataset
from instbench.cli.datasets import identity, verdict
from instbench.errors import InstbenchError, UsageError, count
from instbench.parallel import workers
from instbench.workspace import DEFAULT_DATASET, Workspace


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
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Share a dataset: its manifest and splits, and optionally features, results and audio."""
    format = format or (Format.csv if output.suffix.lower() == ".csv" else Format.bundle)
    if with_results and format != Format.bundle:
        raise UsageError("Only a bundle can hold results.")
    if with_audio and format == Format.csv:
        raise UsageError("A CSV file can't hold audio. Use --format bundle or hf.")
    opened, tables = open_dataset(dataset), []
    if with_features or features:
        from instbench.exchange.selection import feature_tables

        with workers(jobs):
            tables = feature_tables(opened, features or (), for_training=format == Format.bundle)
    if format == Format.bundle:
        from instbench.exchange.bundle import write_bundle

        write_bundle(opened, tables, output, with_audio, with_results)
    elif format == Format.csv:
        from instbench.exchange.spreadsheets import write_splits

        write_splits(opened, tables, output)
    elif format == Format.hf:
        from instbench.exchange.huggingface import write_huggingface

        write_huggingface(opened, tables, output, with_audio)
    else:
        from instbench.exchange.croissant import write_croissant

        output = write_croissant(opened, tables, output, with_audio)
    names = sorted({table.features.name for table in tables})
    document = identity(opened.manifest) | {"path": output, "format": format, "features": names}
    answer(as_json, document, lambda: str(output))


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
    from instbench.data.verify import verify_folder
    from instbench.exchange import importing

    if audio and not audio.is_dir():
        raise InstbenchError(f"{audio} is not a folder, so nothing was imported.")
    imported = importing.import_bundle(Workspace(), source, checksum, name)
    manifest = imported.manifest
    document = identity(manifest) | {k: v for k, v in vars(imported).items() if k != "manifest"}
    lines = [
        f"Imported {manifest}: {count(manifest.header.clips, 'clip')}, digest "
        f"{manifest.header.digest[:12]}, {count(imported.audio, 'audio file')}, "
        f"{count(imported.results, 'result')}, features: {', '.join(imported.features) or 'none'}."
    ]
    if audio:
        state = verify_folder(Workspace(), manifest, audio)
        document |= vars(state)
        lines.append(verdict(manifest, state))
    answer(as_json, document, lambda: "\n".join(lines))
