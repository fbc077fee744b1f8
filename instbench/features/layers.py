"""Where values are stored: the cache, and the tables that travel with datasets.

A layer holds rows that are known to come from the same computation, so a few vouch for the rest.
In the cache, new rows join a layer only if it has just been found current.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import msgspec
import numpy as np

from instbench.arrays import Floats
from instbench.cache import CacheFile
from instbench.data.dataset import Dataset
from instbench.features import published
from instbench.features.extractor import Extractor
from instbench.features.rows import Layout
from instbench.files import sha256

COMPUTED = "computed from the audio"
CACHED = "from the cache"
PUBLISHED = "from the published table"
IMPORTED = "from an imported table"

# Raised when the decoder changes what some files sound like.
_FOLDER = "features-2"
# A cached row starts with its layer's key, which is a ticket.
_KEY_BYTES = 16


@dataclass(frozen=True, eq=False)
class Layer:
    key: str
    origin: str
    layout: Layout
    # The wanted clips that it holds.
    ids: Collection[str]
    read: Callable[[Sequence[str]], Iterator[tuple[str, Floats]]]
    # What the feature set made of the test tone at the time, as float32 bytes.
    tone: bytes = b""


class _Heading(msgspec.Struct, frozen=True):
    layout: Layout
    tone: bytes


class FeatureCache:
    """One feature set's cached rows, by clip id."""

    def __init__(self, dataset: Dataset, features: Extractor) -> None:
        self._file = CacheFile(dataset.workspace.cache / _FOLDER / f"{features.fingerprint}.sqlite")

    def layers(self, ids: Sequence[str]) -> list[Layer]:
        held = defaultdict(list)
        for clip_id, start in self._file.get(ids, _KEY_BYTES):
            held[start.decode("latin-1")].append(clip_id)
        layers = []
        for key, content in self._file.get(list(held)):
            if content:
                heading = msgspec.msgpack.decode(content, type=_Heading)
                read = partial(self._read, key.encode(), heading.layout.shape)
                layers.append(Layer(key, CACHED, heading.layout, held[key], read, heading.tone))
        return layers

    def _read(
        self, key: bytes, shape: tuple[int, ...], ids: Sequence[str]
    ) -> Iterator[tuple[str, Floats]]:
        size = _KEY_BYTES + 4 * prod(shape)
        for clip_id, row in self._file.get(ids):
            if len(row) == size and row.startswith(key):
                yield clip_id, np.ndarray(shape, "<f4", row, _KEY_BYTES)

    def add(self, key: str, layout: Layout, tone: bytes, rows: Mapping[str, Floats]) -> None:
        entries = [(name, key.encode() + row.astype("<f4").tobytes()) for name, row in rows.items()]
        self._file.put([(key, msgspec.msgpack.encode(_Heading(layout, tone))), *entries])

    def retire(self, layers: Sequence[Layer]) -> None:
        """For every dataset. The rows stay until they are written over, but are never read."""
        if keys := [layer.key for layer in layers if layer.origin == CACHED]:
            self._file.put([(key, b"") for key in keys])

    def was_checked(self, key: str, setting: str) -> bool:
        return any(self._file.get([f"checked {key} {setting}"]))

    def note_checked(self, key: str, setting: str) -> None:
        self._file.put([(f"checked {key} {setting}", b"")])


def travelling_layers(dataset: Dataset, features: Extractor, ids: Sequence[str]) -> Iterator[Layer]:
    """The published tables, and then the imported one, that hold any of these clips."""
    folders = [(PUBLISHED, folder) for folder in published.built_in_folders()]
    folders += [(IMPORTED, published.imported_folder(dataset.workspace, dataset.manifest.header))]
    for origin, folder in folders:
        if (path := folder / f"{features.fingerprint}.json").exists():
            table = published.read_table(path)
            status = path.with_suffix(".npy").stat()
            key = sha256(ascii((path, status.st_size, status.st_mtime_ns)))
            if (layer := table_layer(key, origin, table, ids)).ids:
                yield layer


def table_layer(
    key: str, origin: str, table: published.PublishedTable, ids: Sequence[str]
) -> Layer:
    layout = Layout(table.info.shape or table.values.shape[1:], table.info.columns)
    rows = {clip_id: row for row, clip_id in enumerate(table.info.checksums)}
    values = table.values.reshape(len(table.values), *layout.shape)

    def read(wanted: Sequence[str]) -> Iterator[tuple[str, Floats]]:
        return ((clip_id, values[rows[clip_id]]) for clip_id in wanted)

    return Layer(key, origin, layout, [clip_id for clip_id in ids if clip_id in rows], read)
