"""Cells that say yes or no."""

from collections import Counter
from collections.abc import Iterable

from instbench.data.ingest.table_formats import UNKNOWN, plain

_YES = {"1", "true", "yes", "y", "x", "present", "wahr", "vrai", "✓"}
_NO = {"0", "false", "no", "n", "absent", "not_present", "not present", "falsch", "faux"}
# A column with this share of 0s and 1s is a class with a mistyped cell.
_MOSTLY = 0.75


def read_flag(cell: str) -> bool | None:
    """None for a blank; ValueError for a cell that says neither."""
    text = plain(cell).casefold()
    if text in UNKNOWN:
        return None
    if text not in _YES and text not in _NO:
        raise ValueError(cell)
    return text in _YES


def holds_flags(cells: Iterable[str]) -> bool:
    """Whether a column is mostly 0s and 1s."""
    known = [(plain(cell).casefold(), n) for cell, n in Counter(cells).items()]
    flags = sum(n for text, n in known if text in _YES or text in _NO)
    return flags > 0 and flags >= _MOSTLY * sum(n for text, n in known if text not in UNKNOWN)
