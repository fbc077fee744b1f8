"""Feature tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, open_dataset, writable
from instbench.exchange.spreadsheets import write_features
from instbench.features.given import extractor_of
from instbench.features.store import FeatureTable, feature_table, resolve_features
from instbench.progress import log
from instbench.workspace import DEFAULT_DATASET


def compute_features(
    name: str | Callable[..., Any],
    dataset: AnyDataset = DEFAULT_DATASET,
    *,
    recompute: bool = False,
    **params: Any,
) -> FeatureTable:
    """A table with `values`, one row per clip, and `columns`. `name` may be a function."""
    opened = open_dataset(dataset)
    features = (
        resolve_features(opened, name, params)
        if isinstance(name, str)
        else extractor_of(name, params)
    )
    table = feature_table(opened, features, recompute)
    log.info("%s.", table.provenance())
    return table


def export_features(
    path: AnyPath,
    name: str | Callable[..., Any],
    dataset: AnyDataset = DEFAULT_DATASET,
    **options: Any,
) -> FeatureTable:
    """`compute_features`, written as CSV too: each clip's path, then a column for each value."""
    opened = open_dataset(dataset)
    target: Path = writable(opened, path)
    table = compute_features(name, opened, **options)
    write_features(opened, table, target)
    return table
