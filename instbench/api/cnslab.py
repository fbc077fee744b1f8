"""CNSlab's experiments on two instruments a clip. They record nothing on the leaderboard."""

from instbench.api.opening import AnyDataset, Names, listed, open_dataset
from instbench.studies.cnslab import experiments
from instbench.studies.cnslab import tables as tables
from instbench.workspace import DEFAULT_DATASET


def explore_forest(
    dataset: AnyDataset = DEFAULT_DATASET, trees: int = 1000
) -> experiments.ForestChecks:
    """The three checks of pairs-forest. The first two grow forests of `trees`."""
    return experiments.check_forest(open_dataset(dataset), trees)


def explore_probing(
    dataset: AnyDataset = DEFAULT_DATASET, recipes: Names = ()
) -> experiments.Probing:
    """Recover the test's class shares from one-class entries, and try them as a prior."""
    return experiments.probe(
        open_dataset(dataset), listed(recipes) or ["pairs-forest", "pairs-cnslab"]
    )
