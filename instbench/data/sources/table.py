"""A label table, and the audio files that it names."""

import os
import posixpath
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from instbench.data.labels import label_key
from instbench.data.manifest import Clip, Exclusion
from instbench.data.sources.columns import LABEL, describe_clips
from instbench.data.sources.listing import BuildOptions, Listing, clip_path
from instbench.data.tables import PATH, Table, find_table, named
from instbench.errors import InstbenchError

# A table with all of these describes downloadable clips fully, so the audio isn't needed.
_FACTS = ("sha256", "bytes", "sample_rate", "channels", "frames")
_ORIGIN = ("url", "url_sha256", "cut_seconds")


def list_table(path: Path, options: BuildOptions, known_roots: Sequence[Path]) -> Listing:
    """List a table's clips. `known_roots` may hold the audio of a table that was exported here."""

    def fit(cells: Sequence[str]) -> int:
        roles = ((PATH, options.path_column), (LABEL, options.label_column))
        found = [
            named(cells, chosen) if chosen else role.candidates(cells) for role, chosen in roles
        ]
        return min(sum(map(bool, found)), len({column for each in found for column in each}))

    table = find_table(path, fit)
    if table is None or not table.rows:
        raise InstbenchError(
            f"{path} has no header with rows below it. Start the table with a row such as "
            "path,label, or name its columns with --path-column and --label-column."
        )

    def read(column: int) -> list[str]:
        return [cells[column] for _, cells in table.rows]

    written = read(table.columns.require(PATH, options.path_column))
    paths = [name and posixpath.normpath(name.replace("\\", "/")) for name in written]
    clips = describe_clips(paths, table.columns, read, options)
    if all(named(table.columns.names, name) for name in _FACTS + _ORIGIN):
        return Listing(_with_facts(clips, table))
    exported = bool(named(table.columns.names, "sha256"))
    folder = path.parent
    usual = [folder, folder / "audio", folder / ".." / "audio", folder / "..", Path.cwd()]
    roots = [Path(options.audio)] if options.audio else [*usual, *(known_roots if exported else [])]
    return _with_files(clips, table, roots)


def _with_facts(clips: list[Clip], table: Table) -> list[Clip]:
    columns = {name: named(table.columns.names, name)[0] for name in _FACTS + _ORIGIN}
    described = []
    for clip, (line, cells) in zip(clips, table.rows, strict=True):
        url, checksum, seconds = (cells[columns[name]] for name in _ORIGIN)
        fields = msgspec.to_builtins(clip) | {name: cells[columns[name]] for name in _FACTS}
        fields["origin"] = {"url": url, "sha256": checksum, "cut_seconds": seconds or None}
        fields["format"] = posixpath.splitext(clip.path)[1][1:].lower()
        try:
            described.append(msgspec.convert(fields, Clip, strict=False))
        except msgspec.ValidationError as error:
            raise InstbenchError(f"{table.columns.source}, line {line}: {error}.") from None
    return described


def _with_files(clips: list[Clip], table: Table, roots: Sequence[Path]) -> Listing:
    finder = _FileFinder()
    sample = [clip.path for clip in clips[:: len(clips) // 200 + 1] if clip.path]
    base = max(roots, key=lambda root: sum(bool(finder.find(str(root), path)) for path in sample))
    base_name = os.path.abspath(base)  # Links keep their names.
    files = [clip.path and finder.find(base_name, clip.path) for clip in clips]
    if not any(files):
        raise InstbenchError(
            f"None of the files in {table.columns.source}, such as {clips[0].path!r}, is in "
            f"{base_name}. Give the folder that the paths start from with --audio."
        )
    folders = {os.path.dirname(file) for file in files if file}
    root = os.path.commonpath(folders)
    if Path(root).is_relative_to(base_name):
        root = base_name
    listing = Listing(root=Path(root))
    for clip, file, (line, _) in zip(clips, files, table.rows, strict=True):
        if file:
            relative = file[len(root) :].replace(os.sep, "/").lstrip("/")
            listing.files[clip_path(relative)] = relative
            listing.clips.append(replace(clip, path=clip_path(relative)))
        elif clip.path:
            listing.problems.append(Exclusion(clip.path, "file not found"))
        else:
            listing.problems.append(Exclusion(f"line {line}", "the row has no path"))
    return listing


class _FileFinder:
    """Finds a file whose name was typed in another letter case or Unicode form."""

    def __init__(self) -> None:
        self._names = cache(self._list)

    def find(self, root: str, path: str) -> str | None:
        return self._existing(os.path.normpath(os.path.join(root, path)))

    def _existing(self, path: str) -> str | None:
        if os.path.lexists(path):
            return path
        above, name = os.path.split(path)
        folder = self._existing(above) if name and above else None
        spellings = self._names(folder).get(label_key(name), []) if folder else []
        return spellings[0] if len(spellings) == 1 else None

    @staticmethod
    def _list(folder: str) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in Path(folder).glob("*"):
            names.setdefault(label_key(path.name), []).append(str(path))
        return names
