"""A label table, and the audio files that it names."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

import msgspec

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.columns import LABEL, describe_clips
from instbench.data.ingest.readers.naming import find_files
from instbench.data.ingest.tables import PATH, UserTable, find_table, named
from instbench.data.rows import Row
from instbench.data.sources import File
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
    return find_files(path, clips, [line for line, _ in table.rows], roots)


def _with_facts(clips: list[Entry], table: UserTable) -> list[Entry]:
    columns = {name: named(table.columns.names, name)[0] for name in _FACTS + _ORIGIN}
    described = []
    for clip, (line, cells) in zip(clips, table.rows, strict=True):
        url, checksum, seconds = (cells[columns[name]] for name in _ORIGIN)
        fields: dict[str, object] = {"path": clip.path} | {
            name: cells[columns[name]] for name in _FACTS
        }
        fields["origin"] = {"url": url, "sha256": checksum, "cut_seconds": seconds or None}
        fields["format"] = posixpath.splitext(clip.path)[1][1:].lower()
        try:
            file = File.from_row(msgspec.convert(fields, Row, strict=False), {})
            described.append(msgspec.structs.replace(clip, file=file))
        except msgspec.ValidationError as error:
            raise InstbenchError(f"{table.columns.source}, line {line}: {error}.") from None
    return described
