"""From the columns of a table, in a file or a Hugging Face dataset, to labels, groups and folds."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from instbench.data.ingest.listing import Entry
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.paths import gives_labels, official_sides
from instbench.data.ingest.tables import Columns, Role, named
from instbench.data.labels import label_key
from instbench.data.rows import MAX_FOLDS, SPLITS
from instbench.errors import InstbenchError, some
from instbench.progress import log

LABEL = Role(
    "label",
    "label labels label1 class classname class1 instrument instruments instrument1 instrumentname "
    "category target family instrumentfamily",
    "label class instrument category",
    "--label-column",
    wary=True,
)
_SECOND_LABEL = Role("label2", "label2 class2 instrument2 secondlabel secondinstrument")
_GROUP = Role("group", "group groups groupid groupname", option="--group-column")
_LIKE_A_GROUP = Role("group", "instrumentid performer player session artist", option=_GROUP.option)
_FOLD = Role("fold", "fold folds", option="--fold-column")
_SIDE = Role("split", "split set subset partition")
_LICENSE = Role("license", "license licence")
_CREDIT = Role("credit", "credit credits attribution")

ColumnReader = Callable[[int], Sequence[str]]


def describe_clips(
    paths: Sequence[str], columns: Columns, read: ColumnReader, options: BuildOptions
) -> list[Entry]:
    """One clip for each path. `read` gives a column's cells as text."""
    find_label = columns.find if gives_labels(options.pattern) else columns.require
    label = find_label(LABEL, options.label_column)
    group = columns.find(_GROUP, options.group_column)
    if group is None and (group := columns.find(_LIKE_A_GROUP)) is not None:
        log.info("Groups come from the column %r.", columns.names[group])
    found = {
        "label": label,
        "label2": columns.find(_SECOND_LABEL),
        "group": group,
        "license": columns.find(_LICENSE),
        "credit": columns.find(_CREDIT),
    }
    fields: dict[str, Sequence[Any]] = {"path": paths, "label": [""] * len(paths)}
    fields |= {name: read(column) for name, column in found.items() if column is not None}
    fields |= _official_folds(columns, read, options)
    pairs = zip(fields.pop("label"), fields.pop("label2", [""] * len(paths)), strict=True)
    fields["labels"] = [tuple(filter(None, pair)) for pair in pairs]
    return [
        Entry(**dict(zip(fields, values, strict=True)))
        for values in zip(*fields.values(), strict=True)
    ]


def _official_folds(
    columns: Columns, read: ColumnReader, options: BuildOptions
) -> dict[str, Sequence[Any]]:
    folds: dict[str, Sequence[Any]] = {}
    for column in _SIDE.candidates(columns.names):
        if sides := _sides(read(column)):
            folds["holdout"] = sides
    # The columns of an export.
    for split in SPLITS:
        for column in named(columns.names, split):
            cells, where = read(column), f"{columns.source}, column {split}"
            folds[split] = (
                _exported_sides(cells, where) if split == "holdout" else _numbers(cells, where)
            )
    if options.fold_column:
        cells = read(columns.require(_FOLD, options.fold_column))
        if sides := _sides(cells):
            folds["holdout"] = sides
        else:
            folds["cv"] = _renumbered(cells, f"{columns.source}, column {options.fold_column}")
    elif unused := _FOLD.candidates(columns.names):
        log.info("To keep the table's own folds, add --fold-column %r.", columns.names[unused[0]])
    return folds


def _sides(cells: Sequence[str]) -> list[str | None]:
    sides = official_sides(set(cells))
    return [sides.get(cell) for cell in cells] if sides and set(cells) <= {*sides, ""} else []


def _exported_sides(cells: Sequence[str], where: str) -> list[str | None]:
    sides = [label_key(cell) or None for cell in cells]
    if odd := set(sides) - {"train", "test", None}:
        raise InstbenchError(f"{where}: expected train or test, not {some(sorted(map(str, odd)))}.")
    return sides


def _whole_number(cell: str) -> int | None:
    """Spreadsheets and pandas write 3 as 3.0 or 3,0."""
    found = re.fullmatch(r"([0-9]{1,9})(?:[.,]0{1,2})?", cell)
    return int(found[1]) if found else None


def _numbers(cells: Sequence[str], where: str) -> list[int | None]:
    numbers = {cell: _whole_number(cell) for cell in set(cells) - {""}}
    if odd := sorted(cell for cell, fold in numbers.items() if fold is None or fold >= MAX_FOLDS):
        raise InstbenchError(f"{where}: expected fold numbers below {MAX_FOLDS}, not {some(odd)}.")
    return [numbers.get(cell) for cell in cells]


def _renumbered(cells: Sequence[str], where: str) -> list[int | None]:
    """Folds of any names, numbered from 0 in natural order."""
    keys = {}
    for cell in set(cells) - {""}:
        number = _whole_number(cell)
        text = label_key(cell) if number is None else str(number)
        keys[cell] = re.sub("[0-9]+", lambda digits: digits[0].zfill(12), text)
    words = sorted(cell for cell, key in keys.items() if not key.isdecimal())
    if 0 < len(words) < len(keys):
        raise InstbenchError(f"{where}: {some(map(repr, words))} among fold numbers. Correct it.")
    order = {key: number for number, key in enumerate(sorted(set(keys.values())))}
    if not 2 <= len(order) < MAX_FOLDS:
        raise InstbenchError(f"{where}: expected 2 to {MAX_FOLDS - 1} folds, not {len(order)}.")
    return [order[keys[cell]] if cell else None for cell in cells]
