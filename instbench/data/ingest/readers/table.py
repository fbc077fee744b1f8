"""Label tables, in files or in memory, and the audio files that they name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.describing import describe, states_files
from instbench.data.ingest.readers.finding import (
    Finder,
    Found,
    clip_path,
    public_name,
    written_path,
)
from instbench.data.ingest.readers.frame import Frame, all_plain
from instbench.data.ingest.readers.label_columns import LABEL
from instbench.data.ingest.readers.split_columns import SPLIT_ROLES
from instbench.data.ingest.tables import PATH, Role, find_table, named
from instbench.data.rows import Exclusion
from instbench.errors import InstbenchError

# Where no column is called a path, these may hold the files' names: the first that is there.
_KEYS = [
    Role("path", name, option=PATH.option)
    for name in (
        "samplekey ytid clipid clipname audioid fileid segmentid youtubeid",
        "key",
        "name",
        "recording sample sound",
        "id",
        "uuid uuid4",
    )
]
# Where files in several folders share a name, one of these may say which folder.
_FOLDER = Role("folder", "", "folder subfolder dir directory subdir fold split set subset")
_ONLY_TABLES = re.compile("meta|annotation|label|ground.?truth|csv|table", re.IGNORECASE)


def path_columns(header: Sequence[str], chosen: str | None) -> list[int]:
    if chosen:
        return named(header, chosen)
    return next(filter(None, (role.candidates(header) for role in (PATH, *_KEYS))), [])


def read_frame(path: Path, options: BuildOptions) -> Frame | None:
    """None unless it has a header with rows below it."""

    def fit(cells: Sequence[str]) -> int:
        chosen = options.label_column
        labels = named(cells, chosen) if chosen else LABEL.candidates(cells)
        found = [path_columns(cells, options.path_column), labels]
        score = min(sum(map(bool, found)), len({column for each in found for column in each}))
        return 2 * score or int(len(cells) > 1 and any(r.candidates(cells) for r in SPLIT_ROLES))

    table = find_table(path, fit, options.config)
    return Frame.of_table(table) if table and table.rows else None


def require_frame(path: Path, options: BuildOptions) -> Frame:
    if frame := read_frame(path, options):
        return frame
    raise InstbenchError(
        f"{path} has no header with rows below it. Start the table with a row such as "
        "path,label, or name its columns with --path-column and --label-column."
    )


def take_paths(frame: Frame, chosen: str | None) -> list[str]:
    found = path_columns(frame.names, chosen or ("path" if frame.exported else None))
    if len(found) > 1:
        # Beside a path, its last part tells nothing more.
        found = named(frame.names, "path") or found
    column = found[0] if len(found) == 1 else frame.columns.require(PATH, chosen)
    return list(map(written_path, frame.take(column)))


def list_table(path: Path, options: BuildOptions, known_roots: Sequence[Path]) -> Listing:
    folder = path.parent
    within = [folder, folder / ".." / "audio"]
    if _ONLY_TABLES.search(folder.absolute().name):
        within.append(folder / "..")
    starts = [*usual_starts(folder), Path.cwd(), folder / path.stem]
    listing = list_frame(require_frame(path, options), options, starts, within, known_roots)
    listing.documents.append(path)
    return listing


def usual_starts(folder: Path) -> list[Path]:
    return [folder, folder / "audio", folder / ".." / "audio", folder / ".."]


def list_data_frame(table: Any, options: BuildOptions, known_roots: Sequence[Path]) -> Listing:
    if any(name is not None for name in table.index.names):
        table = table.reset_index(drop=bool(set(table.index.names) & set(table.columns)))
    elif not path_columns(list(map(str, table.columns)), options.path_column):
        table = table.reset_index(names="path")
    values = table.astype(object).where(table.notna(), None)
    frame = Frame.of_columns("The DataFrame", [(name, list(v)) for name, v in values.items()])
    if not frame.size:
        raise InstbenchError("The DataFrame has no rows.")
    here = Path.cwd()
    return list_frame(frame, options, [here, here / "audio"], [here], known_roots)


def list_frame(
    frame: Frame,
    options: BuildOptions,
    starts: Sequence[Path],
    within: Sequence[Path],
    known_roots: Sequence[Path],
    parts: Sequence[str] = (),
) -> Listing:
    """`known_roots` may hold the audio of a table that was exported here."""
    cells = take_paths(frame, options.path_column)
    listing = describe(frame, cells, options, parts)
    if states_files(frame):
        return listing
    if options.audio:
        starts = within = [Path(options.audio)]
    elif named(frame.names, "sha256"):
        starts = [*starts, *known_roots]
    cells, found = find_files(Finder(), frame, cells, starts, within)
    attach_files(listing, frame, [found] * frame.size, cells, found.base)
    return listing


def find_files(
    finder: Finder, frame: Frame, cells: list[str], starts: Sequence[Path], within: Sequence[Path]
) -> tuple[list[str], Found]:
    """The cells, with their folders if another column must give those; and their files."""
    found = finder.find(cells, starts, within)
    columns = {*_FOLDER.candidates(frame.names), *LABEL.candidates(frame.names)}
    readings = {}
    for column in columns if found.doubts else ():
        for prefix in ("", "fold") if named([frame.names[column]], "fold") else ("",):
            folders = all_plain(frame.cells[column])
            paths = [written_path(f"{prefix}{f}/{c}") for f, c in zip(folders, cells, strict=True)]
            again = finder.find(paths, starts, within)
            if all(path in again.files for path in paths):
                readings[tuple(map(again.files.get, paths))] = paths, again
    if len(readings) == 1:
        return readings.popitem()[1]
    if not found.files and not found.doubts:
        raise InstbenchError(
            f"None of the files in {frame.source}, such as {cells[0]!r}, is in {found.base}. "
            "Give their folder with --audio, or the column that names them with --path-column."
        )
    return cells, found


def attach_files(
    listing: Listing, frame: Frame, found: Sequence[Found], cells: Sequence[str], base: str
) -> None:
    """Give each row's entry the path of its file, or else move it among the problems."""
    files = [each.files.get(cell) for each, cell in zip(found, cells, strict=True)]
    root = os.path.commonpath({file.rpartition(os.sep)[0] for file in files if file} or [base])
    if Path(root).is_relative_to(base):
        root = base
    entries, listing.entries, listing.root = listing.entries, [], Path(root)
    for row, (entry, file, cell) in enumerate(zip(entries, files, cells, strict=True)):
        if file:
            relative = file[len(root) :].replace(os.sep, "/").lstrip("/")
            listing.files[path := clip_path(relative)] = relative
            listing.entries.append(entry if path == entry.path else replace(entry, path=path))
        elif cell:
            reason = found[row].doubts.get(cell, "file not found")
            listing.problems.append(Exclusion(public_name(cell), reason))
        else:
            line = frame.place(row).rpartition(", ")[2]
            listing.problems.append(Exclusion(line, "the row has no path"))
