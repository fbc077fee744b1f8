"""Figures. Shape, position or lightness carries every meaning, so none depends on colour."""

import io
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from instbench.errors import UsageError
from instbench.evaluation.leaderboard import Board
from instbench.evaluation.metrics import Scored
from instbench.features.sets.peaks10 import LOWEST_HZ, band
from instbench.files import write_file

if TYPE_CHECKING:
    from instbench.studies.guignard_kehoe.exploration import ClipSpectrum, Projection

# Okabe and Ito's palette, which stays distinct under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#999999")
_MARKERS = "os^DvPX*<>h"
# Without dates, the same figure is the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
}
_MOST_POINTS = 20_000
_MOST_CLASSES_NUMBERED = 30

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.hashsalt": "instbench",
    "pdf.fonttype": 42,
}


@matplotlib.rc_context(_STYLE)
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


@matplotlib.rc_context(_STYLE)
def confusion_figure(scored: Scored) -> Figure:
    counts, classes = scored.confusion, scored.dataset.classes
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    side = min(20, 2.8 + 0.4 * len(classes))
    figure = Figure((side + 0.8, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="share of the true class", format=PercentFormatter(1), shrink=0.8)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(classes)), classes)
    title = f"{scored.result.recipe}, {scored.result.split}: {scored.error:.1%} error"
    axes.set(xlabel="predicted", ylabel="true", title=title)
    axes.spines[:].set_visible(True)
    if len(classes) <= _MOST_CLASSES_NUMBERED:
        for row, column in zip(*counts.nonzero(), strict=True):
            ink = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=ink)
    return figure


@matplotlib.rc_context(_STYLE)
def errors_figure(board: Board, width: float = 7.0) -> Figure:
    """Each row's error on every split, with its interval. Names sit above, to suit a phone."""
    figure = Figure((width, 1.1 + 0.44 * len(board.rows)), layout="constrained")
    axes = figure.subplots()
    for number, split in enumerate(board.splits):
        found = [
            (y, row.results[split]) for y, row in enumerate(board.rows) if split in row.results
        ]
        errors = np.array([scored.error for _, scored in found])
        axes.errorbar(
            errors,
            [y + 0.16 * number for y, _ in found],
            xerr=np.abs(np.array([scored.ci95 for _, scored in found]).T - errors),
            fmt=_MARKERS[number],
            color=_COLOURS[number],
            markerfacecolor="white" if number % 2 else _COLOURS[number],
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


@matplotlib.rc_context(_STYLE)
def pca_figure(projections: Sequence["Projection"]) -> Figure:
    """Each pair of the three components, flat: easier to read than one perspective view."""
    figure = Figure((13, 4.2 * len(projections)), layout="constrained")
    panels: Any = figure.subfigures(len(projections), 1, squeeze=False)
    for panel, projection in zip(panels[:, 0], projections, strict=True):
        dataset, step = projection.dataset, len(projection.points) // _MOST_POINTS + 1
        points, labels = projection.points[::step], dataset.labels[::step]
        styles = zip(dataset.classes, cycle(_COLOURS), cycle(_MARKERS))
        looks = {label: {"color": colour, "marker": marker} for label, colour, marker in styles}
        for axes, (x, y) in zip(panel.subplots(1, 3), ((0, 1), (0, 2), (1, 2)), strict=True):
            drawn = [
                axes.scatter(
                    *points[labels == name][:, [x, y]].T, 14, alpha=0.6, lw=0, **looks[name]
                )
                for name in dataset.classes
            ]
            axes.set_xlabel(f"PC {x + 1} ({projection.explained[x]:.1%} of the variance)")
            axes.set_ylabel(f"PC {y + 1} ({projection.explained[y]:.1%})")
        axes.legend(
            drawn,
            dataset.classes,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            markerscale=2,
            frameon=False,
            ncols=len(drawn) // 16 + 1,
        )
        panel.suptitle(f"{dataset}, standardised features")
    return figure


@matplotlib.rc_context(_STYLE)
def peaks_figure(spectra: Sequence["ClipSpectrum"]) -> Figure:
    figure = Figure((6 * len(spectra), 4), layout="constrained")
    panels = figure.subplots(1, len(spectra), sharex=True, sharey=True, squeeze=False)[0]
    highest = max(LOWEST_HZ, *(peak.frequency for each in spectra for peak in each.peaks))
    for axes, spectrum in zip(panels, spectra, strict=True):
        level = 10 * np.log10(spectrum.shares + 1e-20)
        axes.plot(spectrum.frequencies, level, color=_COLOURS[0], linewidth=0.6)
        for rank, peak in enumerate(spectrum.peaks, start=1):
            if peak.amplitude:
                top = peak.frequency, 20 * np.log10(peak.amplitude)
                axes.axvspan(*band(peak.frequency), color=_COLOURS[3], alpha=0.35, linewidth=0)
                axes.plot(*top, "v", color="black", markersize=4)
                axes.annotate(rank, top, (0, 5), textcoords="offset points", ha="center")
        axes.set(xscale="log", xlim=(LOWEST_HZ, 2 * highest), ylim=(-100, 6), title=spectrum.path)
        axes.set_xlabel("frequency (Hz); the shaded bands are numbered by power")
        axes.xaxis.set_major_formatter(ScalarFormatter())
    panels[0].set_ylabel("share of the clip's energy (dB)")
    return figure
