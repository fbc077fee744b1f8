"""A dataset as Arrow batches, typed as Hugging Face types them. Audio is streamed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from instbench.data.columns import Columns, clip_columns
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import Sound, encode_sounds, find_sounds
from instbench.features.store import FeatureTable

_ROWS_PER_BATCH = 10_000
_AUDIO_BYTES_PER_BATCH = 32 * 2**20


@dataclass(frozen=True)
class ArrowView:
    dataset: Dataset
    tables: Sequence[FeatureTable]
    with_audio: bool
    # Labels as Hugging Face's numbered ClassLabel, rather than as text.
    numbered_labels: bool

    @cached_property
    def _fields(self) -> dict[str, tuple[Any, dict[str, Any]]]:
        """Each column's Arrow type and Hugging Face feature."""
        fields: dict[str, tuple[Any, dict[str, Any]]] = {}
        for name in self._clip_columns:
            kind = "int64" if name in ("cv", "grouped") else "string"
            fields[name] = pa.type_for_alias(kind), {"_type": "Value", "dtype": kind}
            if self.numbered_labels and name.startswith("label"):
                fields[name] = pa.int64(), {"_type": "ClassLabel", "names": self.dataset.classes}
        for table in self.tables:
            number = {"_type": "Value", "dtype": "float32"}
            fields[_column(table)] = pa.list_(pa.float32()), {"_type": "List", "feature": number}
        if self.with_audio:
            # Decoding in `datasets` needs torch, so it is off.
            cell = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
            fields["audio"] = cell, {"_type": "Audio", "decode": False}
        return fields

    @cached_property
    def _clip_columns(self) -> Columns:
        clips = self.dataset.clips
        credits = {key: [getattr(clip, key) for clip in clips] for key in ("license", "credit")}
        return clip_columns(self.dataset) | credits

    @cached_property
    def schema(self) -> Any:
        features = {name: feature for name, (_, feature) in self._fields.items()}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        return pa.schema([(name, kind) for name, (kind, _) in self._fields.items()], metadata)

    @cached_property
    def _sounds(self) -> list[Sound]:
        return find_sounds(
            self.dataset.workspace,
            self.dataset.manifest,
            self.dataset.clips,
            "Exporting with audio",
        )

    def batches(self, rows: Sequence[int]) -> Iterator[Any]:
        waiting, audio, size = [], [], 0
        for row in rows:
            waiting.append(row)
            if self.with_audio:
                audio.append(
                    {
                        "bytes": next(encode_sounds([self._sounds[row]]))[1],
                        "path": self._sounds[row].name,
                    }
                )
                size += len(audio[-1]["bytes"])
            if len(waiting) == _ROWS_PER_BATCH or size > _AUDIO_BYTES_PER_BATCH or row == rows[-1]:
                yield self._batch(waiting, audio)
                waiting, audio, size = [], [], 0

    def _batch(self, rows: list[int], audio: list[Any]) -> Any:
        columns = {name: [cells[row] for row in rows] for name, cells in self._clip_columns.items()}
        if self.numbered_labels:
            position = {name: number for number, name in enumerate(self.dataset.classes)}
            for name in columns.keys() & {"label", "label2"}:
                columns[name] = [position.get(label, -1) for label in columns[name]]
        columns |= {_column(table): list(table.values[rows]) for table in self.tables}
        return pa.RecordBatch.from_pydict(columns | {"audio": audio}, self.schema)

    def write_parquet(self, rows: Sequence[int], path: Path) -> None:
        with path.open("wb") as file, pq.ParquetWriter(file, self.schema) as writer:
            for batch in self.batches(rows):
                writer.write_batch(batch)


def _column(table: FeatureTable) -> str:
    return f"features_{table.features.name}"
