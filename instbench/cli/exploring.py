"""Commands for the paper's experiments. They record nothing on the leaderboard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import instbench
from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    ForceOption,
    JobsOption,
    JsonOption,
    SplitOption,
    answer,
    app,
    class_names,
    command_group,
    open_dataset,
    working,
)
from instbench.workspace import DEFAULT_DATASET

explore = command_group("Exploratory tables and figures.")
app.add_typer(explore, name="explore")

FeaturesOption = Annotated[str, Option(help="The feature set.")]
FigureOption = Annotated[Path, Option("--output", "-o", help="The figure: .png, .svg or .pdf.")]


@explore.command()
def kmeans(
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    features: FeaturesOption = "peaks10",
    as_json: JsonOption = False,
) -> None:
    """Cluster the clips, and compare the clusters with the labels. Default: the paper's sets."""
    from instbench.api.guignard_kehoe import tables

    with working(None):
        found = instbench.explore_kmeans(open_dataset(dataset, classes), features)
    answer(as_json, found, lambda: "\n\n".join(map(tables.clustering_text, found)))


@explore.command()
def pca(
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    features: FeaturesOption = "peaks10",
    output: FigureOption = Path("pca.png"),
    as_json: JsonOption = False,
) -> None:
    """Plot the first three principal components. Default: all classes, and the guitars."""
    from instbench.api.guignard_kehoe import tables

    with working(None):
        found = instbench.explore_pca(open_dataset(dataset, classes), features, output)
    document = [
        {"classes": each.dataset.classes, "explained_variance": each.explained, "figure": output}
        for each in found
    ]
    answer(as_json, document, lambda: tables.variance_table(found).text())


@explore.command()
def peaks(
    clips: Annotated[
        list[str] | None,
        Argument(help="One or two audio files, or paths in the dataset (default: as Figure 1)."),
    ] = None,
    dataset: DatasetOption = DEFAULT_DATASET,
    output: FigureOption = Path("peaks.png"),
    as_json: JsonOption = False,
) -> None:
    """Plot a clip's spectrum with its ten bands marked, or two clips side by side."""
    from instbench.api.guignard_kehoe import tables

    found = instbench.explore_peaks(clips or (), dataset, output)
    document = [
        {"path": each.path, "peaks": [peak._asdict() for peak in each.peaks], "figure": output}
        for each in found
    ]
    answer(as_json, document, lambda: "\n\n".join(map(tables.peaks_text, found)))


@explore.command()
def mp3(
    dataset: DatasetOption = DEFAULT_DATASET,
    recipe: str = "peaks10-svmpoly",
    kbps: int = 32,
    split: SplitOption = "cv",
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Encode every clip as MP3, and measure the change in features and in error."""
    from instbench.api.guignard_kehoe import tables

    with working(jobs):
        found = instbench.explore_mp3(dataset, recipe, kbps, split)
    answer(as_json, found, lambda: tables.mp3_table(found).text())


@explore.command()
def robustness(
    dataset: DatasetOption = DEFAULT_DATASET,
    recipe: str = "best",
    split: SplitOption = "cv",
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count the held-out answers that change under MP3, resampling, gain and leading silence."""
    from instbench.api.guignard_kehoe import tables

    with working(jobs):
        found = instbench.explore_robustness(dataset, recipe, split)
    answer(as_json, found, lambda: tables.stability_table(found).text())


@app.command()
def reproduce(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")] = Path("reproduction"),
    dataset: DatasetOption = DEFAULT_DATASET,
    guitars: Annotated[
        str, Option(metavar="A,B,C", help="Classes to stand in for the paper's three guitars.")
    ] = "",
    slow: Annotated[bool, Option("--slow", help="Also nest the feature searches.")] = False,
    force: ForceOption = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write every table and figure of Guignard and Kehoe (2015), beside the published values."""
    with working(jobs):
        report = instbench.reproduce(
            output, dataset, guitars=class_names(guitars), slow=slow, force=force
        )
    answer(as_json, report, lambda: str(report.path))
