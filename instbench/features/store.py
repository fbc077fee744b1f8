"""A dataset's feature values: from the cache, from a published table, or else from the audio."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from instbench.arrays import Floats
from instbench.cache import CacheFile
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import find_sounds
from instbench.errors import InstbenchError
from instbench.features import published
from instbench.features.extraction import check_columns, extract
from instbench.features.registry import Extractor, UnknownFeatures, load_features

COMPUTED = "computed from the audio"
CACHED = "from the cache"
PUBLISHED = "from the published table"
IMPORTED = "from an imported table"
_COLUMNS_KEY = "columns"


@dataclass(frozen=True)
class FeatureTable:
    features: Extractor
    columns: tuple[str, ...]
    clips: Sequence[Clip]
    values: Floats
    # How many distinct clips' values came from each place.
    origins: Mapping[str, int]

    def provenance(self) -> str:
        origins = ", ".join(f"{clips:,} {origin}" for origin, clips in self.origins.items())
        return f"{self.features.name} features: {origins}"

    def to_publish(self) -> published.PublishedTable:
        features = self.features
        info = published.TableInfo(
            name=features.name,
            params=dict(features.params),
            variation=features.variation.name if features.variation else "",
            fingerprint=features.fingerprint,
            columns=self.columns,
            checksums=tuple(clip.id for clip in self.clips),
        )
        return published.PublishedTable(info, self.values)


def resolve_features(dataset: Dataset, name: str, params: Mapping[str, Any]) -> Extractor:
    """A feature set whose code is here or, failing that, whose table came with the dataset."""
    try:
        return load_features(dataset.workspace, name, params)
    except UnknownFeatures:
        for info in published.imported_tables(dataset.workspace, dataset.manifest.header):
            if (info.name, info.params, info.variation) == (name, params, ""):
                return Extractor(name, info.fingerprint, None, params)
        raise


def feature_table(
    dataset: Dataset,
    features: Extractor,
    recompute: bool = False,
    clips: Sequence[Clip] | None = None,
) -> FeatureTable:
    """One row for each of the dataset's clips, or for each of `clips`."""
    clips = dataset.clips if clips is None else clips
    cache_file = CacheFile(dataset.workspace.cache / "features" / f"{features.fingerprint}.sqlite")
    table = _PartialTable(features, clips)
    if not recompute:
        _fill_from_cache(table, cache_file)
        _fill_from_published(table, dataset)
    if table.missing:
        _fill_from_audio(table, dataset, cache_file)
    return table.finish()


class _PartialTable:
    """A table on its way to being complete, with one row for each distinct checksum."""

    def __init__(self, features: Extractor, clips: Sequence[Clip]) -> None:
        self.features, self.clips = features, clips
        self.missing = {clip.id: clip for clip in clips}
        self.rows = {checksum: row for row, checksum in enumerate(self.missing)}
        self.columns: tuple[str, ...] = ()
        self.values = np.empty((0, 0), np.float32)
        self.origins: Counter[str] = Counter()

    def add(self, origin: str, columns: Sequence[str], rows: Iterable[tuple[str, Floats]]) -> None:
        check_columns(self.features, self.columns, columns, f"Values {origin}")
        if not self.columns:
            self.columns = tuple(columns)
            self.values = np.empty((len(self.rows), len(columns)), np.float32)
        for checksum, values in rows:
            if self.missing.pop(checksum, None):
                self.values[self.rows[checksum]] = values
                self.origins[origin] += 1

    def finish(self) -> FeatureTable:
        values = self.values
        if len(self.rows) < len(self.clips):
            values = values[[self.rows[clip.id] for clip in self.clips]]
        return FeatureTable(self.features, self.columns, self.clips, values, self.origins)


def _fill_from_cache(table: _PartialTable, cache_file: CacheFile) -> None:
    for _, columns in list(cache_file.get([_COLUMNS_KEY])):
        stored = cache_file.get(list(table.missing))
        names = json.loads(columns)
        rows = (
            (key, np.frombuffer(row, "<f4")) for key, row in stored if len(row) == 4 * len(names)
        )
        table.add(CACHED, names, rows)


def _fill_from_published(table: _PartialTable, dataset: Dataset) -> None:
    layers = [(PUBLISHED, folder) for folder in published.built_in_folders()]
    layers += [(IMPORTED, published.imported_folder(dataset.workspace, dataset.manifest.header))]
    for origin, folder in layers:
        if table.missing and (path := folder / f"{table.features.fingerprint}.json").exists():
            found = published.read_table(path)
            rows = zip(found.info.checksums, found.values, strict=True)
            table.add(origin, found.info.columns, rows)


def _fill_from_audio(table: _PartialTable, dataset: Dataset, cache_file: CacheFile) -> None:
    purpose = f"Computing {table.features.name}"
    for batch in extract(
        table.features,
        find_sounds(dataset.workspace, dataset.manifest, [*table.missing.values()], purpose),
    ):
        if batch.values:
            table.add(COMPUTED, batch.columns, batch.values.items())
            rows = [(key, row.astype("<f4").tobytes()) for key, row in batch.values.items()]
            cache_file.put([(_COLUMNS_KEY, json.dumps(batch.columns).encode()), *rows])
        if batch.failure:
            raise InstbenchError(batch.failure)
