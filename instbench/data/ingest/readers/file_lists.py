"""Lists of each side's or fold's clips, such as `test.txt` and `fold3.txt`."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.readers.finding import Finder, stem_key, written_path
from instbench.data.ingest.readers.official import note, number_folds, part_named
from instbench.data.ingest.table_formats import FOLD_NAME
from instbench.data.ingest.tables import read_text_table, words_of
from instbench.data.labels import label_key
from instbench.data.rows import Exclusion
from instbench.errors import InstbenchError, some

_SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list")
_CLASS_WORDS = {"class", "classes", "label", "labels", "categories"}


def is_list(name: str) -> bool:
    """Whether a file is named as a side's or a fold's list is."""
    return name.lower().endswith(_SUFFIXES) and bool(_side(name) or fold_of(name))


def _side(name: str) -> str:
    return part_named(re.sub("(?i)evaluate", "eval", PurePosixPath(name).stem))


def fold_of(name: str) -> str:
    """The fold of `fold1.txt`, `fold1_test.txt` or `fold1/test.txt`."""
    found = FOLD_NAME.search(name if _side(name) else PurePosixPath(name).stem)
    return found[0] if found else ""


def naming_cells(text: str, stems: set[str]) -> list[str]:
    """Each line's first cell, if those mostly name these files. A label may follow it."""
    lines = [line for line in text.splitlines() if line.strip()]
    # pandas numbers its rows in a first column with no name.
    column = int(text.startswith(","))
    for marks in (r"[,;\t]", r"\s+(?=\S+\s*$)", r"\s+"):
        firsts = ("".join(re.split(marks, line)[column : column + 1]) for line in lines)
        cells = [written_path(cell.strip('" ')) for cell in firsts]
        if 2 * sum(stem_key(cell) in stems for cell in cells) > len(cells):
            return cells
    return []


def take_lists(listing: Listing, root: Path, others: Sequence[str]) -> None:
    """Give the entries the sides or folds that lists state, unless they have their own."""
    names = [name for name in others if is_list(name)]
    if not names or not listing.root:
        return
    stems = set(map(stem_key, listing.files))
    names = [name for name in names if stem_key(name.rpartition(".")[0]) not in stems]
    entries = listing.entries
    # Each fold's training list only repeats the other folds.
    tested = [name for name in names if fold_of(name) and _side(name) != "train"]
    if len(set(map(fold_of, tested))) > 1:
        names = [name for name in names if not fold_of(name)]
        tested = [name for name in tested if _side(name) != "validation"] or tested
        if all(entry.cv is None for entry in entries):
            _take_folds(listing, root, {name: fold_of(name) for name in tested})
    if not any(entry.part or entry.holdout for entry in entries):
        sided = [name for name in names if _side(name) and root / name not in listing.documents]
        _take_sides(listing, root, {name: _side(name) for name in sided})


def _take_sides(listing: Listing, root: Path, lists: Mapping[str, str]) -> None:
    sides, used = _read(listing, root, lists, "sides")
    if "train" not in map(lists.get, used):
        sides = dict.fromkeys(listing.files, "train") | sides
    if used:
        _keep_listed(listing, sides, used)
        listing.entries = [replace(entry, part=sides[entry.path]) for entry in listing.entries]


def _take_folds(listing: Listing, root: Path, lists: Mapping[str, str]) -> None:
    folds, used = _read(listing, root, lists, "folds")
    if used:
        _keep_listed(listing, folds, used)
        cells = [folds[entry.path] for entry in listing.entries]
        numbers, listing.fold_names["cv"] = number_folds(cells, f"The lists {some(used)}")
        listing.entries = [replace(e, cv=n) for e, n in zip(listing.entries, numbers, strict=True)]


def _keep_listed(listing: Listing, listed: Mapping[str, str], used: Sequence[str]) -> None:
    unlisted = {entry.path for entry in listing.entries} - listed.keys()
    listing.problems += [Exclusion(path, f"in none of {some(used)}") for path in sorted(unlisted)]
    listing.entries = [entry for entry in listing.entries if entry.path in listed]
    note(listing, f"the lists {some(used)}")


def _read(
    listing: Listing, root: Path, lists: Mapping[str, str], kind: str
) -> tuple[dict[str, str], list[str]]:
    """Each listed path's side or fold, and the lists that named any."""
    placed: dict[str, str] = {}
    used = []
    finder, stems = Finder(), set(map(stem_key, listing.files if lists else ()))
    members = defaultdict(list)
    for entry in listing.entries if lists else ():
        for holder in {entry.group, *entry.path.split("/")[:-1]} - {""}:
            members[label_key(holder)].append(entry.path)
    for name, value in lists.items():
        paths = _listed_files(listing, root, name, finder, stems)
        if paths := paths or _listed_members(root / name, members):
            used.append(name)
            listing.documents.append(root / name)
        for path in paths:
            if placed.setdefault(path, value) != value:
                raise InstbenchError(
                    f"{path} is listed for two {kind}, in {some(used)}. Keep one split's lists, "
                    "or add --fold-column none."
                )
    return placed, used


def start_of(path: Path) -> str:
    """Enough of a text, in whatever encoding, to tell what it is about."""
    with path.open("rb") as file:
        return file.read(2**16).replace(b"\0", b"").decode("utf-8-sig", "replace")


def _listed_files(
    listing: Listing, root: Path, name: str, finder: Finder, stems: set[str]
) -> list[str]:
    if not naming_cells(start_of(root / name), stems):
        return []
    cells = naming_cells(read_text_table(root / name), stems)
    found = finder.find(cells, [root, (root / name).parent], [root])
    for cell, doubt in found.doubts.items():
        raise InstbenchError(f"{root / name} lists {cell!r}, but {doubt}.")
    base, files = os.path.abspath(listing.root or ""), set(found.files.values())
    return [p for p, file in listing.files.items() if os.path.normpath(f"{base}/{file}") in files]


def _listed_members(path: Path, members: Mapping[str, Sequence[str]]) -> list[str]:
    """The clips of the singers or songs that a list names, as groups or as folders."""
    if _CLASS_WORDS & set(words_of(path.stem)):
        return []
    names = list(filter(None, map(label_key, start_of(path).splitlines())))
    if 2 * sum(name in members for name in names) <= len(names):
        return []
    lines = read_text_table(path).splitlines()
    return [clip for line in lines for clip in members.get(label_key(line), ())]
