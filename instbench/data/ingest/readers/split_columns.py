"""A table's official sides and folds."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from instbench.data.ingest.flags import holds_flags, read_flag
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.readers.frame import NO_COLUMN, Frame
from instbench.data.ingest.readers.official import number_folds, part_named
from instbench.data.ingest.table_formats import FOLD_NAME, plain
from instbench.data.ingest.tables import Role, named, words_of
from instbench.data.labels import label_key
from instbench.data.rows import MAX_FOLDS, SPLITS, Side

_FOLD = Role("fold", "fold folds kfold cvfold foldid foldnumber foldno", option="--fold-column")
_SPLIT = Role("split", "split splits partition datasplit traintest", option=_FOLD.option)
# These may hold sides, or something else altogether.
_SUBSET = Role("split", "set subset dataset usage side part phase stage mode")
_FLAG = Role("split", "istest istesting istrain istraining isval isvalidation test")
SPLIT_ROLES = (_FOLD, _SPLIT, Role("split", "set subset istest istrain"))
_OR_NONE = f"To ignore the table's splits, add --fold-column {NO_COLUMN}."


def read_splits(
    frame: Frame, chosen: str | None, parts: Sequence[str], listing: Listing
) -> dict[str, Sequence[Any]]:
    """Entries' fields by name. `parts` has the side of each row's own table, or blanks."""
    if frame.declined(chosen):
        for split in SPLITS:
            frame.take_named(split)
        return {}
    fields: dict[str, Sequence[Any]] = {"part": parts}
    used = []
    for split in SPLITS:
        for column in named(frame.free, split):
            fields[split] = _stored(frame, column, split)
            used += [column] * any(frame.cells[column])
            if frame.exported and (names := frame.take_named(f"{split}_name")):
                known = dict(zip(fields[split], names, strict=True))
                folds_named = range(len(known.keys() - {None}))
                listing.fold_names[split] = tuple(known.get(n) or str(n) for n in folds_named)
            if names := frame.take_named(f"{split}_name"):
                by_fold = dict(zip(fields[split], names, strict=True))
                order = range(len(by_fold.keys() - {None}))
                # A table of some of the folds can't name them all.
                if order and all(map(by_fold.get, order)):
                    listing.fold_names[split] = tuple(by_fold[fold] for fold in order)
    sides, folds = _columns(frame, chosen)
    if sides is not None:
        fields["part"] = _parts(frame, sides, parts)
        fields.pop("holdout", None)
        used.append(sides)
    if folds is not None:
        cells = frame.take(folds)
        # A test set that is held out needs no fold.
        held_out = [part in ("test", "unused") for part in fields["part"]]
        if blank := [row for row, cell in enumerate(cells) if not cell and not held_out[row]]:
            raise frame.refusal(folds, blank, f"Give every row its fold. {_OR_NONE}")
        where = f"{frame.source}, {frame.title(folds)}"
        fields["cv"], listing.fold_names["cv"] = number_folds(cells, where)
        used.append(folds)
    if used:
        listing.account["splits"] = frame.title(*dict.fromkeys(used))
    return fields


def _columns(frame: Frame, chosen: str | None) -> tuple[int | None, int | None]:
    """The column of sides, and that of folds."""
    header = [] if frame.exported else frame.free
    sides, folds = [], []
    for role in (_FOLD, _SPLIT, _SUBSET, _FLAG):
        for column in role.candidates(header):
            values = {label_key(plain(cell)) for cell in set(frame.cells[column])} - {""}
            parts = set(map(part_named, values))
            if role is _FLAG:
                sides += [column] * (len(values) == 2 and holds_flags(values))
            elif any(parts) and (role is not _SUBSET or len(values) > 1):
                sides.append(column)
            elif len(values) < 2 or role is _SUBSET:
                continue
            elif role is _FOLD or (len(values) > 2 and all(map(_is_fold, values))):
                folds.append(column)
            elif not chosen:
                sides.append(column)  # To be refused, with the values that are no sides.
    if chosen:
        column = frame.columns.require(_FOLD, chosen)
        if any(map(part_named, set(frame.cells[column]))) or _is_flag(chosen):
            sides, folds = [column], [other for other in folds if other != column]
        else:
            folds = [column]
    if len(sides) == 2 and all(_FLAG.candidates([frame.names[column]]) for column in sides):
        sides.sort(key=lambda column: "test" not in frame.names[column].casefold())
        frame.take(sides.pop())  # `train` and `test` say the same.
    for role, found in ((_SPLIT, sides), (_FOLD, folds)):
        if len(found) > 1:
            raise frame.columns.ambiguous(role, found)
    return next(iter(sides), None), next(iter(folds), None)


def _is_flag(name: str) -> bool:
    # fastai's `is_valid` must be chosen: elsewhere it says whether a recording is usable.
    return bool(_FLAG.candidates([name])) or words_of(name) == ["is", "valid"]


def _is_fold(value: str) -> bool:
    return value.isdecimal() or bool(FOLD_NAME.fullmatch(value))


def _parts(frame: Frame, column: int, defaults: Sequence[str]) -> list[str]:
    is_flag = _is_flag(frame.names[column])
    marked = part_named(frame.names[column].casefold().replace("is", "", 1))

    def part(cell: str) -> str:
        if is_flag and not part_named(cell) and (flag := read_flag(cell)) is not None:
            return marked if flag else "test" if marked == "train" else "train"
        if cell and not part_named(cell):
            raise ValueError(cell)
        return part_named(cell)

    advice = f"Each row's side is train, validation, test or unused. {_OR_NONE}"
    stated = frame.converted(column, part, advice)
    parts = [own or default for own, default in zip(stated, defaults, strict=True)]
    if blank := [row for row, name in enumerate(parts) if not name]:
        raise frame.refusal(column, blank, advice)
    return parts


def _stored(frame: Frame, column: int, split: str) -> list[Any]:
    """A column as an export writes it."""

    def side(cell: str) -> str | None:
        if cell and label_key(cell) not in get_args(Side):
            raise ValueError(cell)
        return label_key(cell) or None

    def fold(cell: str) -> int | None:
        if cell and not (re.fullmatch("[0-9]+", plain(cell)) and int(plain(cell)) < MAX_FOLDS):
            raise ValueError(cell)
        return int(plain(cell)) if cell else None

    if split == "holdout":
        return frame.converted(column, side, "Write train, test or unused.")
    return frame.converted(column, fold, f"Write a fold's number, below {MAX_FOLDS}.")
