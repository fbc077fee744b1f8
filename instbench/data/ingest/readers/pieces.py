"""Files whose names say that they are numbered pieces of one recording."""

import re
from collections import defaultdict

from msgspec.structs import replace

from instbench.data.ingest.listing import Listing
from instbench.data.labels import label_key
from instbench.errors import count

# A bare number, `take2` or `rr2` may as well be a separate performance, so none of them counts.
_PIECE = re.compile(
    r"(?:(?:(?<![a-zA-Z])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:seg|segment|chunk|slice|piece|part|excerpt|window|split)[ _-]?|(?<=[0-9])__)"
    r"([0-9]+)\.\w+\Z"
)
# In `violin__A4__2`, the digit before the underscores is a note's octave.
_NOTE = re.compile(r"(?<![A-Za-z0-9])[A-Ga-g][#bs]?-?[0-9]\Z")
# These words mean nothing else, so more may follow them: `take3_seg02_pp`, `chunk2_take3`.
_INNER_PIECE = re.compile(r"(?<![a-z])(?:seg|segment|chunk|slice)[ _-]?([0-9]+)", re.IGNORECASE)
_HINT = re.compile("__|seg|chunk|slice|piece|part|excerpt|window|split")


def mark_pieces(listing: Listing) -> None:
    by_name = defaultdict(list)
    for row, entry in enumerate(listing.entries):
        folder, _, name = entry.path.rpartition("/")
        if entry.cut_from or not _HINT.search(name.lower()):
            continue
        if not (found := _PIECE.search(name) or _INNER_PIECE.search(name)):
            continue
        stem = name[: found.start()].rstrip(" _-.([")
        tail = name[found.end() :].rpartition(".")[0].strip(" _-.)]")
        if not stem and label_key(tail) not in map(label_key, entry.labels):
            stem = tail
        if found[0].startswith("__") and _NOTE.search(stem):
            continue
        # `take3/seg02.wav` is a piece of `take3`, but `violin/seg02.wav` names no recording.
        holder = label_key(folder.rpartition("/")[2])
        if stem or (holder and holder not in map(label_key, entry.labels) and holder != "audio"):
            by_name[stem or f"{folder}/"].append(
                (f"{folder}/{tail}", int(found[1]), entry.path, row)
            )
    recordings = defaultdict(list)
    for stem, pieces in by_name.items():
        # Pieces may be sorted into class folders; a number that recurs is another recording's.
        recurs = len({piece[1] for piece in pieces}) < len({piece[2] for piece in pieces})
        for place, _, path, row in pieces:
            recordings[f"{place}{stem}" if recurs else stem].append((path, row))
    several = {key: rows for key, rows in recordings.items() if len(dict(rows)) > 1}
    for key, rows in several.items():
        for _, row in rows:
            listing.entries[row] = replace(listing.entries[row], cut_from=key)
    if several:
        files = sum(len(dict(rows)) for rows in several.values())
        example = next(iter(several.values()))[0][0]
        listing.account["pieces"] = (
            f"{count(files, 'file')} of {count(len(several), 'recording')}, such as {example}"
        )
