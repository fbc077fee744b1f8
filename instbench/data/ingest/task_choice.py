"""Choosing a dataset's task once, and finding the rows that don't fit it."""

from collections.abc import Sequence

from msgspec.structs import replace

from instbench.data.clip import Clip
from instbench.data.rows import Exclusion
from instbench.errors import count
from instbench.tasks import task_named

# Fewer rows with several labels than this may be slips, and don't choose the task.
_FEWEST_ROWS, _LEAST_SHARE = 3, 0.05


def implied_task(clips: Sequence[Clip]) -> str:
    if any(clip.absent is not None or not clip.labels for clip in clips):
        return "multilabel"
    # The windows of a file count as one row.
    rows = [labels for _, labels in {(clip.path, clip.labels) for clip in clips}]
    several = sum(len(labels) > 1 for labels in rows)
    if several < min(len(rows), max(_FEWEST_ROWS, _LEAST_SHARE * len(rows))):
        return "single"
    return "pairs" if max(map(len, rows)) == 2 else "multilabel"


def fit_to_task(clips: Sequence[Clip], task_name: str) -> tuple[list[Clip], list[Exclusion]]:
    """The clips that the task can take, and the others."""
    task = task_named(task_name)
    # Where every clip must have a label, its labels say what is absent.
    notes_absence = 0 in task.label_counts
    fitting, odd = [], []
    for clip in clips:
        if (number := len(clip.labels)) in task.label_counts:
            is_ready = notes_absence or clip.absent is None
            fitting.append(clip if is_ready else replace(clip, absent=None))
            continue
        wider = "pairs or multilabel" if number == 2 else "multilabel"
        labels = f" ({' + '.join(clip.labels)})" * bool(number)
        reason = f"has {count(number, 'label')}{labels}, but the task is {task.name}"
        odd.append(Exclusion(clip.name, f"{reason}; if that is meant, add --task {wider}"))
    return fitting, odd
