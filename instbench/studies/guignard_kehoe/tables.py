"""The exploratory experiments as tables."""

from collections.abc import Sequence

import numpy as np

from instbench.errors import some
from instbench.report.matrices import Matrix
from instbench.studies.guignard_kehoe.exploration import ClipSpectrum, Clustering, Projection
from instbench.studies.guignard_kehoe.stability import Mp3Check, Stability
from instbench.text_tables import Table, percent


def contingency(found: Clustering) -> Matrix:
    return Matrix(found.classes, np.array(found.contingency), "class / cluster")


def clustering_text(found: Clustering) -> str:
    return (
        f"{some(found.classes)}; {found.scaling} features: accuracy {percent(found.accuracy)}, "
        f"adjusted Rand index {found.adjusted_rand_index:.3f}\n" + contingency(found).text()
    )


def variance_table(projections: Sequence[Projection]) -> Table:
    rows = [
        [some(p.dataset.subset) or "all", *map(percent, [*p.explained, sum(p.explained)])]
        for p in projections
    ]
    return Table(["variance explained, by classes", "PC 1", "PC 2", "PC 3", "together"], rows)


def peaks_text(spectrum: ClipSpectrum) -> str:
    rows = [
        [rank, f"{peak.frequency:.1f} Hz", f"{peak.power:.5f}", f"{peak.amplitude:.5f}"]
        for rank, peak in enumerate(spectrum.peaks, start=1)
    ]
    return f"{spectrum.path}\n{Table(['peak', 'frequency', 'power', 'amplitude'], rows).text()}"


def stability_table(found: Sequence[Stability]) -> Table:
    rows = [
        [s.change, *map(percent, (s.answers_changed, s.original_error, s.error))] for s in found
    ]
    return Table(["change", "answers changed", "error before", "error after"], rows)


def mp3_table(check: Mp3Check) -> Table:
    effect = check.stability
    return Table(
        [effect.change, "measured"],
        [
            ["median change of a feature, in deviations", f"{check.median_feature_change:.3f}"],
            ["feature values that move over 0.1 deviation", percent(check.features_moved)],
            ["error on the original audio", percent(effect.original_error)],
            ["error when trained and tested on MP3", percent(check.retrained_error)],
            ["error when only tested on MP3", percent(effect.error)],
            ["answers that change when only tested on MP3", percent(effect.answers_changed)],
        ],
    )
