"""Tables: reading them as people save them, and writing them safely for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from instbench.data.ingest.table_formats import (
    RECORDS,
    WORKBOOKS,
    Fit,
    Line,
    read_records,
    read_sheets,
    split_heading,
)
from instbench.data.labels import label_key
from instbench.errors import InstbenchError, UsageError, some, unknown_name
from instbench.files import atomic, read_text

MAX_TABLE_BYTES = 500 * 2**20
TABLE_SUFFIXES = (".csv", ".tsv", *RECORDS, *WORKBOOKS)
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
# A spreadsheet runs a cell that starts so. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def words_of(name: str) -> list[str]:
    """A heading's words, however they are joined: `Start (s)`, `start_s`, `startS`."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@dataclass(frozen=True)
class Role:
    """What a column is for, and how to recognise it."""

    name: str
    usual_names: str
    telling_words: str = ""
    option: str = ""
    # Whether a telling word rivals a usual name, as "Instrument (in full)" does "Family".
    wary: bool = False

    def candidates(self, header: Sequence[str]) -> list[int]:
        """The columns with a usual name or, failing that, a telling word in their name."""
        words = list(map(words_of, header))
        usual, telling = self.usual_names.split(), set(self.telling_words.split())
        exact = [column for column, name in enumerate(words) if "".join(name) in usual]
        if exact and (not self.wary or [self.name] in words):
            return exact
        return [
            column
            for column, name in enumerate(words)
            if column in exact or (telling & set(name) and name[-1] not in ("id", "2"))
        ]


PATH = Role(
    "path",
    "path file filename filepath fname audio audiofile audiopath clip wav",
    "path file filename filepath",
    "--path-column",
)


@dataclass(frozen=True)
class Columns:
    """The header of a table that `source` names."""

    source: object
    names: Sequence[str]

    def find(self, role: Role, chosen: str | None = None) -> int | None:
        """The column that the user chose, or else the one that fits the role."""
        found = named(self.names, chosen) if chosen else role.candidates(self.names)
        if chosen and not found:
            raise UsageError(f"{self.source}: {unknown_name('column', chosen, self.names)}")
        if len(found) > 1:
            raise self.ambiguous(role, found)
        return found[0] if found else None

    def ambiguous(self, role: Role, found: Sequence[int]) -> InstbenchError:
        return InstbenchError(
            f"{self.source}: the {role.name} could be in any of these columns: "
            f"{some(repr(self.names[column]) for column in found)}. {_how_to_choose(role)}"
        )

    def require(self, role: Role, chosen: str | None = None) -> int:
        if (column := self.find(role, chosen)) is None:
            raise InstbenchError(
                f"{self.source} has no {role.name} column. Its columns are "
                f"{some(map(repr, self.names), 30)}. {_how_to_choose(role)}"
            )
        return column


def _how_to_choose(role: Role) -> str:
    return f"Choose one with {role.option}." if role.option else f"Call just one {role.name!r}."


def named(header: Sequence[str], name: str) -> list[int]:
    return [column for column, cell in enumerate(header) if label_key(cell) == label_key(name)]


@dataclass(frozen=True)
class UserTable:
    columns: Columns
    # Each row's line number, and its cells: as many as the header has.
    rows: list[Line]


def _check_size(path: Path) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InstbenchError(f"{path} is over the limit for a table, {MAX_TABLE_BYTES >> 20} MiB.")


def read_text_table(path: Path) -> str:
    _check_size(path)
    return read_text(path)


def parse_rows(text: str, separator: str, path: Path) -> Iterator[Line]:
    """The rows that aren't empty, with their line numbers and without padding."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [_unprotected(c) if "'" in c else c for c in map(str.strip, row)]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InstbenchError(
            f"{path}, line {reader.line_num}: {error}. Look for an unclosed quotation mark."
        ) from None


def find_table(path: Path, fit: Fit, sheet: str | None = None) -> UserTable | None:
    """Read a table, taking as its header the early row that `fit` scores highest, if above 0."""
    _check_size(path)
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return _best_sheet(path, fit, sheet)
    if suffix in RECORDS:
        names, rows = read_records(path, fit)
        return UserTable(Columns(path, names), list(enumerate(rows, 1))) if fit(names) else None
    text = read_text(path)
    # Only whole lines are looked at, however wide the table is.
    start = text[: text.find("\n", 2**16) + 1 or None]
    headers = [
        (*rank, separator)
        for separator in _SEPARATORS
        if (rank := _header_rank(parse_rows(start, separator, path), fit))
    ]
    if not headers:
        return None
    separator = max(headers)[-1]
    return _below_header(path, parse_rows(text, separator, path), max(headers)[:-1], separator)


def _header_rank(rows: Iterable[Line], fit: Fit) -> tuple[Any, ...]:
    """The likeliest header: how well it fits, and lastly its line and cells. Empty if none fits."""
    ranks = [
        (score, sum(map(bool, cells)) > 1, -line, len(cells), cells)
        for line, cells in islice(rows, _MOST_TITLE_ROWS)
        if (score := fit(cells))
    ]
    return max(ranks, default=())


def _below_header(
    path: Path, lines: Iterable[Line], rank: tuple[Any, ...], separator: str = ""
) -> UserTable:
    *_, header_line, width, header = rank
    rows = []
    for line, cells in lines:
        if line <= -header_line or cells == header or _is_comment(cells):
            continue
        if any(cells[width:]):
            raise InstbenchError(
                f"{path}, line {line}: the row has more cells than the header's {width}. "
                f"Put a value that holds {separator!r} in quotation marks."
            )
        if separator and "\n" in "".join(cells):
            below = max(cell.partition("\n")[2].count(separator) for cell in cells)
            if below >= max(1, width - 1):
                raise InstbenchError(
                    f"{path}, line {line}: a cell that ends here holds whole rows. "
                    "Look above for an unclosed quotation mark."
                )
        rows.append((line, cells[:width] + [""] * (width - len(cells))))
    return UserTable(Columns(path, header), rows)


def _best_sheet(path: Path, fit: Fit, wanted: str | None) -> UserTable | None:
    sheets = read_sheets(path)
    if wanted:
        if wanted not in sheets:
            raise UsageError(f"{path}: {unknown_name('sheet', wanted, sheets)}")
        sheets = {wanted: sheets[wanted]}
    ranks = {name: rank for name, rows in sheets.items() if (rank := _header_rank(rows, fit))}
    best = [name for name, rank in ranks.items() if rank[:2] == max(ranks.values())[:2]]
    if len(best) > 1 and (by := split_heading(best)):
        tables = [_below_header(path, sheets[name], ranks[name]) for name in best]
        header = tables[0].columns.names
        if all(table.columns.names == header for table in tables) and not named(header, by):
            rows = [
                (line, [*cells, name])
                for name, table in zip(best, tables, strict=True)
                for line, cells in table.rows
            ]
            return UserTable(Columns(path, [*header, by]), rows)
    if len(best) > 1:
        raise InstbenchError(
            f"{path} has several sheets that fit: {some(map(repr, best))}. Put their rows on one, "
            "or choose a label table's sheet with --config."
        )
    return _below_header(path, sheets[best[0]], ranks[best[0]]) if best else None


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[1:])


def rows_of_any_separator(path: Path, separators: str = _SEPARATORS) -> list[Line]:
    """A table that may have no header: split at whichever separator divides the most rows."""
    _check_size(path)
    found: Iterable[Iterable[Line]]
    if path.suffix.lower() in WORKBOOKS:
        found = read_sheets(path).values()
    else:
        text = read_text(path)
        found = (parse_rows(text, each, path) for each in separators)
    readings = [[(line, list(filter(None, cells))) for line, cells in rows] for rows in found]
    best = max(readings, key=lambda rows: sum(len(cells) > 1 for _, cells in rows))
    return [(line, cells) for line, cells in best if not _is_comment(cells)]


def _unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(file: io.TextIOBase, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )


def write_csv(path: Path, rows: Iterable[Iterable[object]], brief: bool = True) -> None:
    with atomic(path, brief) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)
