"""CSV files: reading them as spreadsheets save them, and writing them safely for spreadsheets."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from instbench.data.labels import label_key
from instbench.errors import InstbenchError, UsageError, some, unknown_name
from instbench.files import atomic, read_text

MAX_TABLE_BYTES = 500 * 2**20
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
# A spreadsheet runs a cell that starts so. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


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
        words = [re.findall(r"[^\W_]+", name.casefold()) for name in header]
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
            raise InstbenchError(
                f"{self.source}: the {role.name} could be in any of these columns: "
                f"{some(repr(self.names[column]) for column in found)}. {_how_to_choose(role)}"
            )
        return found[0] if found else None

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
    rows: list[tuple[int, list[str]]]


def read_text_table(path: Path) -> str:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InstbenchError(f"{path} is over the limit for a table, {MAX_TABLE_BYTES >> 20} MiB.")
    return read_text(path)


def parse_rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that aren't empty, with their line numbers and without padding."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [_unprotected(cell.strip()) for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InstbenchError(
            f"{path}, line {reader.line_num}: {error}. Look for an unclosed quotation mark."
        ) from None


def find_table(path: Path, fit: Callable[[Sequence[str]], int]) -> UserTable | None:
    """Read a table, taking as its header the early row that `fit` scores highest, if above 0."""
    text = read_text_table(path)
    start = text[: 2**16]
    headers = [
        (fit(cells), sum(map(bool, cells)) > 1, -line, len(cells), separator, cells)
        for separator in _SEPARATORS
        for line, cells in islice(parse_rows(start, separator, path), _MOST_TITLE_ROWS)
    ]
    if not headers or not max(headers)[0]:
        return None
    *_, header_line, width, separator, header = max(headers)
    rows = []
    for line, cells in parse_rows(text, separator, path):
        if line <= -header_line or cells == header or _is_comment(cells):
            continue
        if any(cells[width:]):
            raise InstbenchError(
                f"{path}, line {line}: the row has more cells than the header's {width}. "
                f"Put a value that holds {separator!r} in quotation marks."
            )
        if any(cell.partition("\n")[2].count(separator) >= max(1, width - 1) for cell in cells):
            raise InstbenchError(
                f"{path}, line {line}: a cell that ends here holds whole rows. "
                "Look above for an unclosed quotation mark."
            )
        rows.append((line, cells[:width] + [""] * (width - len(cells))))
    return UserTable(Columns(path, header), rows)


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[1:])


def rows_of_any_separator(path: Path, separators: str = _SEPARATORS) -> list[tuple[int, list[str]]]:
    """A table that may have no header: split at whichever separator divides the most rows."""
    text = read_text_table(path)
    readings = [
        [(line, [cell for cell in cells if cell]) for line, cells in parse_rows(text, each, path)]
        for each in separators
    ]
    best = max(readings, key=lambda rows: sum(len(cells) > 1 for _, cells in rows))
    return [(line, cells) for line, cells in best if not _is_comment(cells)]


def _unprotected(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(file: io.TextIOBase, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)
