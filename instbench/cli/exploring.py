"""Commands for the paper's experiments. They record nothing on the leaderboard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from instbench.cli.common import (
    ClassesOption,
    DatasetOption,
    JobsOption,
    JsonOption,
    SplitName,
    answer,
    app,
    command_group,
    open_dataset,
    split_names,
    warn,
)
from instbench.errors import UsageError
from instbench.parallel import workers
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
    from instbench.studies.guignard_kehoe import exploration
    from instbench.studies.guignard_kehoe.tables import clustering_text

    opened = open_dataset(dataset, classes)
    subsets = [opened] if classes else exploration.subsets_of(opened, exploration.KMEANS_SUBSETS)
    found = [each for subset in subsets for each in exploration.cluster(subset, features)]
    answer(as_json, found, lambda: "\n\n".join(map(clustering_text, found)))


@explore.command()
def pca(
    dataset: DatasetOption = DEFAULT_DATASET,
    classes: ClassesOption = "",
    features: FeaturesOption = "peaks10",
    output: FigureOption = Path("pca.png"),
    as_json: JsonOption = False,
) -> None:
    """Plot the first three principal components. Default: all classes, and the guitars."""
    from instbench.report.figures import pca_figure, save_figure
    from instbench.studies.guignard_kehoe import exploration
    from instbench.studies.guignard_kehoe.tables import variance_table

    opened = open_dataset(dataset, classes)
    subsets = [opened] if classes else exploration.subsets_of(opened, [exploration.GUITARS])
    found = [exploration.project(subset, features) for subset in subsets]
    save_figure(pca_figure(found), output)
    warn(f"Wrote {output}.")
    document = [
        {"classes": each.dataset.classes, "explained_variance": each.explained, "figure": output}
        for each in found
    ]
    answer(as_json, document, lambda: variance_table(found).text())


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
    from instbench.report.figures import peaks_figure, save_figure
    from instbench.studies.guignard_kehoe import exploration
    from instbench.studies.guignard_kehoe.tables import peaks_text

    if len(clips or ()) > 2:
        raise UsageError("Give one or two clips.")
    opened = open_dataset(dataset)
    found = [
        exploration.spectrum_of(opened, name) for name in clips or exploration.same_note(opened)
    ]
    save_figure(peaks_figure(found), output)
    warn(f"Wrote {output}.")
    document = [
        {"path": each.path, "peaks": [peak._asdict() for peak in each.peaks], "figure": output}
        for each in found
    ]
    answer(as_json, document, lambda: "\n\n".join(map(peaks_text, found)))


@explore.command()
def mp3(
    dataset: DatasetOption = DEFAULT_DATASET,
    recipe: str = "peaks10-svmpoly",
    kbps: int = 32,
    split: SplitName = SplitName.cv,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Encode every clip as MP3, and measure the change in features and in error."""
    from instbench.evaluation.plan import Plan
    from instbench.evaluation.stability import mp3_check
    from instbench.studies.guignard_kehoe.tables import mp3_table

    with workers(jobs):
        found = mp3_check(Plan.named(open_dataset(dataset), recipe), kbps, split_names([split])[0])
    answer(as_json, found, lambda: mp3_table(found).text())


@explore.command()
def robustness(
    dataset: DatasetOption = DEFAULT_DATASET,
    recipe: str = "best",
    split: SplitName = SplitName.cv,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count the held-out answers that change under MP3, resampling, gain and leading silence."""
    from instbench.evaluation.plan import Plan
    from instbench.evaluation.stability import stability
    from instbench.features.variations import EVERYDAY
    from instbench.studies.guignard_kehoe.tables import stability_table

    plan = Plan.named(open_dataset(dataset), recipe)
    with workers(jobs):
        found = stability(plan, EVERYDAY, split_names([split])[0])
    answer(as_json, found, lambda: stability_table(found).text())


@app.command()
def reproduce(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR")] = Path("reproduction"),
    dataset: DatasetOption = DEFAULT_DATASET,
    guitars: Annotated[
        str, Option(metavar="A,B,C", help="Classes to stand in for the paper's three guitars.")
    ] = "",
    slow: Annotated[bool, Option("--slow", help="Also nest the feature searches.")] = False,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write every table and figure of Guignard and Kehoe (2015), beside the published values."""
    from instbench.studies.guignard_kehoe.report import write_report

    opened = open_dataset(dataset)
    with workers(jobs):
        report = write_report(opened, open_dataset(dataset, guitars).subset, output, slow)
    for reason in report.left_out:
        warn(f"Left out: {reason}")
    answer(as_json, report, lambda: str(report.path))
