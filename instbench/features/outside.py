"""The feature set `table`: embeddings that were made elsewhere, matched with clips by path."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from instbench.arrays import Floats
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.ingest.tables import read_text_table
from instbench.errors import InstbenchError, Unavailable, UsageError, count, some, unknown_name
from instbench.features.extractor import Extractor, fingerprint_of
from instbench.features.layers import IMPORTED, Layer
from instbench.features.registry import TABLE
from instbench.features.rows import Layout
from instbench.files import file_sha256
from instbench.progress import log

PARAMETERS = ("file", "paths")

_PATH_COLUMNS = ("path", "filepath", "file_path", "filename", "file_name", "file", "fname")
# Numbers that say which clip a row is, or what its answer is: a model must not see them.
_NOT_FEATURES = re.compile(
    r"(label|class|target|category|instrument|group|fold|split|cv|holdout|grouped|id|index|y)"
    r"(\d|[ _]?(id|idx|index|number))?|start|end|unnamed: \d+|__index_level_\d+__"
    r"|row|idx|level_\d+|.+[ _](id|idx)"
)
# In fewer, a real feature may look like a row's or a class's number by chance.
_FEWEST_ROWS_TO_JUDGE = 10


@dataclass(frozen=True)
class _Embeddings:
    # `take.wav`, or `take.wav#1.5-2.0` for a segment.
    names: Sequence[str]
    values: Floats
    columns: tuple[str, ...] = ()


def _files(folder: Path, params: Mapping[str, Any]) -> list[Path]:
    return [folder / Path(str(params[key])).expanduser() for key in PARAMETERS if key in params]


def table_checksum(folder: Path, params: Mapping[str, Any]) -> str | None:
    """Of the files that a recipe's parameters name, joined or not; None if one is absent."""
    files = _files(
        folder, {**params, **own} if isinstance(own := params.get(TABLE), dict) else params
    )
    if not files or not all(file.is_file() for file in files):
        return None
    return fingerprint_of(*map(file_sha256, files))


def table_extractor(folder: Path, params: Mapping[str, Any]) -> Extractor:
    for unknown in sorted(set(params) - set(PARAMETERS)):
        raise UsageError(unknown_name(f"parameter of {TABLE}", unknown, PARAMETERS))
    files = _files(folder, params)
    if "file" not in params or (files[0].suffix.lower() == ".npy") != ("paths" in params):
        raise UsageError(
            f"Under [feature_params], {TABLE} needs `file`: a CSV or Parquet table with a path "
            "column, or a .npy array. An array, and only that, also needs `paths`: a text file "
            "with each row's path on a line."
        )
    for absent in (file for file in files if not file.is_file()):
        raise Unavailable(f"{absent} is not a file. Its path starts from the workspace.")
    fingerprint = fingerprint_of(TABLE, *map(file_sha256, files))
    return Extractor(TABLE, fingerprint, None, dict(params), table=partial(_layer, files))


def _layer(files: Sequence[Path], dataset: Dataset, clips: Mapping[str, Clip]) -> Layer:
    try:
        table = _read_array(*files) if len(files) > 1 else _read_frame(files[0], dataset)
    except (ValueError, EOFError, csv.Error) as error:
        raise InstbenchError(f"{files[0]} can't be read as embeddings: {error}.") from None
    rows = _match(table, dataset, clips, files[-1])
    _refuse_answers(table, rows, clips, files[0])

    def read(ids: Sequence[str]) -> Any:
        for clip_id in ids:
            if not np.isfinite(values := table.values[rows[clip_id]].astype(np.float32)).all():
                raise InstbenchError(
                    f"{files[0]}: the row of {clips[clip_id].name} has a gap, NaN or infinity. "
                    "Give every clip all its numbers."
                )
            yield clip_id, values

    return Layer(TABLE, IMPORTED, Layout(table.values.shape[1:], table.columns), rows, read)


def _read_array(file: Path, paths: Path) -> _Embeddings:
    values = np.lib.format.open_memmap(file, "r")
    names = [
        line.strip().strip('"') for line in read_text_table(paths).splitlines() if line.strip()
    ]
    names = names[1:] if names and names[0].casefold() in _PATH_COLUMNS else names
    if values.dtype.kind not in "fiub" or values.ndim < 2 or not values.size:
        raise ValueError(f"it must have a row of numbers a clip, not {values.shape} {values.dtype}")
    if len(names) != len(values):
        raise ValueError(
            f"it has {len(values):,} rows, and {paths} has {count(len(names), 'path')}"
        )
    return _Embeddings(names, values)


def _read_frame(file: Path, dataset: Dataset) -> _Embeddings:
    frame = _parsed(file)
    keys = {str(column).strip().casefold(): column for column in frame.columns}
    path = next((keys[key] for key in (*_PATH_COLUMNS, "unnamed: 0", "index") if key in keys), None)
    if path is None or frame.empty:
        raise ValueError(f"it needs rows, and a column called path ({some(frame.columns, 5)})")
    names = frame[path].astype(str).tolist()
    if {"start", "end"} <= keys.keys():
        times = frame[[keys["start"], keys["end"]]].astype(float).round(6).to_numpy().tolist()
        names = [
            n if np.isnan(a) else f"{n}#{a}-{b}" for n, (a, b) in zip(names, times, strict=True)
        ]
    known = {name.casefold() for name in (*dataset.classes, *dataset.manifest.attributes)}
    known = {name for name in known if not name.isdigit()}
    known |= {f"label_{name}" for name in known}
    candidates = [
        c for key, c in keys.items() if not (key in known or _NOT_FEATURES.fullmatch(key))
    ]
    arrays = [c for c in candidates if isinstance(frame[c].iloc[0], np.ndarray | list)]
    if len(arrays) > 1:
        raise ValueError(f"it has several columns of arrays ({some(arrays)}). Keep one")
    columns = arrays or [
        c for c in candidates if c != path and _holds_numbers(frame[c]) and not _counts(frame[c])
    ]
    if not columns:
        raise ValueError("it has no column of numbers")
    if others := [column for column in frame.columns if column not in {path, *columns}]:
        log.info("%s: not used as features: %s.", file.name, some(others))
    if arrays:
        return _Embeddings(names, np.stack(frame[arrays[0]].tolist()).astype(np.float32))
    return _Embeddings(names, frame[columns].to_numpy(np.float32), tuple(map(str, columns)))


def _parsed(file: Path) -> Any:
    import pandas as pd

    if file.suffix.lower() in (".parquet", ".pq"):
        frame = pd.read_parquet(file)
        return frame if isinstance(frame.index, pd.RangeIndex) else frame.reset_index()
    with file.open("rb") as opened:
        start = opened.read(2)
    encoding = "utf-16" if start in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    with file.open(encoding=encoding) as text:
        header, first = text.readline(), text.readline()
    separator = max(",;\t", key=header.count)
    decimal = (
        "," if separator != "," and re.search(r"\d,\d", first.partition(separator)[2]) else "."
    )
    return pd.read_csv(
        file, sep=separator, decimal=decimal, encoding=encoding, skipinitialspace=True
    ).dropna(how="all")


def _holds_numbers(column: Any) -> bool:
    """Text among numbers is a fault, not a reason to leave the column out."""
    import pandas as pd

    if column.dtype.kind in "fiub":
        return bool(column.notna().any())
    if (numbers := pd.to_numeric(column, errors="coerce").notna()).mean() > 0.5:
        for cell in column[~numbers]:
            raise ValueError(f"its column {column.name} has {cell!r} among its numbers")
        return True
    return False


def _counts(column: Any) -> bool:
    """Whether it numbers the rows. Files are often listed by class, which it would give away."""
    steps = np.diff(np.sort(column.to_numpy(float)))
    return len(column) >= _FEWEST_ROWS_TO_JUDGE and bool((steps == 1).all())


def _refuse_answers(
    table: _Embeddings, rows: Mapping[str, int], clips: Mapping[str, Clip], file: Path
) -> None:
    """A column with one whole number for each class is the label, whatever it is called."""
    labels = [clips[clip_id].labels for clip_id in rows]
    kinds, used = len(set(labels)), np.array(list(rows.values()))
    if len(labels) < max(_FEWEST_ROWS_TO_JUDGE, 2 * kinds) or kinds < 2:
        return
    for name, column in zip(table.columns, table.values.T, strict=False):
        if (column == column.round()).all():
            codes = column[used].tolist()
            if len(set(codes)) == len(set(zip(codes, labels, strict=True))) == kinds:
                raise InstbenchError(
                    f"{file}: the column {name} has one number for each class, so it gives the "
                    "answers away. Remove it, or call it label."
                )


def _match(
    table: _Embeddings, dataset: Dataset, clips: Mapping[str, Clip], file: Path
) -> dict[str, int]:
    """Each clip's row. Paths may start higher up than the dataset's, or lower if that is clear."""
    own = {_parts(clip.name): clip for clip in dataset.clips}
    by_ending = defaultdict(list)
    for parts, clip in own.items():
        for start in range(1, len(parts)):
            by_ending[parts[start:]].append(clip)
    by_name: dict[str, int] = {}
    rows: dict[str, int] = {}
    for row, name in enumerate(table.names):
        parts = _parts(name)
        longest = [own[parts[n:]] for n in range(len(parts)) if parts[n:] in own][:1]
        found = longest or by_ending.get(parts, [])
        if len({clip.id for clip in found}) > 1:
            raise InstbenchError(f"{file}: {name} fits several clips. Give their folders too.")
        for clip in found:
            rows.setdefault(clip.id, row)
            first = by_name.setdefault(clip.name, row)
            if first != row and not np.array_equal(table.values[first], table.values[row]):
                raise InstbenchError(
                    f"{file}: {table.names[first]} and {name} are one clip, with different "
                    "values. Keep one row for each clip."
                )
    if missing := [clip.name for clip_id, clip in clips.items() if clip_id not in rows]:
        raise InstbenchError(
            f"{file} has no row for {count(len(missing), 'clip')} of {dataset} "
            f"({some(missing, 3)}). Its paths look like {table.names[0]}; `instbench export` "
            "lists the dataset's."
        )
    return {clip_id: rows[clip_id] for clip_id in clips}


def _parts(name: str) -> tuple[str, ...]:
    parts = re.split(r"[\\/]", unicodedata.normalize("NFC", name.strip()))
    return tuple(part for part in parts if part not in ("", "."))
