"""Small files that give a value to each label: aliases and priors."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from instbench.data.ingest.table_formats import (
    RECORDS,
    UNCLEAR_NUMBER,
    UNKNOWN,
    cell_text,
    unclear_numbers,
)
from instbench.data.ingest.tables import Role, find_table, rows_of_any_separator
from instbench.data.labels import label_key, tidy
from instbench.errors import InstbenchError
from instbench.files import read_text

_ALIAS = Role("alias", "alias aliases from old source variant synonym original")
_MEANING = Role("label", "label to new target canonical class instrument")
_CLASS = Role("label", "label class instrument")
_SHARE = Role("share", "share prior weight probability proportion percent count")


def _read_table(path: Path, key: Role, value: Role) -> list[tuple[str, str]]:
    """By the columns' names, or else as two cells a row, an unknown header included."""
    if table := find_table(path, lambda row: bool(key.candidates(row) and value.candidates(row))):
        first, second = table.columns.require(key), table.columns.require(value)
        return [(cells[first], cells[second]) for _, cells in table.rows]
    if path.suffix.lower() in RECORDS:
        raise InstbenchError(f"{path} needs the columns {key.name} and {value.name}.")
    # The comma comes last, as it may be a decimal one.
    rows = rows_of_any_separator(path, "\t;|=,")
    # A title can't be told from a first label that lacks its share, unless a header follows it.
    titles = next((row for row, (_, cells) in enumerate(rows) if len(cells) > 1), 0)
    if value is not _SHARE or (rows and _is_heading(rows[titles][1][-1])):
        del rows[:titles]
    for line, cells in rows:
        if len(cells) != 2:
            raise InstbenchError(
                f"{path}, line {line}: expected two cells, not {cells}."
                " Fill in what is missing or, if it is a title, start it with '# '."
            )
    if value is _SHARE and rows and _is_heading(rows[0][1][1]):
        del rows[0]
    return [(cells[0], cells[1]) for _, cells in rows]


def _is_heading(cell: str) -> bool:
    return not re.search(r"\d", cell) and label_key(cell) not in UNKNOWN


def _read_mapping(path: Path, key: Role, value: Role) -> list[tuple[str, str]]:
    """The pairs in a flat TOML or JSON file, or in a table."""
    parse = {".toml": tomllib.loads, ".json": json.loads}.get(path.suffix.lower())
    if not parse:
        return _read_table(path, key, value)
    try:
        document = parse(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InstbenchError(f"{path}: {error}.") from None
    if isinstance(document, list):
        return _read_table(path, key, value)
    if not isinstance(document, dict) or any(isinstance(v, dict | list) for v in document.values()):
        raise InstbenchError(f"{path} must give one plain value to each label, with no nesting.")
    return [(name, cell_text(entry)) for name, entry in document.items()]


def read_aliases(path: Path, key_of: Callable[[str], str] = label_key) -> dict[str, str]:
    """Map each alias's key to the label that it finally stands for."""
    direct: dict[str, str] = {}
    for alias, label in _read_mapping(path, _ALIAS, _MEANING):
        earlier = direct.setdefault(key_of(alias), tidy(label))
        if key_of(earlier) != key_of(label) or not earlier:
            raise InstbenchError(
                f"{path}: {alias!r} must stand for exactly one label. Letter case tells aliases "
                "apart only in a dataset built with --letter-case keep."
            )
    if not direct:
        raise InstbenchError(f"{path} has no aliases. Write one a line: alto sax,saxophone")
    final = {}
    for alias, label in direct.items():
        visited = {alias}
        while (key := key_of(label)) in direct and direct[key] != label:
            if key in visited:
                raise InstbenchError(f"{path}: the aliases of {label!r} form a loop. Remove one.")
            visited.add(key)
            label = direct[key]
        final[alias] = label
    return final


def read_shares(path: Path) -> dict[str, float]:
    """A weight for each label, in any unit."""
    shares: dict[str, float] = {}
    rows = _read_mapping(path, _CLASS, _SHARE)
    if rows and label_key(rows[-1][0]) in ("total", "sum"):
        del rows[-1]
    for text in sorted(unclear_numbers(text for _, text in rows)):
        raise InstbenchError(f"{path} has the share {text!r}. {UNCLEAR_NUMBER}")
    for label, text in rows:
        number = re.fullmatch(r"((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?)\s*(%?)", text)
        if number is None or label_key(label) in map(label_key, shares):
            raise InstbenchError(f"{path}: {label!r} needs one number, 0 or more, not {text!r}.")
        shares[tidy(label)] = float(number[1].replace(",", ".")) / (100 if number[2] else 1)
    if not shares:
        raise InstbenchError(f"{path} has no shares. Write one a line: cello,0.25")
    return shares
