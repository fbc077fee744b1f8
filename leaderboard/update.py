"""Recompute what ships with instbench: feature tables, reference results, and the tables here.

    instbench fetch -d rock8 && instbench fetch -d studio32
    python leaderboard/update.py                        # everything; needs the `neural` extra
    python leaderboard/update.py RECIPE... [-d NAME]    # some recipes' features and results
    python leaderboard/update.py --tables               # only the files in this folder

It works on the clone that it is in, which must be installed with `pip install -e .`.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

from instbench.data.dataset import Dataset
from instbench.evaluation.leaderboard import boards
from instbench.evaluation.plan import Plan
from instbench.evaluation.protocol import usable_protocols
from instbench.evaluation.recipes import load_recipe
from instbench.evaluation.results import save_result
from instbench.evaluation.runner import evaluate
from instbench.features.store import feature_tables
from instbench.files import write_file
from instbench.report.figures import errors_figure, save_figure
from instbench.report.leaderboard import document
from instbench.report.page import as_html
from instbench.workspace import BUILT_IN, Workspace

HERE = Path(__file__).resolve().parent
BOTH, GROUPED = ("cv", "grouped"), ("grouped",)
_PLAIN = [
    *("majority", "mfcc-logistic", "mfcc-svmrbf", "timbre-forest", "timbre-knn", "timbre-logistic"),
    *("peaks10-kmeans", "peaks10-svmlinear", "peaks10-svmpoly", "peaks10-svmrbf"),
]
_PAPER = [
    *(f"peaks10-svm{kernel}-grid" for kernel in ("linear", "poly", "rbf")),
    *(f"peaks10-svmpoly{end}" for end in ("-forward", "-backward", "-guitars")),
    *(f"peaks10-svmpoly-guitars{end}" for end in ("-forward", "-backward")),
]
_NEURAL = {"whisper-layer1": BOTH, "cnn": GROUPED}
# Each dataset's recipes, with their splits. The slowest have only the one that ranks.
REFERENCES = {
    "rock8": dict.fromkeys([*_PLAIN, *_PAPER, "best"], BOTH) | _NEURAL,
    "studio32": dict.fromkeys([*_PLAIN, "best"], BOTH) | _NEURAL,
}
# The others are too large to ship, as are studio32's augmented variants.
PUBLISHED_SETS, WITH_VARIANTS = ("peaks10", "mfcc", "timbre", "acoustics"), ("rock8",)


def plans_of(dataset: Dataset, chosen: list[str]) -> list[Plan]:
    names = [name for name in REFERENCES[dataset.name] if name in chosen or not chosen]
    return [Plan.of(dataset, name, load_recipe(dataset.workspace, name)) for name in names]


def published_sets(dataset: Dataset, plans: list[Plan]) -> dict:
    """By fingerprint."""
    sets = []
    for plan in (plan for plan in plans if plan.recipe.features in PUBLISHED_SETS):
        sets += [plan.features, *(plan.variant_features() if dataset.name in WITH_VARIANTS else ())]
    return {features.fingerprint: features for features in sets}


def publish(dataset: Dataset, chosen: list[str]) -> None:
    plans, folder = plans_of(dataset, chosen), BUILT_IN / "manifests" / dataset.name / "features"
    sets = published_sets(dataset, plans)
    for table in feature_tables(dataset, list(sets.values()), recompute=True):
        for name, content in table.to_publish().encode().items():
            write_file(folder / name, content)
    for path in folder.glob("*") if not chosen else ():
        if path.stem not in sets:
            path.unlink()
    for plan in plans:
        protocols = usable_protocols(plan.dataset, REFERENCES[dataset.name][plan.name])
        for scored in evaluate(plan, protocols, refit=True):
            save_result(dataset.workspace, scored.result, "reference")


def tables(datasets: list[Dataset]) -> dict[str, str]:
    """By file name."""
    documents = {dataset.name: document(boards(dataset)) for dataset in datasets}
    files = {"README.md": "\n\n".join(each.render("markdown") for each in documents.values())}
    for name, each in documents.items():
        files |= {f"{name}.csv": each.render("csv"), f"{name}.tex": each.render("latex")}
    return {name: text + "\n" for name, text in files.items()}


def main(options: argparse.Namespace, workspace: Workspace) -> None:
    datasets = [Dataset.open(workspace, name) for name in REFERENCES]
    for dataset in datasets:
        if not options.tables and options.dataset in (None, dataset.name):
            publish(dataset, options.recipes)
    for name, text in tables(datasets).items():
        write_file(HERE / name, text)
    for dataset in datasets:
        write_file(HERE / f"{dataset.name}.html", as_html(boards(dataset)) + "\n")
    save_figure(errors_figure(boards(datasets[0])[0]), HERE / "errors.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*")
    parser.add_argument("-d", "--dataset", choices=REFERENCES)
    parser.add_argument("--tables", action="store_true")
    if HERE.parent != BUILT_IN:
        sys.exit("Install this clone first: pip install -e .")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    # An empty workspace, so that nobody's own results or recipes get published.
    with tempfile.TemporaryDirectory() as empty:
        main(parser.parse_args(), Workspace(Path(empty)))
