"""A Hugging Face dataset with an audio column, local or on the Hub. Nothing here needs torch."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from instbench.audio import read_file
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.columns import describe_clips
from instbench.data.ingest.readers.folder import audio_files
from instbench.data.ingest.readers.naming import find_files
from instbench.data.ingest.readers.paths import clip_path, official_sides
from instbench.data.ingest.tables import Columns, Role
from instbench.data.rows import Exclusion
from instbench.data.storage.locations import embedded_folder, keep_embedded, known_roots
from instbench.errors import InstbenchError
from instbench.progress import log
from instbench.workspace import Workspace

_SAVED_MARKERS = ("dataset_dict.json", "state.json")
_AUDIO = Role("audio", "audio", option="--path-column")


def is_huggingface(source: str) -> bool:
    path = Path(source)
    if not path.exists():
        # `owner/name`, unless it looks like a mistyped local path.
        looks_local = Path(source.split("/")[0]).exists() or path.suffix in (".csv", ".tsv")
        return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source)) and not looks_local
    if _is_saved(path) or path.suffix == ".parquet":
        return True
    # A stray table in a folder of audio doesn't make it a Hugging Face dataset.
    return any([*path.glob("*.parquet"), *path.glob("data/*.parquet")]) and not audio_files(path)


def _is_saved(path: Path) -> bool:
    has_marker = any((path / name).is_file() for name in _SAVED_MARKERS)
    return has_marker and (any(path.glob("*.arrow")) or any(path.glob("*/*.arrow")))


def list_huggingface(workspace: Workspace, source: str, options: BuildOptions) -> Listing:
    import datasets

    parts = _load(workspace, source)
    sides = official_sides(set(parts))
    table = datasets.concatenate_datasets(list(parts.values()))
    part_names = [name for name, part in parts.items() for _ in range(len(part))]
    audio_column = _audio_column(source, table, options)
    columns = Columns(source, [name for name in table.column_names if name != audio_column])

    def read(column: int) -> list[str]:
        name = columns.names[column]
        return [_text(value, table.features[name]) for value in table.data[name].to_pylist()]

    paths = read(columns.names.index("path")) if "path" in columns.names else [""] * len(table)
    if audio_column:
        own_paths, files = _unpack(workspace, table, audio_column)
        paths = _unique([mine or its for mine, its in zip(paths, own_paths, strict=True)], files)
    elif not all(paths):
        raise InstbenchError(f"{source} has neither an audio column nor a path for each row.")
    clips = [
        replace(clip, holdout=clip.holdout or sides.get(part))
        for clip, part in zip(
            describe_clips(paths, columns, read, options), part_names, strict=True
        )
    ]
    if not audio_column:
        roots = [Path(options.audio)] if options.audio else [Path(source), *known_roots(workspace)]
        return find_files(source, clips, range(len(clips)), roots)
    listing = Listing(root=embedded_folder(workspace))
    for clip, file in zip(clips, files, strict=True):
        if file:
            listing.entries.append(clip)
            listing.files[clip.path] = file
        else:
            listing.problems.append(Exclusion(clip.path, "the row has no audio"))
    return listing


def _load(workspace: Workspace, source: str) -> dict[str, Any]:
    import datasets

    path, cache = Path(source), str(workspace.cache / "huggingface")
    if not path.exists():
        log.info("%s is not a local path, so it is looked up on the Hugging Face Hub.", source)
    datasets.disable_progress_bars()
    try:
        if _is_saved(path):
            loaded = datasets.load_from_disk(source)
        elif path.is_file():
            loaded = datasets.load_dataset("parquet", data_files=source, cache_dir=cache)
        else:
            location = str(path.resolve()) if path.exists() else source
            loaded = datasets.load_dataset(location, cache_dir=cache)
    except Exception as error:  # Network, format and loader errors share no base class.
        raise InstbenchError(
            f"Can't open {source} as a Hugging Face dataset: {error}\n"
            "If it is a folder of audio files, download it and give its path."
        ) from error
    return dict(loaded) if isinstance(loaded, dict) else {"train": loaded}


def _audio_column(source: str, table: Any, options: BuildOptions) -> str | None:
    import datasets

    names = [
        name
        for name, kind in table.features.items()
        if isinstance(kind, datasets.Audio) or (isinstance(kind, dict) and "bytes" in kind)
    ]
    if len(names) > 1 or options.path_column:
        return names[Columns(source, names).require(_AUDIO, options.path_column)]
    return names[0] if names else None


def _text(value: Any, kind: Any) -> str:
    if isinstance(value, list):
        return "+".join(_text(item, kind.feature) for item in value)
    if value is None:
        return ""
    if hasattr(kind, "names"):
        return kind.names[value] if value >= 0 else ""
    return str(value).strip()


def _unpack(workspace: Workspace, table: Any, column: str) -> tuple[list[str], list[str]]:
    """Save each row's audio under its checksum; return the rows' own paths, and those files."""
    paths, files = [], []
    for batch in table.select_columns(column).with_format("arrow").iter(batch_size=16):
        for cell in batch[column].to_pylist():
            path, content = (cell or {}).get("path") or "", (cell or {}).get("bytes")
            if content is None and Path(path).is_file():
                content = read_file(Path(path))
            paths.append(path)
            files.append("" if content is None else keep_embedded(workspace, content))
    return paths, files


def _unique(paths: list[str], files: list[str]) -> list[str]:
    """Safe, distinct names. Where names collide, the checksum tells the clips apart."""
    names = []
    for written, file in zip(paths, files, strict=True):
        path = PurePosixPath(written.replace("\\", "/"))
        local = path.is_absolute() or ".." in path.parts or ":" in written[:2]
        names.append(
            clip_path(path.name if local else str(path)).lstrip(".") or file[3:19] or "row"
        )
    counts, seen = Counter(names), Counter[str]()
    for row, (name, file) in enumerate(zip(names, files, strict=True)):
        if counts[name] > 1:
            seen[name + file] += 1
            names[row] = f"{file[3:15]}-{seen[name + file]}/{name}"
    return names
