"""Figures. Shape, position or lightness carries every meaning, so none depends on colour."""

import io
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from instbench.errors import UsageError
from instbench.evaluation.leaderboard import Board
from instbench.evaluation.scored import Scored
from instbench.files import write_file
from instbench.report.matrices import Matrix, matrix_of
from instbench.report.results import Look, heading

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#999999")
MARKERS = "os^DvPX*<>h"
# Without dates, the same figure is the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}

STYLE: Any = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "instbench",
    "pdf.fonttype": 42,
}


@matplotlib.rc_context(STYLE)
def encode_figure(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, dpi=150, metadata=_METADATA[format])
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    if (format := path.suffix[1:].lower()) not in _METADATA:
        raise UsageError(
            f"Can't tell how to write {path}. End a figure's name in .png, .svg or .pdf."
        )
    write_file(path, encode_figure(figure, format))


class _NotebookFigure(Figure):
    """A notebook shows it without pyplot."""

    def _repr_png_(self) -> bytes:
        return encode_figure(self, "png")


def result_figure(scored: Scored, look: Look) -> Figure:
    title = f"{scored.result.recipe}, {scored.protocol.title}: {scored.error:.1%} error"
    title = title if look.title is None else look.title
    if matrix := matrix_of(scored, look.order):
        return _confusion_figure(matrix, title, look.shares)
    return _classes_figure(scored, title)


@matplotlib.rc_context(STYLE)
def _classes_figure(scored: Scored, title: str) -> Figure:
    classes = scored.per_class
    figure = _NotebookFigure((7, min(40, 1.6 + 0.28 * len(classes))), layout="constrained")
    axes = figure.subplots()
    names = [name for name in vars(classes[0]) if name not in ("label", "clips")]
    for name, marker, colour in zip(names, MARKERS, COLOURS, strict=False):
        values = [getattr(each, name) for each in classes]
        axes.plot(values, range(len(classes)), marker, color=colour, label=heading(name), alpha=0.8)
    axes.set_yticks(range(len(classes)), [each.label for each in classes])
    axes.set(xlim=(-0.02, 1.02), ylim=(len(classes) - 0.5, -0.5))
    axes.set_title(title)
    axes.grid(color="#eeeeee")
    figure.legend(loc="outside lower center", ncols=len(names), frameon=False)
    return figure


@matplotlib.rc_context(STYLE)
def _confusion_figure(matrix: Matrix, title: str, as_shares: bool) -> Figure:
    shares, names = matrix.shares, matrix.names
    side = min(20, 2.8 + (0.4 if len(names) < 16 else 0.28) * len(names))
    figure = _NotebookFigure((side + 0.8, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="share of the true class", format=PercentFormatter(1), shrink=0.8)
    slanted: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), names, **slanted if max(map(len, names)) > 3 else {})
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true", title=title)
    axes.spines[:].set_visible(True)
    for start in matrix.breaks:
        axes.axhline(start - 0.5, color="#999999", linewidth=0.6)
        axes.axvline(start - 0.5, color="#999999", linewidth=0.6)
    for row, column in zip(*matrix.counts.nonzero(), strict=True) if matrix.is_readable else ():
        share = shares[row, column]
        percentage = f"{share:.0%}" if share >= 0.005 else "<1%"
        axes.text(
            column,
            row,
            percentage if as_shares else matrix.counts[row, column],
            ha="center",
            va="center",
            color="white" if share > 0.55 else "black",
            fontsize=(10 if len(names) < 16 else 8) - 1.5 * as_shares,
        )
    return figure


@matplotlib.rc_context(STYLE)
def errors_figure(board: Board) -> Figure:
    """Each row's error on every split, with its interval. Names sit above, to suit a phone."""
    figure = Figure((7, 1.1 + 0.44 * len(board.rows)), layout="constrained")
    axes = figure.subplots()
    for number, split in enumerate(board.columns):
        found = [
            (y, row.results[split]) for y, row in enumerate(board.rows) if split in row.results
        ]
        errors = np.array([scored.error for _, scored in found])
        axes.errorbar(
            errors,
            [y + min(0.16, 0.36 / len(board.columns)) * number for y, _ in found],
            xerr=np.abs(np.array([scored.ci95 for _, scored in found]).T - errors),
            fmt=MARKERS[number % len(MARKERS)],
            color=COLOURS[number % len(COLOURS)],
            markerfacecolor="white" if number % 2 else COLOURS[number % len(COLOURS)],
            markersize=5,
            label=split,
        )
    for y, row in enumerate(board.rows):
        axes.text(0.01, y - 0.2, row.name, transform=axes.get_yaxis_transform(), fontsize=9)
        axes.axhline(y + 0.44, color="#dddddd", linewidth=0.6)
    axes.set(xlim=(0, None), ylim=(len(board.rows) - 0.55, -0.6), yticks=[])
    axes.set_xlabel("error, with its 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(axis="x", color="#eeeeee")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
