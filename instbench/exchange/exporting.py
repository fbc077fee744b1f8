"""Choosing and writing an export."""

from collections.abc import Sequence
from pathlib import Path

from instbench.data.dataset import Dataset
from instbench.errors import UsageError, unknown_name
from instbench.exchange.bundle import write_bundle
from instbench.exchange.selection import feature_tables
from instbench.exchange.spreadsheets import write_splits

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
    tables = []
    if with_features or features:
        tables = feature_tables(dataset, features, for_training=format == "bundle")
    if format == "bundle":
        write_bundle(dataset, tables, path, with_audio, with_results)
    elif format == "csv":
        write_splits(dataset, tables, path)
    elif format == "hf":
        from instbench.exchange.huggingface import write_huggingface

        write_huggingface(dataset, tables, path, with_audio)
    else:
        from instbench.exchange.croissant import write_croissant

        return write_croissant(dataset, tables, path, with_audio)
    return path
