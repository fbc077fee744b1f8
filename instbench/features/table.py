"""A feature set's values for some clips: float32, of any shape, and on disk if they are many."""

import os
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import prod
from pathlib import Path

import msgspec
import numpy as np

from instbench.arrays import Floats, Ints
from instbench.data.clip import Clip
from instbench.errors import InstbenchError, some
from instbench.features.extractor import Extractor
from instbench.features.published import PublishedTable, TableInfo
from instbench.features.rows import Layout
from instbench.files import remove_abandoned, scratch_folder

MOST_BYTES_IN_MEMORY = 2**27
_VALUES_IN_A_BLOCK = 2**20


@dataclass(frozen=True)
class FeatureTable:
    features: Extractor
    # A name for each value of `flat`.
    columns: tuple[str, ...]
    clips: Sequence[Clip]
    # One array for each clip. A large table is a np.memmap, which worker processes share.
    values: Floats
    # How many distinct clips' values came from each place.
    origins: Mapping[str, int]

    @property
    def flat(self) -> Floats:
        """The same values, as one row for each clip."""
        return self.values.reshape(len(self.values), len(self.columns))

    def provenance(self) -> str:
        origins = ", ".join(f"{clips:,} {origin}" for origin, clips in self.origins.items())
        return f"{self.features.name} features: {origins}"

    def to_publish(self) -> PublishedTable:
        features = self.features
        info = TableInfo(
            name=features.name,
            params=dict(features.params),
            variation=features.variation.name if features.variation else "",
            fingerprint=features.fingerprint,
            columns=self.columns,
            checksums=tuple(clip.id for clip in self.clips),
            shape=self.values.shape[1:] if self.values.ndim > 2 else msgspec.UNSET,
        )
        return PublishedTable(info, self.flat)


def allocate(shape: tuple[int, ...], cache: Path) -> Floats:
    """An array to fill. A large one is a file, which goes when the array and its views do."""
    if (size := 4 * prod(shape)) <= MOST_BYTES_IN_MEMORY:
        return np.empty(shape, np.float32)
    folder = cache if os.access(cache, os.W_OK) else Path(tempfile.gettempdir())
    remove_abandoned(folder)
    with ExitStack() as stack:
        # A full disk would otherwise kill the process as it fills the array.
        if shutil.disk_usage(folder).free < size:
            raise InstbenchError(
                f"These features need {size / 2**30:.1f} GiB, and {folder} has less free. Make "
                "room, or set INSTBENCH_CACHE to a folder on another disk."
            )
        path = stack.enter_context(scratch_folder(folder)) / "values"
        values = np.memmap(path, np.float32, "w+", shape=shape)
        weakref.finalize(values.base, stack.pop_all().close)
    return values


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that are small enough to copy."""
    size = max(1, _VALUES_IN_A_BLOCK // width)
    return (slice(start, start + size) for start in range(0, rows, size))


def gather(parts: Sequence[tuple[Floats, Ints]], cache: Path) -> Floats:
    """Some rows of each flat table, one after another, in an array from `allocate`."""
    width = parts[0][0].shape[1]
    gathered = rest = allocate((sum(len(rows) for _, rows in parts), width), cache)
    for values, rows in parts:
        own, rest = rest[: len(rows)], rest[len(rows) :]
        for block in blocks(len(rows), width):
            own[block] = values[rows[block]]
    return gathered


class PartialTable:
    """A table on its way to being complete."""

    def __init__(self, features: Extractor, ids: Sequence[str], cache: Path) -> None:
        self.features, self._ids, self._cache = features, ids, cache
        # A row for each distinct clip that has no values yet.
        self.missing = {clip_id: row for row, clip_id in enumerate(ids)}
        self.layout: Layout | None = None
        self._values: Floats = np.empty((0, 0), np.float32)
        self._origins: Counter[str] = Counter()

    def expect(self, layout: Layout, where: str) -> None:
        """The first values settle the shape and the names of all."""
        if not self.layout:
            self.layout = layout
            self._values = allocate((len(self._ids), *layout.shape), self._cache)
        elif not self.layout.matches(layout):
            found, expected = (
                f"{' x '.join(map(str, each.shape))} values ({some(each.columns, 3)})"
                for each in (layout, self.layout)
            )
            raise InstbenchError(
                f"{where}: {self.features.name} gave {found}, and for other clips {expected}. "
                "Every clip needs the same ones."
            )

    def add(self, origin: str, rows: Iterable[tuple[str, Floats]]) -> None:
        before = len(self.missing)
        for clip_id, values in rows:
            if (row := self.missing.pop(clip_id, None)) is not None:
                self._values[row] = values
        self._origins += Counter({origin: before - len(self.missing)})

    def finish(self, clips: Sequence[Clip]) -> FeatureTable:
        if self._origins.total() < len(clips):
            filled = {clip_id: row for row, clip_id in enumerate(self._ids)}
            for row, clip_id in enumerate(self._ids):
                if filled[clip_id] != row:
                    self._values[row] = self._values[filled[clip_id]]
        columns = self.layout.columns if self.layout else ()
        return FeatureTable(self.features, columns, clips, self._values, self._origins)
