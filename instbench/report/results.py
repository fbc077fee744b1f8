"""One result as text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from instbench.errors import count
from instbench.evaluation.metrics import Scored, Slice
from instbench.files import write_file
from instbench.report.tables import Table, matrix_table, percent

if TYPE_CHECKING:
    from instbench.evaluation.prediction import Answer
    from instbench.evaluation.rerun import Rerun

SPLIT_MEANINGS = {
    "cv": "random folds, so its intervals and tests describe these instruments only",
    "holdout": "one test set",
    "grouped": "whole groups held out; its intervals and tests resample groups",
}
MOST_CLASSES_SHOWN = 60
_MOST_GROUPS_SHOWN = 50


def interval(scored: Scored) -> str:
    low, high = scored.ci95
    return f"{100 * low:.1f}-{100 * high:.1f}"


def headline(scored: Scored) -> str:
    result = scored.result
    lines = [
        f"{result.recipe} on {scored.dataset}, {result.split}: {percent(scored.error)} error "
        f"(95% interval {interval(scored)}%) on {count(len(scored.rows), 'clip')}",
        f"macro F1 {scored.macro_f1:.3f}, balanced error {percent(scored.balanced_error)}",
    ]
    if pairs := scored.pair_figures:
        lines.append(", ".join(f"{key.replace('_', ' ')} {n:.3f}" for key, n in pairs.items()))
    if scored.marks:
        lines.append(f"Marked: {', '.join(scored.marks)}")
    return "\n".join(lines + scored.caveats)


def confusion_table(scored: Scored) -> Table:
    return matrix_table("true / predicted", scored.dataset.classes, scored.confusion.tolist())


def class_table(scored: Scored) -> Table:
    return Table(
        ["class", "clips", "precision", "recall", "F1"],
        [
            [c.label, c.clips, f"{c.precision:.3f}", f"{c.recall:.3f}", f"{c.f1:.3f}"]
            for c in scored.per_class
        ],
    )


def slice_table(kind: str, slices: Sequence[Slice]) -> Table:
    return Table([kind, "clips", "error"], [[s.name, s.clips, percent(s.error)] for s in slices])


def group_table(scored: Scored) -> Table:
    worst = sorted(scored.per_group, key=lambda group: -group.error)[:_MOST_GROUPS_SHOWN]
    return slice_table("group" if len(worst) == len(scored.per_group) else "worst groups", worst)


def brief(scored: Scored) -> str:
    if len(scored.dataset.classes) > MOST_CLASSES_SHOWN:
        return f"{headline(scored)}\nThe confusion matrix is too large to print; --json has it."
    return f"{headline(scored)}\n\n{confusion_table(scored).text()}"


def detailed(scored: Scored, most_mistakes: int) -> str:
    tables = [class_table(scored), slice_table("fold", scored.per_fold)]
    if scored.per_group:
        tables.append(group_table(scored))
    if choices := scored.result.choices:
        rows = [[n, settings(c.params), len(c.features)] for n, c in enumerate(choices)]
        tables.append(Table(["fold", "the search chose", "features"], rows))
    mistakes = scored.answers(wrong_only=True)
    if shown := mistakes[:most_mistakes]:
        tables.append(
            Table(["misclassified", "label", "prediction"], [[*m.values()] for m in shown])
        )
    parts = [brief(scored), *(table.text() for table in tables)]
    if len(mistakes) > len(shown):
        parts.append(f"...and {len(mistakes) - len(shown):,} more; see --mistakes and --json.")
    return "\n\n".join(parts)


def settings(params: dict[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in params.items())


def save(scored: Scored, path: Path) -> None:
    """The confusion matrix as a figure or LaTeX, or the predictions as CSV, by the file's name."""
    if path.suffix.lower() == ".csv":
        from instbench.data.ingest.tables import write_csv

        answers = scored.answers()
        write_csv(path, [list(answers[0]), *(answer.values() for answer in answers)])
    elif path.suffix.lower() == ".tex":
        write_file(path, confusion_table(scored).latex() + "\n")
    else:
        from instbench.report.figures import confusion_figure, save_figure

        save_figure(confusion_figure(scored), path)


def rerun_text(rerun: "Rerun") -> str:
    subject = f"{rerun.recipe} on {rerun.split} ({rerun.origin})"
    if rerun.reproduces:
        return f"{subject} reproduces: the same predictions, and {percent(rerun.error)} error."
    rows = [list(difference.values()) for difference in rerun.differences]
    return "\n".join(
        [
            f"{subject} does not reproduce: {count(len(rows), 'prediction')} changed. The error "
            f"went from {percent(rerun.stored_error)} to {percent(rerun.error)}.",
            *(f"Possible cause: {change}." for change in rerun.changes),
            Table(["clip", "stored", "rerun"], rows).text(),
        ]
    )


def prediction_table(answers: Sequence["Answer"]) -> Table:
    def leading(scores: dict[str, float]) -> str:
        ranked = sorted(scores.items(), key=lambda item: -item[1])
        return ", ".join(f"{label} {score:.2f}" for label, score in ranked[:3])

    return Table(
        ["file", "label", "scores"], [[a.path, a.label, leading(a.scores)] for a in answers]
    )
