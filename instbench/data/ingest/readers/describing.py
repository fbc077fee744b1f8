"""From the columns of a table, wherever it came from, to an entry for each row."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.finding import public_name, written_path
from instbench.data.ingest.readers.frame import ATTRIBUTE_PREFIX, Frame, all_plain
from instbench.data.ingest.readers.group_columns import read_groups
from instbench.data.ingest.readers.label_columns import no_labels, read_labels
from instbench.data.ingest.readers.pattern import pattern_gives
from instbench.data.ingest.readers.split_columns import read_splits
from instbench.data.ingest.readers.time_columns import read_times
from instbench.data.ingest.table_formats import is_audio
from instbench.data.ingest.tables import Role, named
from instbench.data.rows import Row
from instbench.data.sources import File
from instbench.errors import InstbenchError

_TEXTS = (Role("license", "license licence"), Role("credit", "credit credits attribution"))
# A table with all of these describes downloadable clips fully, so the audio isn't needed.
_FACTS = ("sha256", "bytes", "sample_rate", "channels", "frames")
_ORIGIN = ("url", "url_sha256", "cut_seconds")
# More columns of fractions than this are a table of features.
_MOST_MEASUREMENTS = 20


def describe(
    frame: Frame,
    paths: Sequence[str],
    options: BuildOptions,
    parts: Sequence[str] = (),
    needs_labels: bool = True,
) -> Listing:
    """An entry for each row, at its path. `parts` has the side of each row's own table."""
    listing = Listing()
    fields: dict[str, Sequence[Any]] = {"path": paths}
    if states_files(frame):
        fields["file"] = _files(frame, paths)
    if frame.exported:
        frame.take_named("sha256")
    if times := read_times(frame, options, paths):
        fields |= {"start": times.starts, "end": times.ends}
        listing.account["times"] = times.account
    fields |= read_splits(frame, options.fold_column, parts or [""] * frame.size, listing)
    # The user's choice of groups can't be a class, even if it holds only 0 and 1.
    frame.taken.update(named(frame.names, options.group_column) if options.group_column else ())
    labels = None
    if options.label_column or not pattern_gives(options.pattern, "label"):
        labels = read_labels(frame, options)
        if not labels and needs_labels:
            raise no_labels(frame)
    if labels:
        fields |= {"labels": labels.present} | ({"absent": labels.absent} if labels.absent else {})
        listing.task, listing.account["labels"] = labels.task, labels.account
    if not pattern_gives(options.pattern, "group") and (
        groups := read_groups(frame, options.group_column, labels.present if labels else None)
    ):
        fields["group"], listing.account["groups"] = groups
    for role in _TEXTS:
        for column in role.candidates(frame.free)[:1]:
            fields[role.name] = frame.take(column)
    if cut_from := frame.take_named("cut_from"):
        fields["cut_from"] = cut_from
    if attributes := _attributes(frame):
        fields["attributes"] = [
            {name: cell for name, cell in zip(attributes, row, strict=True) if cell} or None
            for row in zip(*attributes.values(), strict=True)
        ]
    listing.entries = [
        Entry(**dict(zip(fields, values, strict=True)))
        for values in zip(*fields.values(), strict=True)
    ]
    return listing


def _attributes(frame: Frame) -> dict[str, list[str]]:
    """The columns that are left, other than features, local paths and pandas' row numbers."""
    left = [
        column
        for column, name in enumerate(frame.names)
        if column not in frame.taken
        and not re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__", name)
        and (first := next(filter(None, frame.cells[column]), ""))
        and not (is_audio(first) and public_name(written_path(first)) != written_path(first))
    ]
    fractions = {
        column
        for column in left
        if all(
            re.fullmatch(r"-?\d+[.,]\d+(?:e[-+]?\d+)?", cell) for cell in frame.cells[column][:20]
        )
    }
    if len(fractions) <= _MOST_MEASUREMENTS:
        fractions = {c for c in fractions if frame.exported and "." in frame.names[c]}
    attributes = {}
    for column in left:
        if column not in fractions:
            name = frame.names[column].removeprefix(ATTRIBUTE_PREFIX)
            name = frame.names[column] if name in attributes else name
            if name in attributes:
                raise InstbenchError(f"{frame.source} has two columns {name!r}. Rename one.")
            attributes[name] = all_plain(frame.cells[column])
    return attributes


def states_files(frame: Frame) -> bool:
    return all(named(frame.names, name) for name in _FACTS + _ORIGIN)


def _files(frame: Frame, paths: Sequence[str]) -> list[File]:
    blank = [""] * frame.size
    names = (*_FACTS, *_ORIGIN, "start_seconds", "url_bytes")
    cells = {name: frame.take_named(name) or blank for name in names}
    files = []
    for row, path in enumerate(paths):
        url, checksum, seconds = (cells[name][row] for name in _ORIGIN)
        fields: dict[str, object] = {"path": path} | {name: cells[name][row] for name in _FACTS}
        start = cells["start_seconds"][row]
        fields["origin"] = {
            "url": url,
            "sha256": checksum,
            "cut_seconds": seconds or None,
            # A stated 0.0 would be written out, unlike the default.
            **({"start_seconds": start} if start.strip("0.") else {}),
        }
        fields["format"] = posixpath.splitext(path)[1][1:].lower()
        try:
            files.append(File.from_row(msgspec.convert(fields, Row, strict=False), {}))
        except msgspec.ValidationError as error:
            raise InstbenchError(f"{frame.place(row)}: {error}.") from None
    return files
