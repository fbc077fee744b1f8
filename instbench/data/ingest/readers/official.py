"""Official sides and folds: their names, the folders that state them, and what then trains."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.table_formats import FOLD_NAME, plain
from instbench.data.ingest.tables import words_of
from instbench.data.labels import label_key
from instbench.data.rows import MAX_FOLDS, Exclusion, Side
from instbench.errors import InstbenchError, count, some
from instbench.progress import log

_PARTS = (
    dict.fromkeys(["train", "training"], "train")
    | dict.fromkeys(["test", "testing", "eval", "evaluation"], "test")
    | dict.fromkeys(["val", "valid", "validation", "validate", "dev", "development"], "validation")
    | {"unused": "unused"}
)
_WORD = re.compile(f"({'|'.join(_PARTS)})(?:set|data)?[0-9]*")


def part_named(name: str) -> str:
    """The side that a name such as `Test` or `nsynth-valid` states; empty if none."""
    parts = {_PARTS[found[1]] for word in words_of(name) if (found := _WORD.fullmatch(word))}
    return parts.pop() if len(parts) == 1 else ""


def _beside_part(name: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(name) if not _WORD.fullmatch(word))


def number_folds(cells: Sequence[str], where: str) -> tuple[list[int | None], tuple[str, ...]]:
    """Folds of any names, numbered from 0 in natural order; and those names."""
    keys = {
        cell: re.sub("[0-9]+", lambda digits: digits[0].zfill(12), label_key(plain(cell)))
        for cell in sorted(set(cells) - {""})
    }
    shapes = defaultdict(list)
    for cell, key in keys.items():
        shapes[re.sub("[0-9]+", "0", key)].append(cell)
    commonest = max(shapes.values(), key=len, default=[])
    if len(shapes) > 1 and ("0" in shapes or len({keys[cell] for cell in commonest}) > 1):
        odd = sorted(keys.keys() - set(shapes.get("0", commonest)))
        raise InstbenchError(f"{where}: {some(map(repr, odd))} among numbered folds. Correct it.")
    names = {key: plain(cell) for cell, key in keys.items()}
    order = {key: number for number, key in enumerate(sorted(names))}
    if not 2 <= len(order) < MAX_FOLDS:
        raise InstbenchError(f"{where}: expected 2 to {MAX_FOLDS - 1} folds, not {len(order)}.")
    return [order[keys[cell]] if cell else None for cell in cells], tuple(
        map(names.get, order, order)
    )


@dataclass
class Folder:
    """What the names on the way to a folder state."""

    side: str = ""
    fold: str = ""
    others: list[str] = field(default_factory=list)


def read_folders(paths: Iterable[str]) -> dict[str, Folder]:
    """By each folder that holds one of the paths."""
    chains = {f: tuple(filter(None, f.split("/"))) for f in {p.rpartition("/")[0] for p in paths}}
    children = defaultdict(set)
    for chain in chains.values():
        for depth, name in enumerate(chain):
            children[chain[:depth]].add(name)
    sides = {above: _sides_among(names) for above, names in children.items()}
    folders = {}
    for path, chain in chains.items():
        folder = folders[path] = Folder()
        for depth, name in enumerate(chain):
            if not folder.side and name in sides[chain[:depth]]:
                folder.side = name
            elif not folder.fold and FOLD_NAME.fullmatch(name):
                folder.fold = name
            else:
                folder.others.append(name)
    return folders


def _sides_among(siblings: set[str]) -> set[str]:
    """`train` may be a class, and so may `steam train` and `test tone`: a side has its opposite."""
    parts = {name: part for name in siblings if (part := part_named(name))}
    if len(parts) == len(siblings) and len(set(parts.values())) > 1:
        return siblings
    alike = defaultdict(set)
    for name in parts:
        alike[_beside_part(name)].add(name)
    sides = {n for names in alike.values() if len({parts[n] for n in names}) > 1 for n in names}
    if not sides and len(siblings) <= 3 and "train" in parts.values():
        for name in siblings - parts.keys():
            if any(sorted(word) == sorted("test") or _nearly_test(word) for word in words_of(name)):
                raise InstbenchError(
                    f"The folder {name!r} lies beside a training folder. If it holds the test "
                    "set, call it test; if it is a class, give the labels in a table."
                )
    # A class with no test clips has a `train` alone.
    return sides or (siblings if len(siblings) == 1 and () in alike else set())


def _nearly_test(word: str) -> bool:
    return bool(difflib.get_close_matches(word, ["test", "testing"], cutoff=0.85))


def take_from_folders(listing: Listing) -> None:
    """Give the entries the sides and folds that their folders state, unless they have their own."""
    entries = listing.entries
    folders = read_folders(entry.path for entry in entries)
    own = [folders[entry.path.rpartition("/")[0]] for entry in entries]
    sides = {name: part_named(name) for name in sorted({folder.side for folder in own} - {""})}
    folds = {folder.fold for folder in own} - {""}
    has_sides = len(set(sides.values())) > 1 and not any(e.part or e.holdout for e in entries)
    has_folds = len(folds) > 1 and all(entry.cv is None for entry in entries)
    if (
        has_sides
        and has_folds
        and len({(bool(f.fold), sides.get(f.side)) for f in own if f.fold}) > 1
    ):
        raise InstbenchError(
            f"Each of the folders {some(sorted(folds))} has sides of its own. Build from one of "
            "them, or keep just each fold's test clips in it."
        )
    if has_sides:
        entries = [
            replace(e, part=sides.get(f.side, "")) for e, f in zip(entries, own, strict=True)
        ]
        note(listing, f"the folders {some(sides)}")
    if has_folds:
        numbers, listing.fold_names["cv"] = number_folds([f.fold for f in own], "The folders")
        entries = [replace(e, cv=number) for e, number in zip(entries, numbers, strict=True)]
        note(listing, f"the folders {some(listing.fold_names['cv'])}")
    if has_sides or has_folds:
        listing.entries = []
        for entry in entries:
            if has_sides and not entry.part:
                listing.problems.append(Exclusion(entry.path, f"in none of {some(sides)}"))
            elif has_folds and entry.cv is None and entry.part != "test":
                listing.problems.append(Exclusion(entry.path, "in none of the folds' folders"))
            else:
                listing.entries.append(entry)


def note(listing: Listing, splits: str) -> None:
    listing.account["splits"] = "; ".join(filter(None, [listing.account.get("splits"), splits]))


def drop_unlabelled_sides(listing: Listing) -> None:
    """A contest's test set often comes without its answers."""
    labelled = {entry.part for entry in listing.entries if entry.labels or entry.absent}
    kept = [entry for entry in listing.entries if entry.part in labelled or not entry.part]
    if labelled and len(kept) < len(listing.entries):
        parts = some(sorted({entry.part for entry in listing.entries} - labelled - {""}))
        clips = count(len(listing.entries) - len(kept), "clip")
        log.warning("The %s set has no labels, so it is left out (%s).", parts, clips)
        listing.entries = kept


def settle_sides(listing: Listing) -> None:
    """Turn the source's own sides into the hold-out's."""
    entries = listing.entries
    parts = {entry.part for entry in entries} - {""}
    if not parts:
        return
    sides: dict[str, Side] = {"train": "train", "test": "test", "unused": "unused"}
    sides["validation"] = "train" if "test" in parts else "test"
    if parts >= {"train", "validation", "test"} and _validation_leaks(entries):
        sides["validation"] = "unused"
    if not {sides[part] for part in parts} >= {"train", "test"}:
        note(listing, f"no official hold-out, as every clip is {some(sorted(parts))}")
        sides = {}
    elif "validation" in parts:
        role = {"train": "trains", "test": "is the test set"}.get(
            sides["validation"], "is unused, as it shares groups with the test set"
        )
        note(listing, f"validation {role}")
    listing.entries = [replace(e, part="", holdout=e.holdout or sides.get(e.part)) for e in entries]


def _validation_leaks(entries: Sequence[Entry]) -> bool:
    """Whether training on it would show a model test groups that it otherwise never hears."""
    groups = defaultdict(set)
    for entry in entries:
        groups[entry.part].add(entry.group)
    return bool((groups["validation"] & groups["test"]) - groups["train"] - {""})
