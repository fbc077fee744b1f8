"""Guignard and Kehoe's study, run on a dataset and written beside the published values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from matplotlib.figure import Figure
from msgspec.structs import replace

from instbench.data.dataset import Dataset
from instbench.data.storage.outputs import output_folder
from instbench.errors import DoesNotFit, some
from instbench.evaluation import runner
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.plan import Plan
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.recipes import read_recipe
from instbench.evaluation.scored import Scored
from instbench.evaluation.tuning import tune
from instbench.files import write_file
from instbench.progress import log
from instbench.report.figures import save_figure
from instbench.report.results import settings
from instbench.studies.guignard_kehoe import exploration, figures
from instbench.studies.guignard_kehoe.exploration import GUITARS, KMEANS_SUBSETS
from instbench.studies.guignard_kehoe.stability import mp3_check
from instbench.studies.guignard_kehoe.tables import contingency, mp3_table
from instbench.text_tables import Table, markdown_text, percent
from instbench.workspace import BUILT_IN

PAPER_COUNTS = {
    "acoustic_guitar": 146,
    "bass_drum": 125,
    "cymbal": 127,
    "electric_bass": 270,
    "electric_guitar": 362,
    "hihat": 116,
    "snare_drum": 156,
    "tenor_drum": 153,
}
PAPER_KMEANS = dict(zip(KMEANS_SUBSETS, ("no good clustering", "93.2%", "58.4%"), strict=True))
PAPER_VARIANCE = {"all": (0.381, 0.214, 0.068), "guitars": (0.263, 0.184, 0.092)}
PAPER_SETTINGS = {"all": "C 0.1, gamma 1, degree 2", "guitars": "C 0.1, gamma 0.5, degree 3"}
# With all features, after forward search, and after backward search.
PAPER_ERRORS = {"all": (0.178, 0.173, 0.154), "guitars": (0.131, 0.089, 0.069)}
# Predictions in rows, truth in columns.
PAPER_CONFUSION = ((23, 1, 0), (0, 43, 2), (1, 3, 76))

_INTRODUCTION = """\
# Guignard and Kehoe (2015), on {dataset}

Written by `instbench reproduce`. **The recordings differ from the paper's**, which were never
found in public, so the figures compare in kind, not in value. **The paper's 93.1% accuracy is for
the three guitars alone, after feature selection**; its best figure for all eight is 84.6%.

An *optimistic* error is measured as in the paper, on the very clips that the search chose by. A
*nested* error repeats the search inside each training fold. A *grouped* error is nested too, and
holds out whole instruments."""

Block = str | Table
_FILES = ("report.md", "peaks.png", "pca-all.png", "pca-guitars.png")


@dataclass
class Report:
    path: Path
    figures: list[Path] = field(default_factory=list)
    # Each section's tables, as lists of rows with the header first.
    tables: dict[str, list[list[list[object]]]] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def write_report(
    dataset: Dataset, guitars: tuple[str, ...], folder: Path, slow: bool, force: bool
) -> Report:
    """Searches and folds are saved as they finish, so a second call goes on from there."""
    if dataset.labels.ndim > 1:
        raise DoesNotFit(
            f"The study is of single instruments, and {dataset} has {dataset.task.description}."
        )
    report = Report(folder / "report.md")
    with output_folder(dataset.workspace, folder, force, _FILES) as draft:
        study = _Study(dataset, guitars or GUITARS, report, draft, slow)
        write_file(draft / report.path.name, _markdown(study))
    return report


def _markdown(study: "_Study") -> str:
    dataset, report = study.dataset, study.report
    sections: dict[str, Callable[[], Iterator[Block]]] = {
        "Classes": study.classes,
        "Figure 1: spectral peaks": study.peaks,
        "K-Means": study.kmeans,
        "Figures 2 and 3: principal components": study.components,
        "Kernels on the 80/20 split": study.kernels,
        "Cross-validation and feature search": study.searches,
        "The guitars' confusion matrix": study.confusion,
        "32 kbps MP3": study.mp3,
    }
    parts = [_INTRODUCTION.format(dataset=markdown_text(str(dataset)))]
    for title, section in sections.items():
        log.info("%s...", title)
        try:
            blocks = list(section())
        except DoesNotFit as reason:
            report.left_out.append(f"{title}. {reason}")
            continue
        tables = [block for block in blocks if isinstance(block, Table)]
        report.tables[title] = [[list(t.headers), *map(list, t.rows)] for t in tables]
        parts += [f"## {title}", *(b.markdown() if isinstance(b, Table) else b for b in blocks)]
    report.left_out = list(dict.fromkeys(report.left_out))
    if report.left_out:
        parts += ["## Left out", "\n".join(f"- {markdown_text(why)}" for why in report.left_out)]
    return "\n\n".join(parts) + "\n"


@dataclass
class _Study:
    dataset: Dataset
    guitars: tuple[str, ...]
    report: Report
    # Where the files are written until all are ready.
    draft: Path
    slow: bool

    @cached_property
    def scopes(self) -> dict[str, Dataset]:
        if set(self.guitars) <= set(self.dataset.classes):
            return {"all": self.dataset, "guitars": self.dataset.only(self.guitars)}
        self.report.left_out.append(
            f"Everything on the guitars alone, as {self.dataset} lacks {some(self.guitars)}. "
            "Name other classes with --guitars."
        )
        return {"all": self.dataset}

    def classes(self) -> Iterator[Block]:
        counts = self.dataset.manifest.class_counts
        rows: list[list[object]] = [
            [name, clips, percent(clips / len(self.dataset)), PAPER_COUNTS.get(name, "-")]
            for name, clips in counts.items()
        ]
        total = ["total", len(self.dataset), percent(1), sum(PAPER_COUNTS.values())]
        yield Table(["class", "clips", "share", "clips in the paper"], [*rows, total])

    def peaks(self) -> Iterator[Block]:
        paths = exploration.same_note(self.dataset)
        spectra = [exploration.spectrum_of(self.dataset, path) for path in paths]
        yield "From each of two classes, the clip nearest to the note A2, with its ten bands."
        yield self._figure("peaks", figures.peaks_figure(spectra), "Two spectra")

    def kmeans(self) -> Iterator[Block]:
        subsets = exploration.subsets_of(self.dataset, [self.guitars, *KMEANS_SUBSETS[1:]])
        rows, contingencies = [], []
        for subset in subsets:
            raw, scaled = exploration.cluster(subset, "peaks10")
            cells = [f"{percent(c.accuracy)} ({c.adjusted_rand_index:.2f})" for c in (raw, scaled)]
            paper = PAPER_KMEANS.get(subset.subset or GUITARS, "-")
            rows.append([some(subset.subset) or "all", *cells, paper])
            contingencies.append(contingency(scaled).table())
        yield (
            "Accuracy under the best one-to-one matching, then the adjusted Rand index. "
            "The paper doesn't say whether it standardised."
        )
        yield Table(["classes", "raw", "standardised", "paper"], rows)
        yield "The clusters of all classes, on standardised features:"
        yield contingencies[0]

    def components(self) -> Iterator[Block]:
        rows = []
        for scope, dataset in self.scopes.items():
            projection = exploration.project(dataset, "peaks10")
            for source, shares in (
                ("here", projection.explained),
                ("paper", PAPER_VARIANCE[scope]),
            ):
                rows.append([f"{scope}, {source}", *map(percent, [*shares, sum(shares)])])
            yield self._figure(f"pca-{scope}", figures.pca_figure([projection]), f"PCA, {scope}")
        yield Table(["variance explained", "PC 1", "PC 2", "PC 3", "together"], rows)

    def kernels(self) -> Iterator[Block]:
        rows = []
        for scope in self.scopes:
            for kernel, name in (("linear", "linear"), ("rbf", "Gaussian"), ("poly", "polynomial")):
                plan = self._plan(f"peaks10-svm{kernel}-grid", scope)
                tuning = tune(plan, "holdout")
                chosen = settings({key: tuning.params[key] for key in plan.recipe.grid})
                errors = [self._error(plan, "holdout"), self._error(plan, "grouped")]
                paper = f"the best, at {PAPER_SETTINGS[scope]}" if kernel == "poly" else "-"
                rows.append([scope, name, chosen, percent(tuning.error), *errors, paper])
        yield "Errors of each kernel's grid. The paper names the winner, and gives no errors."
        yield Table(
            ["classes", "kernel", "chosen", "optimistic", "nested", "grouped", "paper"], rows
        )

    def searches(self) -> Iterator[Block]:
        rows = []
        for scope in self.scopes:
            stem = "peaks10-svmpoly" + "-guitars" * (scope == "guitars")
            for search, paper in zip(("", "forward", "backward"), PAPER_ERRORS[scope], strict=True):
                plan = self._plan(f"{stem}-{search}".rstrip("-"), scope)
                errors = [self._error(plan, "cv"), self._error(plan, "grouped")]
                tuning = tune(plan, "cv") if search else None
                kept = [len(tuning.features), percent(tuning.error)] if tuning else [30, "-"]
                rows.append([scope, search or "none", percent(paper), *kept, *errors])
        yield (
            "Ten-fold errors of the polynomial SVM at the paper's settings. Without a search there "
            "is nothing to nest, and the nested column is the paper's plain cross-validation."
        )
        yield Table(
            ["classes", "search", "paper", "features", "optimistic", "nested", "grouped"], rows
        )
        if any("†" in str(cell) for row in rows for cell in row):
            yield "† From the stored reference result; `--slow` computes it."

    def confusion(self) -> Iterator[Block]:
        if "guitars" not in self.scopes:
            raise DoesNotFit("It needs the guitars.")
        search = self._plan("peaks10-svmpoly-guitars-backward", "guitars")
        tuning = tune(search, "cv")
        scored = self._scored(Plan.of(search.dataset, search.name, tuning.recipe), "holdout")
        yield (
            f"On the 80/20 split, with the {len(tuning.features)} features that backward search "
            f"kept: {percent(scored.error)} error (the paper: 29 features, 4.7%). Both are "
            "optimistic, as the search saw the test clips. Truth is in columns, as in the paper."
        )
        assert scored.confusion is not None
        for source, classes, counts in (
            ("here", scored.dataset.classes, scored.confusion.T.tolist()),
            ("paper", GUITARS, PAPER_CONFUSION),
        ):
            rows = [[name, *row] for name, row in zip(classes, counts, strict=True)]
            yield Table([f"{source}: predicted / true", *classes], rows)

    def mp3(self) -> Iterator[Block]:
        check = mp3_check(self._plan("peaks10-svmpoly", "all"), 32, "cv")
        yield (
            "The paper found, from one recording's spectrum, that 32 kbps MP3 loses nothing that "
            "matters. Here every clip is encoded so, and `peaks10-svmpoly` is cross-validated."
        )
        yield mp3_table(check)

    def _plan(self, name: str, scope: str) -> Plan:
        """The built-in recipe, whatever the workspace has under its name."""
        recipe = read_recipe(BUILT_IN / "recipes" / f"{name}.toml")
        return Plan.of(self.scopes[scope], name, replace(recipe, classes=()))

    def _scored(self, plan: Plan, split: str) -> Scored:
        return next(runner.evaluate(plan, [Protocol(plan.dataset, split)]))

    def _error(self, plan: Plan, split: str) -> str:
        try:
            if self.slow or not plan.recipe.select:
                return percent(self._scored(plan, split).error)
            for stored in stored_results(plan.dataset):
                key = (
                    stored.origin,
                    stored.result.recipe,
                    stored.result.split,
                    stored.result.classes,
                )
                if key == ("reference", plan.name, split, plan.dataset.subset):
                    return f"{percent(stored.error)} †"
            raise DoesNotFit("Nested feature searches, which run only with --slow.")
        except DoesNotFit as reason:
            self.report.left_out.append(str(reason))
            return "-"

    def _figure(self, name: str, figure: Figure, caption: str) -> str:
        self.report.figures.append(self.report.path.with_name(f"{name}.png"))
        save_figure(figure, self.draft / f"{name}.png")
        return f"![{caption}]({name}.png)"
