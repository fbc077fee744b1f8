"""A Hugging Face dataset, local or on the Hub. Nothing here needs torch."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.describing import describe
from instbench.data.ingest.readers.embedded import audio_column, distinct_names, unpack
from instbench.data.ingest.readers.folder import audio_files
from instbench.data.ingest.readers.frame import NO_COLUMN, Frame
from instbench.data.ingest.readers.official import note, part_named
from instbench.data.ingest.readers.table import list_frame, usual_starts
from instbench.data.ingest.readers.time_columns import names_times
from instbench.data.ingest.table_formats import FOLD_NAME
from instbench.data.ingest.tables import TABLE_SUFFIXES, named
from instbench.data.rows import Exclusion
from instbench.data.storage.locations import embedded_folder, known_roots
from instbench.errors import InstbenchError, some
from instbench.files import scratch_folder
from instbench.progress import log
from instbench.workspace import Workspace

_SAVED_MARKERS = ("dataset_dict.json", "state.json")
# A longer list of numbers in a cell is a row of features.
_LONGEST_LIST = 8


def is_huggingface(source: str) -> bool:
    path = Path(source)
    if not path.exists():
        # `owner/name`, unless it looks like a mistyped local path.
        looks_local = Path(source.split("/")[0]).exists() or path.suffix in TABLE_SUFFIXES
        return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)) and not looks_local
    if path.is_file():
        return path.suffix.lower() == ".parquet"
    # A stray table in a folder of audio doesn't make it a Hugging Face dataset.
    return _is_saved(path) or (bool(_stored_files(path)) and not audio_files(path))


def _is_saved(path: Path) -> bool:
    has_marker = any((path / name).is_file() for name in _SAVED_MARKERS)
    return has_marker and (any(path.glob("*.arrow")) or any(path.glob("*/*.arrow")))


def _stored_files(path: Path, suffix: str = "parquet") -> list[Path]:
    return [
        *path.glob(f"*.{suffix}"),
        *path.glob(f"*/*.{suffix}"),
        *path.glob(f"data/*/*.{suffix}"),
    ]


def list_huggingface(workspace: Workspace, source: str, options: BuildOptions) -> Listing:
    frames, own_paths, files = [], [], []
    with _opened(workspace, source, options.config) as splits:
        for name, split in splits.items():
            column = audio_column(source, split, options.path_column)
            where = f"{source} ({name})" if len(splits) > 1 else source
            frames.append(_frame(where, split, column))
            if column:
                for own_path, file in unpack(workspace, where, split, column):
                    own_paths.append(own_path)
                    files.append(file)
    names = [name for name, frame in zip(splits, frames, strict=True) for _ in range(frame.size)]
    if not names:
        raise InstbenchError(f"{source} has no rows.")
    frame = Frame.stacked(source, frames)
    parts = _take_split_names(frame, names) if options.fold_column != NO_COLUMN else []
    path = Path(source)
    if files:
        listing = _list_embedded(frame, own_paths, files, parts, options)
        listing.root = embedded_folder(workspace)
    else:
        folder = path.parent if path.is_file() else path
        starts = [*usual_starts(folder), Path.cwd(), *known_roots(workspace)]
        listing = list_frame(frame, options, starts, [folder], [], parts)
    if parts:
        note(listing, f"the splits {some(splits)}")
    stored = [path] if path.is_file() else _stored_files(path) + _stored_files(path, "arrow")
    listing.documents += stored
    return listing


@contextmanager
def _opened(workspace: Workspace, source: str, config: str | None) -> Iterator[dict[str, Any]]:
    import datasets

    path = Path(source)
    if not path.exists():
        log.info("%s is not a local path, so it is looked up on the Hugging Face Hub.", source)
    datasets.disable_progress_bars()
    # `datasets` knows a local folder by its base name alone, so each reading gets a fresh cache.
    with scratch_folder(workspace.cache) as scratch:
        cache = str(scratch if path.exists() else workspace.cache / "huggingface")
        try:
            if _is_saved(path):
                loaded = datasets.load_from_disk(source)
            elif path.is_file():
                loaded = datasets.Dataset.from_parquet(source, cache_dir=cache)
            else:
                location = str(path.resolve()) if path.exists() else source
                chosen = {"name": config} if config else {}
                loaded = datasets.load_dataset(location, cache_dir=cache, **chosen)
        except Exception as error:  # Network, format and loader errors share no base class.
            advice = "If it is a folder of audio files, download it and give its path."
            if "config" in str(error).lower():
                advice = "Choose a configuration with --config."
            cause = str(error.__cause__ or error).partition("\nExample of usage")[0]
            raise InstbenchError(
                f"Can't open {source} as a Hugging Face dataset: {cause}\n{advice}"
            ) from error
        yield dict(loaded) if isinstance(loaded, dict) else {"train": loaded}


def _frame(where: str, split: Any, audio: str | None) -> Frame:
    """A split's columns as text. Each split numbers its classes in its own way."""
    columns = []
    for name, kind in split.features.items():
        item = getattr(kind, "feature", kind)
        is_numbers = item is not kind and str(getattr(item, "dtype", "")).startswith("float")
        is_media = hasattr(kind, "decode") or isinstance(kind, dict)
        if name == audio or is_media or name.startswith("features_"):
            continue
        if is_numbers and len(split) and len(split.data[name][0].as_py() or ()) > _LONGEST_LIST:
            continue
        values = split.data[name].to_pylist()
        if classes := getattr(item, "names", None):
            values = [_class_names(value, classes, where) for value in values]
        columns.append((name, values))
    return replace(Frame.of_columns(where, columns), size=len(split))


def _class_names(value: Any, classes: list[str], where: str) -> Any:
    if isinstance(value, list):
        return [_class_names(item, classes, where) for item in value]
    if value is not None and value >= len(classes):
        raise InstbenchError(f"{where} names {len(classes)} classes, but has the label {value}.")
    return None if value is None or value < 0 else classes[value]


def _take_split_names(frame: Frame, names: list[str]) -> list[str]:
    """Each row's side. Splits that are folds become a column of folds."""
    distinct = sorted(set(names))
    if len(distinct) < 2 or frame.exported:
        return []
    if all(map(FOLD_NAME.fullmatch, distinct)):
        if not named(frame.names, "fold"):
            frame.names.append("fold")
            frame.cells.append(names)
        return []
    parts = {name: part_named(name) for name in distinct}
    if odd := [name for name, part in parts.items() if not part]:
        raise InstbenchError(
            f"{frame.source} has splits that are neither sides nor folds: {some(map(repr, odd))}. "
            f"Call them train, validation, test or unused, or add --fold-column {NO_COLUMN}."
        )
    return [parts[name] for name in names]


def _list_embedded(
    frame: Frame, own_paths: list[str], files: list[str], parts: list[str], options: BuildOptions
) -> Listing:
    if len(files) != frame.size:
        raise InstbenchError(f"{frame.source} has audio in only some of its splits.")
    stated = frame.take_named("path") or [""] * frame.size
    if frame.exported and named(frame.names, "start"):
        # The audio of an exported segment is that segment alone.
        options = replace(options, start_column=NO_COLUMN)
        starts = frame.cells[named(frame.names, "start")[0]]
        frame.names.append("cut_from")
        frame.cells.append([start and path for start, path in zip(starts, stated, strict=True)])
        stated = [""] * frame.size
    written = [mine or its for mine, its in zip(stated, own_paths, strict=True)]
    paths = distinct_names(written, files, share=names_times(frame.names))
    listing = describe(frame, paths, options, parts)
    entries, listing.entries = listing.entries, []
    for entry, file in zip(entries, files, strict=True):
        if file:
            listing.entries.append(entry)
            listing.files[entry.path] = file
        else:
            listing.problems.append(Exclusion(entry.path, "the row has no audio"))
    return listing
