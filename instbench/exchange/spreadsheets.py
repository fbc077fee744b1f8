"""Splits and feature tables as CSV, in the order of the dataset's clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import write_csv
from instbench.data.manifest import SPLITS
from instbench.features.store import FeatureTable

_COLUMNS = ("path", "label", "group", "sha256", *SPLITS)


def clip_columns(dataset: Dataset) -> tuple[str, ...]:
    return (*_COLUMNS, "label2") if dataset.has_pairs else _COLUMNS


def write_splits(dataset: Dataset, tables: Sequence[FeatureTable], path: Path) -> None:
    names = [f"{table.features.name}.{column}" for table in tables for column in table.columns]
    write_csv(path, _rows(dataset, clip_columns(dataset), names, tables))


def write_features(dataset: Dataset, table: FeatureTable, path: Path) -> None:
    write_csv(path, _rows(dataset, ["path"], table.columns, [table]))


def _rows(
    dataset: Dataset, fields: Sequence[str], names: Sequence[str], tables: Sequence[FeatureTable]
) -> Iterator[list[object]]:
    yield [*fields, *names]
    for row, clip in enumerate(dataset.clips):
        # As float64 in full, so that any reader gets the very numbers that the models saw.
        values = [value for table in tables for value in table.values[row].tolist()]
        yield [*(getattr(clip, field) for field in fields), *values]
