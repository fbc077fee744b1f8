"""Choosing and writing an export. Where it goes is checked before any long work."""

import datetime
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from instbench.data.dataset import Dataset
from instbench.data.storage.outputs import check_output, output_folder
from instbench.errors import UsageError, unknown_name
from instbench.exchange.spreadsheets import write_splits
from instbench.files import write_file

if TYPE_CHECKING:
    from instbench.exchange.publication import Publication
    from instbench.features.table import FeatureTable

FORMATS = ("bundle", "csv", "hf", "croissant")


def export(
    dataset: Dataset,
    path: Path,
    format: str | None = None,
    *,
    with_audio: bool = False,
    with_features: bool = False,
    features: Sequence[str] = (),
    with_results: bool = False,
    force: bool = False,
    url: str | None = None,
    creator: Sequence[str] = (),
    date_published: str | datetime.date | None = None,
    license: str | None = None,
) -> Path:
    """Write the export, and return the file or folder to open."""
    format = format or ("csv" if path.suffix.lower() == ".csv" else "bundle")
    if format not in FORMATS:
        raise UsageError(unknown_name("format", format, FORMATS))
    if with_results and format != "bundle":
        raise UsageError("Only a bundle can hold results.")
    if with_audio and format == "csv":
        raise UsageError("A CSV file can't hold audio. Use --format bundle or hf.")
    if dataset.subset and format == "bundle":
        raise UsageError("A bundle holds a whole version, not some of its classes.")
    if (url or creator or date_published or license) and format != "croissant":
        raise UsageError("--url, --creator, --date-published and --license are for croissant.")

    def tables() -> "list[FeatureTable]":
        if not (with_features or features):
            return []
        from instbench.exchange.selection import feature_tables

        return feature_tables(dataset, features, for_training=format == "bundle")

    if format == "croissant":
        from instbench.exchange.publication import Publication

        publication = Publication(url, creator, date_published, license)
        return _croissant(dataset, tables, path, with_audio, force, publication)
    if format == "hf":
        from instbench.exchange.huggingface import huggingface_files, write_huggingface

        with output_folder(dataset.workspace, path, force, huggingface_files(dataset)) as draft:
            write_huggingface(dataset, tables(), draft, with_audio)
        return path
    target = check_output(dataset.workspace, path)
    if format == "bundle":
        from instbench.exchange.bundle import write_bundle

        write_bundle(dataset, tables(), target, with_audio, with_results)
    else:
        write_splits(dataset, tables(), target)
    return path


def _croissant(
    dataset: Dataset,
    tables: Callable[[], "list[FeatureTable]"],
    path: Path,
    with_audio: bool,
    force: bool,
    publication: "Publication",
) -> Path:
    """`path` is the metadata file, or a folder to put croissant.json in."""
    from instbench.exchange.croissant import records_name, write_records

    named = path.suffix.lower() in (".json", ".jsonld") and not path.is_dir()
    folder, name = (path.parent, path.name) if named else (path, "croissant.json")
    # A file that the user names is replaced, as by any command; the one beside it is not.
    target = check_output(dataset.workspace, path) if named else None
    names = [records_name(name)] if named else [records_name(name), name]
    with output_folder(dataset.workspace, folder, force, names) as draft:
        metadata = write_records(dataset, tables(), draft / names[0], with_audio, publication)
        if not target:
            write_file(draft / name, metadata)
    if target:
        write_file(target, metadata)
    return folder / name
