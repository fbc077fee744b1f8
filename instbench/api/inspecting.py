"""What could mislead in a dataset, and what changed between two of its versions."""

from instbench.api.opening import AnyDataset, open_dataset
from instbench.data.dataset import Dataset
from instbench.data.ingest import audit as auditing
from instbench.data.versions import Changes, compare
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


def diff(old: AnyDataset, new: AnyDataset) -> Changes:
    """What changed between two versions."""
    return compare(open_dataset(old).manifest, open_dataset(new).manifest)


def changes_text(old: Dataset, new: Dataset, changes: Changes) -> str:
    def line(kind: str, entry: dict[str, object]) -> str:
        ends = ("none" if entry[end] in (None, "") else str(entry[end]) for end in ("from", "to"))
        detail = ": " + " -> ".join(ends) if "from" in entry else ""
        topic = entry.get("split") or entry.get("attribute")
        return f"{kind:<10} {entry['path']}{detail}" + (f" ({topic})" if topic else "")

    lines = (line(kind, entry) for kind, entries in vars(changes).items() for entry in entries)
    task = [f"task       {old.task.name} -> {new.task.name}"] * (old.task is not new.task)
    return "\n".join([f"{old} -> {new}: {changes}", *task, *lines])
