"""What could mislead in a dataset."""

from instbench.api.opening import AnyDataset, open_dataset
from instbench.data.ingest import audit as auditing
from instbench.evaluation.disagreements import likely_mislabelled
from instbench.evaluation.leaderboard import boards
from instbench.workspace import DEFAULT_DATASET


def audit(dataset: AnyDataset = DEFAULT_DATASET) -> list[auditing.Finding]:
    """Findings, each with a `kind` and a `message`. Stored results add the likely mislabelled."""
    opened = open_dataset(dataset)
    suspects = [
        auditing.Finding(
            "mislabelled",
            f"{each.clip.name} may be mislabelled: it is marked {each.label or 'with nothing'}, "
            f"and all {each.out_of} good recipes name it {each.usual_answer}.",
        )
        for board in boards(opened)[:1]
        for each in likely_mislabelled(board)
    ]
    return [*auditing.audit(opened), *suspects]


def copies(dataset: AnyDataset) -> list[list[str]]:
    """The paths in each set of copies."""
    return [[clip.path for clip in clips] for clips in auditing.copy_sets(open_dataset(dataset))]
