"""Confusion matrices for people: headed by class names, and with related classes side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.data.labels import resolve_classes
from instbench.evaluation.scored import Scored, natural_order
from instbench.text_tables import Table, latex_text, percent

# Past this, a matrix gives way to a list of its largest confusions.
MOST_CLASSES_SHOWN = 40
_CONFUSIONS_LISTED = 20
_TERMINAL_WIDTH = 100
# Past this many letters across, LaTeX's headings stand upright.
_LATEX_WIDTH = 50


@dataclass(frozen=True)
class Matrix:
    names: Sequence[str]
    counts: Ints
    corner: str = "true / predicted"
    # Where each family after the first begins.
    breaks: Sequence[int] = ()

    @property
    def shares(self) -> Floats:
        return self.counts / np.maximum(1, self.counts.sum(axis=1, keepdims=True))

    @property
    def is_readable(self) -> bool:
        return len(self.names) <= MOST_CLASSES_SHOWN

    def table(self) -> Table:
        rows = zip(self.names, self.counts.tolist(), strict=True)
        return Table([self.corner, *self.names], [[name, *counts] for name, counts in rows])

    def top_confusions(self) -> Table:
        mistakes = self.counts * (1 - np.eye(len(self.names), dtype=int))
        largest = np.argsort(-mistakes, axis=None, kind="stable")[:_CONFUSIONS_LISTED]
        shares = self.shares
        rows = [
            [self.names[true], self.names[said], mistakes[true, said], percent(shares[true, said])]
            for true, said in zip(*np.unravel_index(largest, mistakes.shape), strict=True)
            if mistakes[true, said]
        ]
        return Table(["true class", "most often taken for", "clips", "share of the class"], rows)

    def text(self) -> str:
        if not self.is_readable:
            return self.top_confusions().text()
        plain = self.table().text()
        return plain if plain.index("\n") <= _TERMINAL_WIDTH else self._staircase()

    def _staircase(self) -> str:
        """Each heading on a line of its own, starting above its column."""
        margin, cell = max(map(len, [*self.names, self.corner])), len(str(self.counts.max())) + 1
        lines = [
            " " * margin + f"{'|':>{cell}}" * number + " " * (cell - 1) + name
            for number, name in enumerate(self.names)
        ]
        lines.append(f"{self.corner:<{margin}}" + f"{'|':>{cell}}" * len(self.names))
        for name, counts in zip(self.names, self.counts.tolist(), strict=True):
            lines.append(f"{name:<{margin}}" + "".join(f"{n or '.':>{cell}}" for n in counts))
        return "\n".join(lines)

    def latex(self) -> str:
        table = self.table().latex()
        if sum(map(len, self.names)) <= _LATEX_WIDTH:
            return table
        headings = [f"\\rotatebox{{90}}{{{latex_text(name)}}}" for name in self.names]
        header = f"\\toprule\n{' & '.join([self.corner, *headings])} \\\\\n\\midrule"
        table = re.sub(r"\\toprule\n.*\n\\midrule", lambda _: header, table, count=1)
        return table if len(self.names) < 12 else f"\\resizebox{{\\linewidth}}{{!}}{{%\n{table}}}"


def matrix_of(scored: Scored, first: Sequence[str] = ()) -> Matrix | None:
    """Classes are by family, if the clips have that attribute; any in `first` lead, in order."""
    if scored.confusion is None:
        return None
    families = scored.dataset.families
    leading = [resolve_classes([n], scored.classes)[0] for n in first]
    usual = sorted(scored.classes, key=lambda name: (families.get(name, ""), natural_order(name)))
    names = list(dict.fromkeys([*leading, *usual]))
    order = list(map({name: n for n, name in enumerate(scored.classes)}.__getitem__, names))
    kinds = [families.get(name) for name in names]
    breaks = [n for n in range(1, len(names)) if kinds[n] != kinds[n - 1] and not first]
    return Matrix(names, scored.confusion[np.ix_(order, order)], breaks=breaks)
