"""A table's labels: in one column, in numbered columns, one a row, or a 0/1 column a class."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from instbench.data.ingest.flags import holds_flags, read_flag
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.frame import ATTRIBUTE_PREFIX, Frame, equivalent
from instbench.data.ingest.table_formats import UNKNOWN, Listed, plain
from instbench.data.ingest.tables import Columns, Role, named, words_of
from instbench.errors import InstbenchError, count, some

LABEL = Role(
    "label",
    "label labels label1 class classes classname class1 instrument instruments instrument1 "
    "instrumentname category target family instrumentfamily tags",
    "label labels class instrument instruments category",
    "--label-column",
    wary=True,
)
_PRESENCE = Role("presence", "present presence ispresent relevance absent isabsent")
_BROADER = {"family", "instrumentfamily", "category", "tags"}
# What a spreadsheet or pandas leaves where it found no label. `NA` and `None` may be classes.
_FAILED_LOOKUPS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "<NA>", "nan", "NaN"}
_ORDINALS = {"first": 1, "primary": 1, "second": 2, "secondary": 2, "third": 3, "fourth": 4}


@dataclass
class Labels:
    present: Sequence[tuple[str, ...]]
    account: str
    absent: Sequence[tuple[str, ...] | None] | None = None
    task: str | None = None


def read_labels(frame: Frame, options: BuildOptions) -> Labels | None:
    """None if no column holds labels."""
    candidates = _candidates(frame, options.label_column)
    if not options.label_column and (wide := _wide(frame, candidates, options.task)):
        return wide
    if not candidates:
        return None
    columns = _numbered_with(frame, _choose(frame, candidates))
    if len(columns) == 1 and not (options.label_column or frame.exported):
        columns = [_in_words(frame, columns[0])]
    if len(columns) > 1:
        return _numbered(frame, columns)
    cells = frame.take(columns[0])
    texts = {cell: _items(cell) for cell in set(cells) if not isinstance(cell, Listed)}
    present = [cell.items if isinstance(cell, Listed) else texts[cell] for cell in cells]
    labels = Labels(present, frame.title(columns[0]))
    if any(len(names) > 1 for names in present):
        labels.task = "multilabel"
    if (
        not frame.exported
        and (flag := Columns(frame.source, frame.free).find(_PRESENCE)) is not None
    ):
        return _long(frame, labels, flag)
    return labels


def no_labels(frame: Frame) -> InstbenchError:
    return InstbenchError(
        f"{frame.source} has no label column. Its columns are {some(map(repr, frame.names), 30)}. "
        "Choose one with --label-column, or take the labels from the paths with --pattern."
    )


def _candidates(frame: Frame, chosen: str | None) -> list[int]:
    if chosen:
        return [frame.columns.require(LABEL, chosen)]
    if frame.exported:
        return named(frame.free, "label")
    first = [name if _position(name)[1] <= 1 else "" for name in frame.free]
    return LABEL.candidates(first)


def _choose(frame: Frame, candidates: list[int]) -> int:
    """Names win over their own numbers, and instruments over families. All else is a question."""
    if len(candidates) > 1:
        worded = [c for c in candidates if not all(x.isdigit() for x in _distinct(frame, c) if x)]
        if len(worded) == 1 and all(
            equivalent(frame.cells[column], frame.cells[worded[0]]) for column in candidates
        ):
            return worded[0]
        names = {column: "".join(words_of(frame.names[column])) for column in candidates}
        narrow = [column for column in candidates if names[column] not in _BROADER]
        if len(narrow) == 1 and re.fullmatch("(label|class|instrument)[s1]?", names[narrow[0]]):
            return narrow[0]
        raise frame.columns.ambiguous(LABEL, candidates)
    return candidates[0]


def _in_words(frame: Frame, column: int) -> int:
    """`label_name`, if `label` only numbers it."""
    heading = "".join(words_of(frame.names[column]))
    worded = Role("label", f"{heading}name {heading}str {heading}text").candidates(frame.free)
    if worded and all(cell.isdigit() for cell in _distinct(frame, column) if cell):
        return next((c for c in worded if equivalent(frame.cells[c], frame.cells[column])), column)
    return column


def _distinct(frame: Frame, column: int) -> set[str]:
    return {plain(cell).casefold() for cell in set(frame.cells[column])}


def _position(name: str) -> tuple[str, int]:
    """`Instrument 2` and `second_instrument` are both (instrument, 2). Without a number, 0."""
    found = re.fullmatch(
        f"({'|'.join(_ORDINALS)})?(label|class|instrument)s?([0-9]{{1,3}})?",
        "".join(words_of(name)),
    )
    if not found:
        return "", 0
    return found[2], int(found[3] or _ORDINALS.get(found[1], 0))


def _numbered_with(frame: Frame, first: int) -> list[int]:
    """The column, and those that continue it."""
    stem, number = _position(frame.names[first])
    if number > 1:
        return [first]
    positions = {column: _position(name) for column, name in enumerate(frame.free)}
    later = [
        column
        for column, (other, n) in positions.items()
        if column != first and n > (other != stem) and (stem or other == "label")
    ]
    return [first, *sorted(later, key=lambda column: positions[column][1])]


def _numbered(frame: Frame, columns: list[int]) -> Labels:
    rows = list(zip(*map(frame.take, columns), strict=True))
    names = {
        row: (*_items(row[0]), *(plain(c) for c in row[1:] if c.casefold() not in UNKNOWN))
        for row in set(rows)
    }
    most = max(map(len, names.values()))
    task = None if most < 2 else "pairs" if len(columns) == most == 2 else "multilabel"
    return Labels([names[row] for row in rows], frame.title(*columns), task=task)


def _items(cell: str) -> tuple[str, ...]:
    """pandas writes a list into a CSV file as `['a', 'b']`, and an array as `['a' 'b']`."""
    quoted = r"""'[^']*'|"[^"]*\""""
    if re.fullmatch(rf"\[(?:(?:{quoted}),? ?)*\]", cell):
        return tuple(item[1:-1] for item in re.findall(quoted, cell))
    return (plain(cell),) if cell and cell not in _FAILED_LOOKUPS else ()


def _relevance(cell: str) -> bool | None:
    if not re.fullmatch(r"0?[.,][0-9]+|[0-9](?:\.[0-9]+)?[eE]-[0-9]+", cell):
        return read_flag(cell)
    return float(cell.replace(",", ".")) >= 0.5


def _long(frame: Frame, labels: Labels, column: int) -> Labels:
    """Each row says whether one class is present. A class with no row is unobserved."""
    flags = frame.converted(column, _relevance, "Write yes or no, or a number from 0 to 1.")
    yes = "absent" not in frame.names[column].casefold()
    rows = list(zip(labels.present, flags, strict=True))
    present = [names if flag is yes else () for names, flag in rows]
    account = f"{labels.account}, where {frame.title(column)} says present"
    if (not yes) not in flags:
        if not yes and None in flags:  # Only the absent are marked, and none is.
            return labels
        return Labels(present, account, task=labels.task)
    if not yes and False not in flags:  # Only the absent are marked.
        present = [() if flag else names for names, flag in rows]
    absent = [names if flag is (not yes) else () for names, flag in rows]
    return Labels(present, account, absent, "multilabel")


def flag_columns(frame: Frame) -> list[int]:
    """A column called `label` is none, even if its classes are 0 and 1."""
    return [
        column
        for column, name in enumerate(frame.free)
        if name and not _position(name)[0] and holds_flags(frame.cells[column])
    ]


def _wide(frame: Frame, candidates: list[int], task: str | None) -> Labels | None:
    stated = task == "multilabel"
    columns = flag_columns(frame)
    rivals = [column for column in candidates if column not in columns]
    if rivals and not stated:
        return None
    if len(columns) < (1 if (stated or frame.exported) and not rivals else 2):
        return None
    # Flags beside lists of labels, or beside a label a row, describe those rows.
    if rivals and (
        _PRESENCE.candidates(frame.free)
        or any(re.search("[+,;|]", cell) for c in rivals for cell in set(frame.cells[c]))
    ):
        return None
    advice = (
        "A class's column holds 1, 0, or a blank for unobserved. If it is no class, start its "
        f"name with {ATTRIBUTE_PREFIX}."
    )
    flags = [frame.converted(column, read_flag, advice) for column in columns]
    classes = [frame.names[column] for column in columns]
    if frame.exported or all(name.startswith("label_") for name in classes):
        classes = [name.removeprefix("label_") for name in classes]
    if repeated := [name for name, n in Counter(classes).items() if n > 1]:
        raise InstbenchError(f"{frame.source} has two columns for {repeated[0]!r}. Keep one.")
    # Where only what is present is marked, a blank is absent.
    marks_only = not frame.exported and not any(False in column for column in flags)
    rows = list(zip(*flags, strict=True))
    present, absent = {}, {}
    for row in set(rows):
        present[row] = tuple(name for name, flag in zip(classes, row, strict=True) if flag)
        denied = tuple(name for name, flag in zip(classes, row, strict=True) if flag is False)
        absent[row] = None if marks_only or None not in row else denied
    one_each = all(len(present[row]) == 1 and absent[row] is None for row in present)
    return Labels(
        [present[row] for row in rows],
        f"{count(len(classes), '0/1 column')} ({some(classes)})",
        [absent[row] for row in rows],
        None if one_each and not frame.exported else "multilabel",
    )
