"""The tables that lie in a folder of audio."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.describing import describe
from instbench.data.ingest.readers.file_lists import fold_of, is_list, naming_cells, start_of
from instbench.data.ingest.readers.finding import Finder, clip_path, holding, stem_key, written_path
from instbench.data.ingest.readers.frame import NO_COLUMN, Frame
from instbench.data.ingest.readers.group_columns import GROUP_ROLES
from instbench.data.ingest.readers.joining import InnerTable, Mismatch, files_of, join, layers
from instbench.data.ingest.readers.label_columns import LABEL, flag_columns, no_labels
from instbench.data.ingest.readers.official import note, part_named
from instbench.data.ingest.readers.pattern import pattern_gives
from instbench.data.ingest.readers.split_columns import SPLIT_ROLES
from instbench.data.ingest.readers.table import (
    attach_files,
    find_files,
    path_columns,
    read_frame,
    require_frame,
    take_paths,
    usual_starts,
)
from instbench.data.ingest.readers.time_columns import names_times
from instbench.data.ingest.table_formats import read_record
from instbench.data.ingest.tables import PATH, TABLE_SUFFIXES, Role, named, words_of
from instbench.errors import InstbenchError, count, some
from instbench.progress import log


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
    finder = Finder()
    tables = [
        _find(root, name, f, options.path_column, finder, options) for name, f in frames.items()
    ]
    wanted = _unstated_roles(list(frames.values()), options) if is_declared else None
    stems = set(map(stem_key, audio)) if len(names) > len(frames) else set()
    for name in names:
        if name in frames or stem_key(name.rpartition(".")[0]) in stems:
            continue
        # A contest's sample submission holds made-up labels.
        if "submission" in words_of(PurePosixPath(name).stem):
            continue
        if wanted is None:
            about = _about_the_audio(root / name, stems, options)
        else:
            about = None if is_list(name) else _supplement(root / name, stems, wanted, options)
        if about:
            tables.append(_find(root, name, *about, finder, options))
    if not tables:
        return _list_records(root, audio, others, options)
    if not (joined := _as_one(root, tables, len(frames), len(audio), options)):
        return None
    frame, tables, supplements = joined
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
    listing.documents = [root / table.name for table in (*tables, *supplements)]
    if supplements:
        listing.account["joined"] = some(table.name for table in supplements)
    if "labels" in listing.account:
        listing.account["labels"] += f", in {some(parts)}"
    if any(by_row):
        note(listing, f"a table for each side ({some(parts)})")
    return listing


def _list_records(
    root: Path, audio: Sequence[str], others: Sequence[str], options: BuildOptions
) -> Listing | None:
    """`take.json` beside `take.wav` is that file's row, if most files have one with a label."""
    beside = {name[:-5]: name for name in others if name.lower().endswith(".json")}
    names = {file: name for file in audio if (name := beside.get(file.rpartition(".")[0]))}
    if 2 * len(names) <= len(audio) or not _is_labelled(root / min(names.values()), options):
        return None
    records = [read_record(root / name) for name in names.values()]
    headings = dict.fromkeys(heading for record in records for heading in record)
    frame = Frame.of_columns(root, [(h, [record.get(h) for record in records]) for h in headings])
    frame.place = lambda row: str(root / list(names.values())[row])
    frame.taken.update(PATH.candidates(frame.names))
    paths = list(map(clip_path, names))
    listing = describe(frame, paths, options, needs_labels=False)
    listing.root, listing.files = root, dict(zip(paths, names, strict=True))
    listing.documents = [root / name for name in names.values()]
    if "labels" in listing.account:
        listing.account["labels"] += ", in the JSON file beside each clip"
    return listing


def _is_labelled(path: Path, options: BuildOptions) -> bool:
    try:
        headings = list(read_record(path))
    except InstbenchError:
        return False
    if options.label_column:
        return bool(named(headings, options.label_column))
    return any(named(headings, usual) for usual in ("label", "labels", "class", "instrument"))


def _unstated_roles(frames: Sequence[Frame], options: BuildOptions) -> list[Role]:
    """What another table may add to `metadata.csv`."""
    kinds = ((GROUP_ROLES, options.group_column), (SPLIT_ROLES, options.fold_column))
    return [
        role
        for roles, chosen in kinds
        if chosen != NO_COLUMN and not any(r.candidates(f.names) for r in roles for f in frames)
        for role in roles
    ]


def _supplement(
    path: Path, stems: set[str], wanted: Sequence[Role], options: BuildOptions
) -> tuple[Frame, str] | None:
    try:
        frame = read_frame(path, options) if wanted else None
    except InstbenchError:
        return None
    if not frame or frame.exported or not any(role.candidates(frame.names) for role in wanted):
        return None
    column = _naming_column(frame, stems, options.path_column)
    return None if column is None else (frame, column)


def _naming_column(frame: Frame, stems: set[str], chosen: str | None) -> str | None:
    """The heading over these files' names: blank for a usual one, None if there is none."""
    usual = path_columns(frame.names, chosen)
    if any(stem_key(written_path(cell)) in stems for c in usual for cell in frame.cells[c]):
        return chosen or ""
    others = set(range(len(frame.names))).difference(usual, LABEL.candidates(frame.names))
    for column in usual if chosen else [*usual, *sorted(others)]:
        sample = frame.cells[column][:200]
        # Any column of small numbers fits files that are numbered.
        cells = {cell for cell in sample if column in usual or not cell.isdigit()} - {""}
        if column in usual or 2 * len(cells) > len(sample):
            whole = [cell for cell in cells if stem_key(written_path(cell)) in stems]
            fitting = whole or [c for c, held in holding(cells, stems).items() if len(held) == 1]
            if 2 * len(fitting) > len(cells):
                return frame.names[column]
    return None


def _about_the_audio(
    path: Path, stems: set[str], options: BuildOptions
) -> tuple[Frame, str] | None:
    """The table, with its column of names, if it says something of these files that is used."""
    try:
        frame = read_frame(path, options)
    except InstbenchError as error:
        if path.suffix.lower() in (".json", ".parquet") or not _mentions(path, stems):
            return None
        raise InstbenchError(f"{error} If it holds no labels, move it out of the folder.") from None
    if frame is None:
        if not is_list(path.name) and _mentions(path, stems):
            log.warning("%s names these files, but is passed over: it has no header.", path)
        return None
    if frame.exported:
        return None
    if (column := _naming_column(frame, stems, options.path_column)) is None:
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
        return frame, column
    if len(frame.names) > 1 and not is_list(path.name):
        log.warning("%s is passed over: choose its labels with --label-column to use it.", path)
    return None


def _mentions(path: Path, stems: set[str]) -> bool:
    """Whether a text that can't be read as a table lists the audio's names."""
    return bool(naming_cells(start_of(path), stems))


def _find(
    root: Path, name: str, frame: Frame, column: str | None, finder: Finder, options: BuildOptions
) -> InnerTable:
    cells = take_paths(frame, column)
    folder = (root / name).parent
    # `train.csv` may name the files in `train/`.
    own = [path for path in (folder / Path(name).stem, root / Path(name).stem) if path.is_dir()]
    starts = [*own, *usual_starts(folder)[: 2 if folder == root else None], root]
    within = [*own, folder, root]
    if options.audio:
        starts = within = [Path(options.audio)]
    return InnerTable(name, frame, *find_files(finder, frame, cells, starts, within))


def _as_one(
    root: Path, tables: Sequence[InnerTable], declared: int, audio: int, options: BuildOptions
) -> tuple[Frame, list[InnerTable], list[InnerTable]] | None:
    """One frame, the tables that give its rows, and those that add columns.

    Tables that disagree, or that name only a few files, leave a question to the user.
    """
    rest = sorted(
        tables[declared:], key=lambda t: (not LABEL.candidates(t.frame.names), is_list(t.name))
    )
    main, *others = layers([*tables[:declared], *rest])
    main.sort(key=lambda table: table.name)
    frame, files = Frame.stacked(root, [table.frame for table in main]), files_of(main)
    covered = len(set(files) - {""}) + sum(len(table.found.doubts) for table in main)
    names = some(sorted(root / table.name for table in tables))
    sided = any(is_list(table.name) for table in main)
    try:
        for layer in others:
            if sided and any(is_list(t.name) and not fold_of(t.name) for t in layer):
                raise Mismatch("more than one gives their sides")
            join(frame, files, layer, not sided and all(is_list(table.name) for table in layer))
    except Mismatch as mismatch:
        reason = str(mismatch).replace(os.path.abspath(root) + os.sep, "")
        fault = f"Several tables describe the same files, and {reason}: {names}."
    else:
        if declared or 2 * covered >= audio:
            # The lists among them are read again, for their sides.
            return frame, main, [t for layer in others for t in layer if not is_list(t.name)]
        fault = f"Only {covered:,} of the {count(audio, 'audio file')} are named in {names}."
    if pattern_gives(options.pattern, "label"):
        log.warning("%s The paths alone are read.", fault)
        return None
    raise InstbenchError(
        f"{fault} Give the table to use as the source, or take the labels from the folders with "
        "--pattern '(?P<label>[^/]+)/'."
    )


def _part_of(name: str) -> str:
    path = PurePosixPath(name)
    return next(filter(None, map(part_named, [path.stem, *path.parent.parts[::-1]])), "")
