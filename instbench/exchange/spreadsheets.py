"""Splits and feature tables as CSV, in the order of the dataset's clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from instbench.data.columns import Columns, clip_table, place_columns
from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import write_csv

if TYPE_CHECKING:
    from instbench.features.table import FeatureTable


def write_splits(dataset: Dataset, tables: "Sequence[FeatureTable]", path: Path) -> None:
    names = [f"{table.features.name}.{column}" for table in tables for column in table.columns]
    write_csv(path, _rows(clip_table(dataset, names).columns, names, tables), brief=not tables)


def write_features(dataset: Dataset, table: "FeatureTable", path: Path) -> None:
    write_csv(path, _rows(place_columns(dataset.clips), table.columns, [table]), brief=False)


def _rows(
    fields: Columns, names: Sequence[str], tables: "Sequence[FeatureTable]"
) -> Iterator[list[object]]:
    yield [*fields, *names]
    for row, cells in enumerate(zip(*fields.values(), strict=True)):
        # As float64 in full, so that any reader gets the very numbers that the models saw.
        values = [value for table in tables for value in table.flat[row].tolist()]
        yield [*cells, *values]
