"""CNSlab's side experiments as text."""

from instbench.data.dataset import Dataset
from instbench.errors import count
from instbench.studies.cnslab.experiments import ForestChecks, Probing
from instbench.text_tables import Table, percent


def forest_text(dataset: Dataset, checks: ForestChecks) -> str:
    def shown(error: float | None) -> str:
        return "-" if error is None else percent(error)

    curve = [[at.trees, shown(at.error), shown(at.singles_error)] for at in checks.out_of_bag]
    paragraphs = [
        f"pairs-forest on {dataset}, holdout",
        f"1. Out-of-bag error of {count(checks.out_of_bag[-1].trees, 'tree')} on the singles "
        f"alone: {shown(checks.singles_only_error)}",
        "2. Out-of-bag error with the mixtures. Each has two right labels, and a row only one.",
        Table(["trees", "all rows", "singles"], curve).text(),
        f"3. The forest scores {checks.score:.3f}, and {checks.first_guess_twice_score:.3f} when "
        f"it names its first guess twice.\n   So {percent(checks.first_guess_hits)} of its first "
        f"guesses are right, and {percent(checks.second_guess_hits)} of its second.",
    ]
    return "\n\n".join(paragraphs)


def probing_text(dataset: Dataset, found: Probing) -> str:
    shares = [[name, f"{s:.3f}", percent(s)] for name, s in found.one_class_scores.items()]
    trials = [[t.recipe, t.prior, f"{t.distance:.3f}", f"{t.score:.3f}"] for t in found.trials]
    paragraphs = [
        f"Probing {dataset}, holdout. This experiment learns from the test labels, through their "
        "scores.\nIt is not recorded, and never ranks.",
        Table(["entry names only", "score", "share of the test labels"], shares).text(),
        Table(["recipe", "prior", "distance from probed", "score"], trials).text(),
    ]
    return "\n\n".join(paragraphs)
