"""Feature tables."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, open_dataset, writable
from instbench.exchange.spreadsheets import write_features
from instbench.features.given import given_features
from instbench.features.store import FeatureTable, feature_table
from instbench.progress import log
from instbench.workspace import DEFAULT_DATASET


def compute_features(
    name: str | Callable[..., Any] | Sequence[Any] = "",
    /,
    dataset: AnyDataset = DEFAULT_DATASET,
    *,
    recompute: bool = False,
    **params: Any,
) -> FeatureTable:
    """A table with `values`, one array per clip, and `columns`. `name` may be a function, or a
    list of sets to join.
    """
    # After a set that is given by position, `name=` is that set's parameter.
    name = params.pop("name", "") if name == "" else name
    opened = open_dataset(dataset)
    table = feature_table(opened, given_features(opened, name, params), recompute)
    log.info("%s.", table.provenance())
    return table


def export_features(
    path: AnyPath,
    name: str | Callable[..., Any] | Sequence[Any],
    /,
    dataset: AnyDataset = DEFAULT_DATASET,
    **options: Any,
) -> FeatureTable:
    """`compute_features`, written as CSV too: each clip's path, then a column for each value."""
    opened = open_dataset(dataset)
    target: Path = writable(opened, path)
    table = compute_features(name, opened, **options)
    write_features(opened, table, target)
    return table
