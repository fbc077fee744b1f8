"""A dataset as Arrow batches, typed as Hugging Face types them. Audio is streamed."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from instbench.data.columns import ClipTable, clip_table
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import encode_sounds, find_sounds
from instbench.features.table import FeatureTable
from instbench.tasks.base import positions_of

_ROWS_PER_BATCH = 10_000
_AUDIO_BYTES_PER_BATCH = 32 * 2**20
_TYPES = {
    "text": "string",
    "class": "string",
    "flag": "int8",
    "fold": "int64",
    "seconds": "float64",
}


@dataclass(frozen=True)
class ArrowView:
    dataset: Dataset
    tables: Sequence[FeatureTable]
    with_audio: bool
    # Labels as Hugging Face's numbered ClassLabel, rather than as text.
    numbered_labels: bool

    @cached_property
    def clips(self) -> ClipTable:
        table = clip_table(self.dataset, list(map(_column, self.tables)))
        for key in ("license", "credit"):
            table.columns[key] = [getattr(clip, key) for clip in self.dataset.clips]
            table.kinds[key] = "text"
        return table

    @cached_property
    def _numbered(self) -> set[str]:
        kinds = self.clips.kinds
        return {name for name in kinds if kinds[name] == "class" and self.numbered_labels}

    @cached_property
    def schema(self) -> Any:
        # Each column's Arrow type and Hugging Face feature.
        fields: dict[str, tuple[Any, dict[str, Any]]] = {}
        for name, kind in self.clips.kinds.items():
            fields[name] = pa.type_for_alias(_TYPES[kind]), _value(_TYPES[kind])
            if name in self._numbered:
                fields[name] = pa.int64(), {"_type": "ClassLabel", "names": self.dataset.classes}
        for table in self.tables:
            numbers = {"_type": "List", "feature": _value("float32")}
            fields[_column(table)] = pa.list_(pa.float32()), numbers
        if self.with_audio:
            # Decoding in `datasets` needs torch, so it is off.
            cell = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
            fields["audio"] = cell, {"_type": "Audio", "decode": False}
        features = {name: feature for name, (_, feature) in fields.items()}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        return pa.schema([(name, kind) for name, (kind, _) in fields.items()], metadata)

    def batches(self, files: Sequence[str] = ()) -> Iterator[tuple[list[int], Any]]:
        """Each with the rows that it holds, all of which have the same name in `files`."""
        waiting: dict[str, tuple[list[int], list[Any]]] = {}
        size = 0
        for number, (row, cell) in enumerate(self._audio_cells(), start=1):
            rows, cells = waiting.setdefault(files[row] if files else "", ([], []))
            rows.append(row)
            cells.append(cell)
            size += len(cell["bytes"]) if cell else 0
            is_full = number % _ROWS_PER_BATCH == 0 or size > _AUDIO_BYTES_PER_BATCH
            if is_full or number == len(self.dataset):
                yield from ((rows, self._batch(rows, cells)) for rows, cells in waiting.values())
                waiting, size = {}, 0

    def _audio_cells(self) -> Iterator[tuple[int, dict[str, Any] | None]]:
        dataset = self.dataset
        if not self.with_audio:
            yield from ((row, None) for row in range(len(dataset)))
            return
        purpose = "Exporting with audio"
        sounds = find_sounds(dataset.workspace, dataset.manifest, dataset.clips, purpose)
        rows = {sound.name: row for row, sound in enumerate(sounds)}
        for sound, content in encode_sounds(sounds):
            # Readers take the format from the name's end.
            name = f"{sound.name}.wav" if sound.source.position else sound.name
            yield rows[sound.name], {"bytes": content, "path": name}

    def _batch(self, rows: list[int], audio: list[Any]) -> Any:
        columns = {name: [cells[row] for row in rows] for name, cells in self.clips.columns.items()}
        positions = positions_of(self.dataset.classes)
        for name in self._numbered:
            columns[name] = [positions.get(label, -1) for label in columns[name]]
        columns |= {_column(table): list(table.flat[rows]) for table in self.tables}
        return pa.RecordBatch.from_pydict(columns | {"audio": audio}, self.schema)

    def write_parquet(self, folder: Path, files: Sequence[str]) -> None:
        """`files` names each row's file. One pass fills all, so no recording is decoded twice."""
        with ExitStack() as stack:
            writers = {}
            for name in dict.fromkeys(files):
                (folder / name).parent.mkdir(exist_ok=True)
                file = stack.enter_context((folder / name).open("wb"))
                # Looking for repeats or extremes among recordings only takes time.
                plain = (
                    {"use_dictionary": False, "write_statistics": False} if self.with_audio else {}
                )
                writers[name] = stack.enter_context(pq.ParquetWriter(file, self.schema, **plain))
            for rows, batch in self.batches(files):
                writers[files[rows[0]]].write_batch(batch)


def _value(kind: str) -> dict[str, str]:
    return {"_type": "Value", "dtype": kind}


def _column(table: FeatureTable) -> str:
    return f"features_{table.features.name}"
