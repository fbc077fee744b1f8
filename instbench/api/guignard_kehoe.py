"""Guignard and Kehoe's experiments. They record nothing on the leaderboard."""

from pathlib import Path
from typing import TYPE_CHECKING

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, Names, listed, open_dataset, writable
from instbench.errors import UsageError
from instbench.evaluation.plan import Plan
from instbench.features.variations import EVERYDAY
from instbench.progress import log
from instbench.studies.guignard_kehoe import exploration, stability
from instbench.studies.guignard_kehoe import tables as tables
from instbench.workspace import DEFAULT_DATASET

if TYPE_CHECKING:
    from instbench.studies.guignard_kehoe.report import Report


def explore_kmeans(
    dataset: AnyDataset = DEFAULT_DATASET, features: str = "peaks10"
) -> list[exploration.Clustering]:
    """Clusters against labels: for a subset of classes, or else all and the paper's sets."""
    subsets = exploration.subsets_of(open_dataset(dataset), exploration.KMEANS_SUBSETS)
    return [each for subset in subsets for each in exploration.cluster(subset, features)]


def explore_pca(
    dataset: AnyDataset = DEFAULT_DATASET, features: str = "peaks10", output: AnyPath | None = None
) -> list[exploration.Projection]:
    """Three principal components: of a subset of classes, or else of all and of the guitars."""
    opened = open_dataset(dataset)
    target = writable(opened, output) if output else None
    subsets = exploration.subsets_of(opened, [exploration.GUITARS])
    found = [exploration.project(subset, features) for subset in subsets]
    if target:
        from instbench.report.figures import save_figure
        from instbench.studies.guignard_kehoe.figures import pca_figure

        save_figure(pca_figure(found), target)
        log.info("Wrote %s.", target)
    return found


def explore_peaks(
    clips: Names = (), dataset: AnyDataset = DEFAULT_DATASET, output: AnyPath | None = None
) -> list[exploration.ClipSpectrum]:
    """The spectrum and peaks of one or two files or clips; by default, as in Figure 1."""
    if len(names := listed(clips)) > 2:
        raise UsageError("Give one or two clips.")
    opened = open_dataset(dataset)
    target = writable(opened, output) if output else None
    found = [exploration.spectrum_of(opened, n) for n in names or exploration.same_note(opened)]
    if target:
        from instbench.report.figures import save_figure
        from instbench.studies.guignard_kehoe.figures import peaks_figure

        save_figure(peaks_figure(found), target)
        log.info("Wrote %s.", target)
    return found


def explore_mp3(
    dataset: AnyDataset = DEFAULT_DATASET,
    recipe: str = "peaks10-svmpoly",
    kbps: int = 32,
    split: str = "cv",
) -> stability.Mp3Check:
    """How the features and the error change when every clip is encoded as MP3."""
    return stability.mp3_check(Plan.named(open_dataset(dataset), recipe), kbps, split)


def explore_robustness(
    dataset: AnyDataset = DEFAULT_DATASET, recipe: str = "best", split: str = "cv"
) -> list[stability.Stability]:
    """The held-out answers that change under MP3, resampling, gain and leading silence."""
    return stability.stability(Plan.named(open_dataset(dataset), recipe), EVERYDAY, split)


def reproduce(
    output: AnyPath = "reproduction",
    dataset: AnyDataset = DEFAULT_DATASET,
    *,
    guitars: Names = (),
    slow: bool = False,
    force: bool = False,
) -> "Report":
    """Write every table and figure of the paper into a folder, beside the published values."""
    from instbench.studies.guignard_kehoe.report import write_report

    opened = open_dataset(dataset)
    report = write_report(opened, opened.only(guitars).subset, Path(output), slow, force)
    for reason in report.left_out:
        log.info("Left out: %s", reason)
    return report
