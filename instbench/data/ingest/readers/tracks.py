"""Label tracks: a text beside a recording, with a start, an end and a label on each line."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from posixpath import basename

from msgspec.structs import replace

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.readers.time_columns import names_times, seconds
from instbench.data.ingest.table_formats import Line
from instbench.data.ingest.tables import rows_of_any_separator
from instbench.data.rows import Exclusion
from instbench.errors import InstbenchError, count
from instbench.progress import log

_SUFFIXES = (".txt", ".lab", ".tsv", ".csv")
_ENDINGS = ("_labels", "-labels", ".labels", " labels", "_label")
_TEXT_FOLDER = re.compile("(?:annotation|label)[^/]*/", re.IGNORECASE)
_LONGEST_LABEL = 40


def _beside(files: Mapping[str, str], others: Iterable[str]) -> dict[str, str]:
    """Each audio file's text: `take.txt`, `take.wav.txt` or `take_labels.txt`."""
    texts = {}
    for name in others:
        if (stem := name.lower()).endswith(_SUFFIXES):
            stem = stem.rpartition(".")[0]
            ending = next((ending for ending in _ENDINGS if stem.endswith(ending)), "")
            texts[stem.removesuffix(ending)] = name
    return {
        path: text
        for path, file in (files.items() if texts else ())
        if (text := texts.get(file.lower().rpartition(".")[0]) or texts.get(file.lower()))
    }


def _apart(files: Mapping[str, str], others: Sequence[str]) -> dict[str, str]:
    """The same, where a folder such as `annotations` holds the texts and names don't recur."""
    texts = [name for name in others if _TEXT_FOLDER.search(name)]
    names = {path: basename(file) for path, file in files.items()} if texts else {}
    by_name = {basename(name): name for name in texts}
    if len(by_name) < len(texts) or len(set(names.values())) < len(names):
        return {}
    return {path: by_name[name] for path, name in _beside(names, by_name).items()}


def take_tracks(listing: Listing, root: Path, others: Sequence[str], from_table: bool) -> None:
    """Replace each file that has a track by its regions. Bare labels are a last resort."""
    labelled = any(entry.labels for entry in listing.entries)
    texts = _beside(listing.files, others)
    if not texts and not from_table and (texts := _apart(listing.files, others)) and labelled:
        # Beside class folders, they as often hold notes or beats.
        log.warning(
            "Texts such as %s are passed over, and the folders give the labels. If they are label "
            "tracks, put each beside its audio.",
            root / min(texts.values()),
        )
        return
    if not texts:
        return
    entries, tracks, lists, unread = [], [], [], []
    for entry in listing.entries:
        path = root / texts[entry.path] if entry.path in texts else None
        rows = _rows(path) if path else []
        if path and any(map(_is_region, rows)):
            if from_table:
                raise InstbenchError(
                    f"Both {listing.documents[0]} and the track {path} label {entry.path}. Give "
                    "the table as the source or, to use the tracks, move it out of the folder."
                )
            entries += _regions(entry, path, rows, listing.problems)
            tracks.append(path)
        elif path and rows and not labelled and all(map(_is_label, rows)):
            entries.append(replace(entry, labels=tuple(" ".join(cells) for _, cells in rows)))
            lists.append(path)
        else:
            entries.append(entry)
            unread += [path] * bool(rows)
    listing.entries = entries
    listing.documents += tracks + lists
    if tracks:
        listing.account["labels"] = listing.account["times"] = count(len(tracks), "label track")
    elif lists:
        listing.account["labels"] = f"{count(len(lists), 'text')} beside the audio"
    if 2 * len(unread) > len(listing.files):
        log.warning(
            "Texts such as %s hold no start, end and label: they are passed over.", unread[0]
        )


def _rows(path: Path) -> list[Line]:
    try:
        rows = rows_of_any_separator(path, "\t;, ")
    except InstbenchError:
        # A note may be in any encoding, but a track that can't be read must not be lost.
        if path.read_bytes().lstrip(b"\xff\xfe\0")[:1].isdigit():
            raise
        return []
    # Audacity follows a region with its frequencies, after a backslash.
    return [(line, cells) for line, cells in rows if cells[0] != "\\"]


def _is_region(row: Line) -> bool:
    try:
        return len(list(map(seconds, row[1][:2]))) == 2
    except ValueError:
        return False


def _is_label(row: Line) -> bool:
    return len(" ".join(row[1])) <= _LONGEST_LABEL


def _regions(entry: Entry, path: Path, rows: list[Line], problems: list[Exclusion]) -> list[Entry]:
    if names_times(rows[0][1][:2]):
        header, *rows = rows
        if len(header[1]) > 3 or not header[1][1].casefold().startswith(("end", "off", "stop")):
            raise InstbenchError(f"{path}: a label track has just a start, an end and a label.")
    regions = []
    for line, cells in rows:
        if not _is_region((line, cells)):
            raise InstbenchError(
                f"{path}, line {line}: expected a start, an end and a label, not {cells}."
            )
        start, end = map(seconds, cells[:2])
        label = " ".join(cells[2:])
        if start == end:
            reason = f"the label at {start:g} s in {path.name} is a point: drag it into a region"
            problems.append(Exclusion(f"{entry.path}#{start}", reason))
        else:
            labels = (label,) if label else entry.labels
            regions.append(replace(entry, start=start, end=end, labels=labels))
    return regions
