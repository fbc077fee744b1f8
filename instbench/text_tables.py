"""One table, in each text format. Users' text stays text in all of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$#]|\b_|_\b")
_NUMERIC = re.compile(r"[-+]?\d[\d,.]*(%.*| s| Hz)?|-?")


def percent(fraction: float) -> str:
    return f"{fraction:.1%}"


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.splitlines()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    from tabulate import LATEX_ESCAPE_RULES

    return "".join(LATEX_ESCAPE_RULES.get(letter, letter) for letter in " ".join(text.split()))


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]

    def text(self) -> str:
        return self._render("simple", self.headers, self.rows)

    def markdown(self) -> str:
        headers, *rows = ([markdown_text(str(c)) for c in r] for r in (self.headers, *self.rows))
        return self._render("pipe", headers, rows)

    def html(self) -> str:
        return str(self._render("html", self.headers, self.rows))

    def latex(self) -> str:
        # After a line break, LaTeX would read [ or * as an option of the break.
        table = self._render("latex_booktabs", self.headers, self.rows)
        return re.sub(r"(?m)^( *)([\[*])", r"\1{}\2", table)

    def _render(self, style: str, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
        columns = zip(*rows, strict=True)
        numeric = [all(_NUMERIC.fullmatch(str(cell)) for cell in column) for column in columns]
        aligns = ["right" if is_numeric else "left" for is_numeric in numeric]
        return tabulate(rows, headers, style, disable_numparse=True, colalign=aligns)


def matrix_table(corner: str, names: Sequence[str], counts: Sequence[Sequence[int]]) -> Table:
    """A square table. Its columns are numbered after its rows, so that long names fit."""
    rows = [[f"{n + 1} {name}", *counts[n]] for n, name in enumerate(names)]
    return Table([corner, *(str(n + 1) for n in range(len(names)))], rows)
