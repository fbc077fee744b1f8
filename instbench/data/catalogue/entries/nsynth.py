"""NSynth: each part has an examples.json, with its notes in audio/."""

import re
import sys
from functools import cache
from pathlib import Path

import msgspec

from instbench.data.catalogue.folder import Folder
from instbench.data.documents import damaged
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.rows import Side
from instbench.errors import InstbenchError

# valid has the instruments of test, so it must not train a model that is scored on test.
_SIDES: dict[str, Side] = {"train": "train", "valid": "unused", "test": "test"}
_ATTRIBUTES = ("part", "source", "pitch", "velocity", "qualities")
_PARTS_BY_SIZE = {289_205: "train", 12_678: "valid", 4_096: "test"}


class _Note(msgspec.Struct):
    instrument_family_str: str
    instrument_str: str
    instrument_source_str: str
    pitch: int
    velocity: int
    qualities_str: tuple[str, ...] = ()


def read(folder: Folder, parts: tuple[str, ...] = tuple(_SIDES)) -> Listing:
    folder.table("examples.json")
    entries: dict[str, Entry] = {}
    for table in folder.tables("examples.json"):
        try:
            notes = msgspec.json.decode(table.read_bytes(), type=dict[str, _Note])
        except ValueError as error:
            raise damaged(table, error) from None
        if (part := _part_of(table, len(notes))) in parts:
            entries |= {name: _entry(part, name, note) for name, note in notes.items()}
    account = {
        "labels": "instrument_family_str",
        "groups": "instrument_str",
        "splits": "holdout is the official train and test parts; valid is on neither side",
        "attributes": ", ".join(_ATTRIBUTES),
    }
    return Listing(list(entries.values()), account=account)


def read_test(folder: Folder) -> Listing:
    listing = read(folder, ("test",))
    listing.entries = [msgspec.structs.replace(note, holdout=None) for note in listing.entries]
    listing.account["splits"] = "made here, as all the notes are from the test part"
    return listing


def _part_of(table: Path, notes: int) -> str:
    named = re.findall("|".join(_SIDES), table.parent.name.lower())
    if part := _PARTS_BY_SIZE.get(notes) or (len(named) == 1 and named[0]):
        return part
    raise InstbenchError(
        f"{table} could be any part of NSynth. Call its folder nsynth-train, nsynth-valid or "
        "nsynth-test."
    )


def _entry(part: str, name: str, note: _Note) -> Entry:
    return Entry(
        path=f"nsynth-{part}/audio/{name}.wav",
        labels=(sys.intern(note.instrument_family_str),),
        group=sys.intern(note.instrument_str),
        holdout=_SIDES[part],
        attributes=_attributes(
            part, note.instrument_source_str, note.pitch, note.velocity, note.qualities_str
        ),
    )


@cache
def _attributes(*facts: str | int | tuple[str, ...]) -> dict[str, str]:
    """One object for all the notes that are alike, as there are 300,000."""
    texts = [" ".join(fact) or "none" if isinstance(fact, tuple) else str(fact) for fact in facts]
    return dict(zip(_ATTRIBUTES, map(sys.intern, texts), strict=True))
