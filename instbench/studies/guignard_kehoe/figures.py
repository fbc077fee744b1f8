"""The paper's figures: spectra with their peaks, and principal components."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from instbench.features.sets.peaks10 import LOWEST_HZ, band
from instbench.report.figures import COLOURS, MARKERS, STYLE
from instbench.studies.guignard_kehoe.exploration import ClipSpectrum, Projection

_MOST_POINTS = 20_000


@matplotlib.rc_context(STYLE)
def pca_figure(projections: Sequence[Projection]) -> Figure:
    """Each pair of the three components, flat: easier to read than one perspective view."""
    figure = Figure((13, 4.2 * len(projections)), layout="constrained")
    panels: Any = figure.subfigures(len(projections), 1, squeeze=False)
    for panel, projection in zip(panels[:, 0], projections, strict=True):
        dataset, step = projection.dataset, len(projection.points) // _MOST_POINTS + 1
        points, labels = projection.points[::step], dataset.labels[::step]
        styles = zip(dataset.classes, cycle(COLOURS), cycle(MARKERS))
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


@matplotlib.rc_context(STYLE)
def peaks_figure(spectra: Sequence[ClipSpectrum]) -> Figure:
    figure = Figure((6 * len(spectra), 4), layout="constrained")
    panels = figure.subplots(1, len(spectra), sharex=True, sharey=True, squeeze=False)[0]
    highest = max(LOWEST_HZ, *(peak.frequency for each in spectra for peak in each.peaks))
    for axes, spectrum in zip(panels, spectra, strict=True):
        level = 10 * np.log10(spectrum.shares + 1e-20)
        axes.plot(spectrum.frequencies, level, color=COLOURS[0], linewidth=0.6)
        for rank, peak in enumerate(spectrum.peaks, start=1):
            if peak.amplitude:
                top = peak.frequency, 20 * np.log10(peak.amplitude)
                axes.axvspan(*band(peak.frequency), color=COLOURS[3], alpha=0.35, linewidth=0)
                axes.plot(*top, "v", color="black", markersize=4)
                axes.annotate(rank, top, (0, 5), textcoords="offset points", ha="center")
        axes.set(xscale="log", xlim=(LOWEST_HZ, 2 * highest), ylim=(-100, 6), title=spectrum.path)
        axes.set_xlabel("frequency (Hz); the shaded bands are numbered by power")
        axes.xaxis.set_major_formatter(ScalarFormatter())
    panels[0].set_ylabel("share of the clip's energy (dB)")
    return figure
