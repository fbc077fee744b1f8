"""Tables with typed cells, as rows of text: workbooks, JSON, JSON Lines and Parquet."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from instbench.errors import InstbenchError
from instbench.files import AUDIO_SUFFIXES, read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
RECORDS = (".json", ".jsonl", ".ndjson", ".parquet")
# What people and programs write for a value that they lack, in lower case.
UNKNOWN = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "?"})
UNCLEAR_NUMBER = "That could mark decimals or thousands. Write 1.25 or 1250."
FOLD_NAME = re.compile(r"(?:cv[ _-]?)?fold[ _-]?[0-9]+", re.IGNORECASE)
_MOST_CELLS = 50_000_000

_AUDIO_SUFFIXES = tuple(AUDIO_SUFFIXES)

# A row's line number, and its cells.
Line = tuple[int, list[str]]
# How much a row looks like the wanted header; 0 if not at all.
Fit = Callable[[Sequence[str]], int]


class Listed(str):
    """A cell that held a list. As text, it is the items joined by `+`."""

    items: tuple[str, ...]

    @classmethod
    def of(cls, values: Iterable[Any]) -> Self:
        items = tuple(filter(None, map(cell_text, values)))
        cell = cls("+".join(items))
        cell.items = items
        return cell


def is_audio(name: str) -> bool:
    return name.lower().endswith(_AUDIO_SUFFIXES)


def cell_text(value: Any) -> str:
    """A value as a person would type it. Spreadsheets and pandas store 3 as 3.0."""
    if isinstance(value, str):
        return value.strip()
    if value is None or isinstance(value, bytes):
        return ""
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    if isinstance(value, list | tuple | set):
        return Listed.of(sorted(value) if isinstance(value, set) else value)
    if isinstance(value, dict):
        return cell_text(value["path"]) if "path" in value else json.dumps(value, default=str)
    return cell_text(value.tolist()) if hasattr(value, "tolist") else str(value)


def plain(cell: str) -> str:
    """Spreadsheets and pandas write 3 as 3.0 or 3,00, and numpy as 3.000e+00."""
    if cell[-3:-1] == "+0" and re.fullmatch(r"[0-9](?:\.[0-9]+)?[eE]\+0[0-9]", cell):
        return cell_text(float(cell))
    whole = cell.endswith("0") and re.fullmatch(r"(-?[0-9]+)(?:\.0+|,00?)", cell)
    return whole[1] if whole else cell


def unclear_numbers(cells: Iterable[str]) -> set[str]:
    """Those such as 1,250 or 1.250, where the other cells don't show that the mark is decimal."""
    numbers = set(cells) - {"", "0"}
    unclear = set()
    for mark in ",.":
        marked = {cell for cell in numbers if mark in cell}
        doubtful = {c for c in marked if re.fullmatch(f"[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}", c)}
        # A point is doubted only beside a decimal comma.
        if marked == doubtful and any(mark == "," or "," in cell for cell in numbers - marked):
            unclear |= doubtful
    return unclear


def read_sheets(path: Path) -> dict[str, list[Line]]:
    """Each sheet's rows that aren't empty. A cell merged downwards fills its rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets, merges = {}, path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            _check_cells(path, sheet.total_height * sheet.total_width)
            rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            sheets[name] = [(line, cells) for line, cells in enumerate(rows, 1) if any(cells)]
    except CalamineError as error:
        raise InstbenchError(f"{path} is not a workbook ({error}). Save it again.") from None
    return sheets


def read_records(path: Path, fit: Fit) -> tuple[list[str], list[list[str]]]:
    """The names of the columns, and the rows."""
    if path.suffix.lower() == ".parquet":
        return _read_parquet(path)
    text = read_text(path)
    if path.suffix.lower() == ".json":
        records = _records_in(_parse(text, path, 1), fit)
    else:
        records = [_parse(s, path, n) for n, s in enumerate(text.split("\n"), 1) if s.strip()]
    if not all(isinstance(record, dict) for record in records):
        raise InstbenchError(f'{path} must hold records such as {{"path": "a.wav", "label": "b"}}.')
    names = list(dict.fromkeys(name for record in records for name in record))
    _check_cells(path, len(names) * len(records))
    return names, [[cell_text(record.get(name)) for name in names] for record in records]


def read_record(path: Path) -> dict[str, Any]:
    """A JSON file that is one row."""
    if not isinstance(record := _parse(read_text(path), path, 1), dict):
        raise InstbenchError(f'{path} must hold one record, such as {{"label": "oboe"}}.')
    return record


def _check_cells(path: Path, cells: int) -> None:
    if cells > _MOST_CELLS:
        raise InstbenchError(f"{path} is over the limit for a table, {_MOST_CELLS:,} cells.")


def _read_parquet(path: Path) -> tuple[list[str], list[list[str]]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            _check_cells(path, parquet.metadata.num_rows * parquet.metadata.num_columns)
            table = parquet.read()
    except pa.ArrowException as error:
        raise InstbenchError(f"{path} is not a Parquet table: {error}") from None
    columns = [map(cell_text, column.to_pylist()) for column in table.columns]
    return table.column_names, list(map(list, zip(*columns, strict=True)))


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InstbenchError(f"{path}, line {line} is not JSON: {error.msg}.") from None
    except RecursionError:
        raise InstbenchError(f"{path} is nested too deeply to be a table.") from None


def split_heading(names: Collection[str]) -> str:
    """The column that these names of sheets or lists stand for, if they are sides or folds."""
    if any(re.fullmatch(r"train(ing)?[ _-]?(set|data|files|ids)?", name.lower()) for name in names):
        return "split"
    return "fold" if names and all(map(FOLD_NAME.fullmatch, names)) else ""


def _records_in(document: Any, fit: Fit) -> list[Any]:
    """The rows of a JSON document: listed, by column, under a key, or by their files' names."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    }
    if len(lists) == 1:
        return next(iter(lists.values()))
    if lists:
        by = "split" if any("train" in key.lower() for key in lists) else split_heading(lists)
        return [{by or "key": key} | row for key, rows in lists.items() for row in rows]
    names = {key: value for key, value in document.items() if isinstance(value, list) and value}
    by_class = all(is_audio(str(paths[0])) for paths in names.values())
    if names and (by_class or split_heading(names)) and not fit(list(names)):
        by = split_heading(names) or "label"
        return [{"path": path, by: key} for key, paths in names.items() for path in paths]
    # A file's name has a suffix or a number, which a column's name seldom has.
    headings = [key for key in document if not any(c == "." or c.isdigit() for c in key)]
    if all(isinstance(value, list | dict) for value in values) and fit(headings):
        columns: list[Mapping[Any, Any]] = [
            value if isinstance(value, dict) else dict(enumerate(value)) for value in values
        ]
        rows = dict.fromkeys(row for column in columns for row in column)
        return [{k: c.get(row) for k, c in zip(document, columns, strict=True)} for row in rows]
    return [
        {"key": key} | value if isinstance(value, dict) else {"path": key, "label": value}
        for key, value in document.items()
    ]
