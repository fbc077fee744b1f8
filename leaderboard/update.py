"""Recompute what ships with instbench: rock8's feature tables, the reference results, the tables.

    instbench fetch
    python leaderboard/update.py            # everything
    python leaderboard/update.py RECIPE...  # the features and results of some recipes

It works on the clone that it is in, which must be installed with `pip install -e .`.
"""

import logging
import sys
import tempfile
from pathlib import Path

from instbench.data.dataset import Dataset
from instbench.evaluation.leaderboard import boards
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import load_recipe, recipe_files
from instbench.evaluation.results import save_result
from instbench.evaluation.runner import evaluate, usable_protocols
from instbench.features.store import feature_table
from instbench.files import write_file
from instbench.report.figures import errors_figure, save_figure
from instbench.report.leaderboard import document
from instbench.report.page import as_html
from instbench.workspace import BUILT_IN, Workspace

HERE = Path(__file__).resolve().parent
TABLES = {"README.md": "markdown", "rock8.csv": "csv", "rock8.tex": "latex", "index.html": "html"}


def publish_features(rock8: Dataset, plans: list[Plan], prune: bool) -> None:
    folder = BUILT_IN / "manifests" / "rock8" / "features"
    sets = {f.fingerprint: f for plan in plans for f in (plan.features, *plan.variant_features())}
    for features in sets.values():
        table = feature_table(rock8, features, recompute=True)
        for name, content in table.to_publish().encode().items():
            write_file(folder / name, content)
    for path in folder.iterdir():
        if prune and path.stem not in sets:
            path.unlink()


def main(chosen: list[str], workspace: Workspace) -> None:
    rock8 = Dataset.open(workspace, "rock8")
    recipes = {name: load_recipe(workspace, name) for name in chosen or recipe_files(workspace)}
    plans = [
        Plan.of(rock8, name, r)
        for name, r in recipes.items()
        if r.task == "single" and (chosen or not r.slow)
    ]
    publish_features(rock8, plans, prune=not chosen)
    for plan in plans:
        for scored in evaluate(plan, usable_protocols(plan.dataset), refit=True):
            save_result(workspace, scored.result, "reference")
    ranked = boards(rock8)
    for name, format in TABLES.items():
        write_file(
            HERE / name,
            (as_html(ranked) if format == "html" else document(ranked).render(format)) + "\n",
        )
    save_figure(errors_figure(ranked[0]), HERE / "errors.png")


if __name__ == "__main__":
    if HERE.parent != BUILT_IN:
        sys.exit("Install this clone first: pip install -e .")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    # An empty workspace, so that nobody's own results or recipes get published.
    with tempfile.TemporaryDirectory() as empty:
        main(sys.argv[1:], Workspace(Path(empty)))
