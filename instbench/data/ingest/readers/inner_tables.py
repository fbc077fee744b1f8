"""The tables, and the lists of each side's files, that lie in a folder of audio."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.describing import describe
from instbench.data.ingest.readers.finding import Finder, Found, stem_key, written_path
from instbench.data.ingest.readers.frame import NO_COLUMN, Frame
from instbench.data.ingest.readers.group_columns import GROUP_ROLES
from instbench.data.ingest.readers.label_columns import LABEL, flag_columns, no_labels
from instbench.data.ingest.readers.official import note, part_named
from instbench.data.ingest.readers.pattern import pattern_gives
from instbench.data.ingest.readers.split_columns import SPLIT_ROLES
from instbench.data.ingest.readers.table import (
    attach_files,
    path_columns,
    read_frame,
    require_frame,
    require_some,
    take_paths,
    usual_starts,
)
from instbench.data.ingest.readers.time_columns import names_times
from instbench.data.ingest.tables import TABLE_SUFFIXES, read_text_table
from instbench.data.rows import Exclusion
from instbench.errors import InstbenchError, count, some
from instbench.progress import log


@dataclass
class _Table:
    # Relative to the source.
    name: str
    frame: Frame
    cells: list[str]
    found: Found


def list_inner_tables(
    root: Path, audio: Sequence[str], others: Sequence[str], options: BuildOptions
) -> Listing | None:
    """The clips as the folder's own tables describe them; None if no table does."""
    names = [name for name in others if name.lower().endswith(TABLE_SUFFIXES)]
    declared = [name for name in names if PurePosixPath(name).stem.lower() == "metadata"]
    # A JSON file of that name as often describes the dataset as its clips.
    frames = {
        name: require_frame(root / name, options)
        for name in declared
        if not name.lower().endswith(".json")
    }
    is_declared = bool(frames)
    if names and not frames:
        stems = set(map(stem_key, audio))
        frames = {
            name: frame
            for name in names
            if stem_key(name.rpartition(".")[0]) not in stems
            and (frame := _about_the_audio(root / name, stems, options))
        }
    if not frames:
        return None
    finder = Finder()
    tables = [_find(root, name, frame, finder, options) for name, frame in frames.items()]
    if not _cover_once(root, tables, len(audio), is_declared, options):
        return None
    frame = Frame.stacked(root, [table.frame for table in tables])
    cells = [cell for table in tables for cell in table.cells]
    parts = {t.name: _part_of(t.name) for t in tables}
    if not all(parts.values()) or len(set(parts.values())) < 2:
        parts = dict.fromkeys(parts, "")
    by_row = [parts[table.name] for table in tables for _ in table.cells]
    listing = describe(frame, cells, options, by_row, needs_labels=False)
    # A column that wasn't recognised may be the label, which the folders must not replace.
    unread = is_declared and any(entry.attributes for entry in listing.entries)
    if unread and "labels" not in listing.account and not options.pattern:
        raise no_labels(frame)
    found = [table.found for table in tables for _ in table.cells]
    attach_files(listing, frame, found, cells, os.path.abspath(options.audio or root))
    listing.documents = [root / table.name for table in tables]
    if "labels" in listing.account:
        listing.account["labels"] += f", in {some(parts)}"
    if any(by_row):
        note(listing, f"a table for each side ({some(parts)})")
    return listing


def _about_the_audio(path: Path, stems: set[str], options: BuildOptions) -> Frame | None:
    """The table, if it names files that are here and says something of them that a build uses."""
    try:
        frame = read_frame(path, options)
    except InstbenchError as error:
        if path.suffix.lower() in (".json", ".parquet") or not _mentions(path, stems):
            return None
        raise InstbenchError(f"{error} If it holds no labels, move it out of the folder.") from None
    if frame is None:
        if not part_named(path.stem) and _mentions(path, stems):
            log.warning("%s names these files, but is passed over: it has no header.", path)
        return None
    columns = path_columns(frame.names, options.path_column)
    if frame.exported:
        return None
    if not any(stem_key(written_path(cell)) in stems for c in columns for cell in frame.cells[c]):
        if any(role.candidates(frame.names) for role in SPLIT_ROLES):
            log.warning(
                "%s has splits, but is passed over: no column was found to name these files. "
                "Add one, or choose it with --path-column.",
                path,
            )
        return None
    roles = (LABEL, *GROUP_ROLES, *SPLIT_ROLES)
    if (
        {options.label_column, options.group_column, options.fold_column} - {None, "", NO_COLUMN}
        or any(role.candidates(frame.names) for role in roles)
        or names_times(frame.names)
        or len(flag_columns(frame)) > 1
    ):
        return frame
    if len(frame.names) > 1:
        log.warning("%s is passed over: choose its labels with --label-column to use it.", path)
    return None


def _mentions(path: Path, stems: set[str]) -> bool:
    """Whether a text that can't be read as a table starts its lines with the audio's names."""
    with path.open("rb") as file:
        lines = file.read(2**16).replace(b"\0", b"").decode(errors="replace").splitlines()
    firsts = [line.replace(";", ",").replace("\t", ",").partition(",")[0] for line in lines]
    return 2 * sum(stem_key(written_path(cell.strip('" '))) in stems for cell in firsts) > len(
        lines
    )


def _find(root: Path, name: str, frame: Frame, finder: Finder, options: BuildOptions) -> _Table:
    cells = take_paths(frame, options.path_column)
    folder = (root / name).parent
    # `train.csv` may name the files in `train/`.
    own = [path for path in (folder / Path(name).stem, root / Path(name).stem) if path.is_dir()]
    starts = [*own, *usual_starts(folder)[: 2 if folder == root else None], root]
    within = [*own, folder, root]
    if options.audio:
        starts = within = [Path(options.audio)]
    found = finder.find(cells, starts, within)
    require_some(frame, cells, found)
    return _Table(name, frame, cells, found)


def _cover_once(
    root: Path, tables: Sequence[_Table], files: int, is_declared: bool, options: BuildOptions
) -> bool:
    """Tables that overlap, or that name only a few files, leave a question to the user."""
    named = Counter(file for table in tables for file in set(table.found.files.values()))
    names = some(root / table.name for table in tables)
    if 2 * sum(tables > 1 for tables in named.values()) > min(len(t.found.files) for t in tables):
        fault = f"Several tables describe the same files: {names}."
    elif not is_declared and 2 * len(named) < files:
        fault = f"Only {len(named):,} of the {count(files, 'audio file')} are named in {names}."
    else:
        return True
    if pattern_gives(options.pattern, "label"):
        log.warning("%s The paths alone are read.", fault)
        return False
    raise InstbenchError(
        f"{fault} Give the table to use as the source, or take the labels from the folders with "
        "--pattern '(?P<label>[^/]+)/'."
    )


def _part_of(name: str) -> str:
    path = PurePosixPath(name)
    return next(filter(None, map(part_named, [path.stem, *path.parent.parts[::-1]])), "")


def take_side_lists(listing: Listing, root: Path, others: Sequence[str]) -> None:
    """Sides from files such as `test.txt`, with a clip a line. Unlisted clips may be the rest."""
    lists = {
        name: part
        for name in others
        if name.lower().endswith((".txt", ".csv", ".lst", ".list"))
        and (part := part_named(PurePosixPath(name).stem))
        and root / name not in listing.documents
    }
    if not lists or not listing.root or any(e.part or e.holdout for e in listing.entries):
        return
    stems, finder = {stem_key(path) for path in listing.files}, Finder()
    sides: dict[str, str] = {}
    used = {}
    for name, part in lists.items():
        if stem_key(name.rpartition(".")[0]) in stems or not _mentions(root / name, stems):
            continue
        lines = read_text_table(root / name).replace("\t", ",").splitlines()
        cells = [written_path(line.partition(",")[0].strip('" ')) for line in lines]
        found = finder.find(cells, [root, (root / name).parent], [root])
        used[name] = part
        for cell, doubt in found.doubts.items():
            raise InstbenchError(f"{root / name} lists {cell!r}, but {doubt}.")
        for file in found.files.values():
            if sides.setdefault(file, part) != part:
                raise InstbenchError(
                    f"{file} is listed for two sides, in {some(used)}. Keep one split's lists."
                )
    if used:
        _place(listing, sides, used)
        listing.documents += [root / name for name in used]


def _place(listing: Listing, sides: Mapping[str, str], lists: Mapping[str, str]) -> None:
    base = os.path.abspath(listing.root or "")
    rest = "" if "train" in lists.values() else "train"
    entries, listing.entries = listing.entries, []
    for entry in entries:
        if part := sides.get(os.path.normpath(f"{base}/{listing.files[entry.path]}"), rest):
            listing.entries.append(replace(entry, part=part))
        else:
            listing.problems.append(Exclusion(entry.path, f"in none of {some(lists)}"))
    note(listing, f"the lists {some(lists)}")
