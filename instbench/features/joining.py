"""Several feature sets side by side. Each is stored by itself, and shared with other recipes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from instbench.errors import UsageError
from instbench.features.extractor import Batch, Extractor, Transform, fingerprint_of
from instbench.features.registry import JOINER
from instbench.features.rows import Row, to_row
from instbench.features.table import FeatureTable, allocate


def join(parts: Sequence[Extractor], params: Mapping[str, Any]) -> Extractor:
    names = [part.name for part in parts]
    for name in (name for name in names if names.count(name) > 1):
        raise UsageError(
            f"Two of the feature sets to join are called {name}. Each needs its own name."
        )
    places = {part.runs_on for part in parts}
    return Extractor(
        JOINER.join(names),
        fingerprint_of(*(part.fingerprint for part in parts)),
        partial(_load, parts),
        params,
        batch_size=max(part.batch_size for part in parts),
        runs_on=next((p for p in ("this thread", "threads") if p in places), "processes"),
        parts=tuple(parts),
    )


def _load(parts: Sequence[Extractor]) -> Transform:
    transforms = [part.load() for part in parts]

    def transform(batch: Batch) -> list[Row]:
        clips = zip(*(map(to_row, each(batch)) for each in transforms), strict=True)
        return [Row(np.concatenate([row.values.ravel() for row in rows])) for rows in clips]

    return transform


def join_tables(features: Extractor, tables: Sequence[FeatureTable], cache: Path) -> FeatureTable:
    columns = tuple(f"{table.features.name}.{name}" for table in tables for name in table.columns)
    values = allocate((len(tables[0].clips), len(columns)), cache)
    np.concatenate([table.flat for table in tables], axis=1, out=values)
    origins = sum((Counter(table.origins) for table in tables), Counter[str]())
    return FeatureTable(features, columns, tables[0].clips, values, origins)
