"""Commands for CNSlab's experiments on two instruments a clip."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from instbench.cli.common import DatasetOption, JobsOption, JsonOption, answer, open_dataset
from instbench.cli.exploring import explore
from instbench.errors import count
from instbench.parallel import workers
from instbench.workspace import DEFAULT_DATASET

if TYPE_CHECKING:
    from instbench.data.dataset import Dataset


def _print(as_json: bool, dataset: "Dataset", findings: dict[str, object], text: str) -> None:
    caveats = dataset.caveats("holdout")
    about = {"dataset": dataset.name, "version": dataset.version, "split": "holdout"}
    answer(as_json, about | findings | {"caveats": caveats}, lambda: "\n\n".join([text, *caveats]))


@explore.command()
def forest(
    dataset: DatasetOption = DEFAULT_DATASET,
    trees: Annotated[int, Option(min=1, max=10_000, help="For the first two checks.")] = 1000,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run CNSlab's three checks of pairs-forest."""
    from instbench.report.tables import Table, percent
    from instbench.studies.cnslab.experiments import check_forest

    def shown(error: float | None) -> str:
        return "-" if error is None else percent(error)

    opened = open_dataset(dataset)
    with workers(jobs):
        checks = check_forest(opened, trees)
    curve = [[at.trees, shown(at.error), shown(at.singles_error)] for at in checks.out_of_bag]
    paragraphs = [
        f"pairs-forest on {opened}, holdout",
        f"1. Out-of-bag error of {count(trees, 'tree')} on the singles alone: "
        f"{shown(checks.singles_only_error)}",
        "2. Out-of-bag error with the mixtures. Each has two right labels, and a row only one.",
        Table(["trees", "all rows", "singles"], curve).text(),
        f"3. The forest scores {checks.score:.3f}, and {checks.first_guess_twice_score:.3f} when "
        f"it names its first guess twice.\n   So {percent(checks.first_guess_hits)} of its first "
        f"guesses are right, and {percent(checks.second_guess_hits)} of its second.",
    ]
    _print(as_json, opened, vars(checks), "\n\n".join(paragraphs))


@explore.command()
def probing(
    dataset: DatasetOption = DEFAULT_DATASET,
    recipes: Annotated[
        list[str] | None,
        Option("--recipe", help="Repeatable (default: pairs-forest and pairs-cnslab)."),
    ] = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recover the test's class shares from one-class entries. Never ranks."""
    from instbench.report.tables import Table, percent
    from instbench.studies.cnslab.experiments import probe

    opened = open_dataset(dataset)
    with workers(jobs):
        found = probe(opened, recipes or ["pairs-forest", "pairs-cnslab"])
    shares = [[name, f"{s:.3f}", percent(s)] for name, s in found.one_class_scores.items()]
    trials = [[t.recipe, t.prior, f"{t.distance:.3f}", f"{t.score:.3f}"] for t in found.trials]
    paragraphs = [
        f"Probing {opened}, holdout. This experiment learns from the test labels, through their "
        "scores.\nIt is not recorded, and never ranks.",
        Table(["entry names only", "score", "share of the test labels"], shares).text(),
        Table(["recipe", "prior", "distance from probed", "score"], trials).text(),
    ]
    labels = {"uses_test_labels": True, "ranked": False}
    _print(as_json, opened, vars(found) | labels, "\n\n".join(paragraphs))
