"""One result as text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from instbench.data.columns import place_columns
from instbench.errors import count, some
from instbench.evaluation.scored import Scored, Slice
from instbench.files import write_file
from instbench.report.matrices import matrix_of
from instbench.text_tables import Table, percent

if TYPE_CHECKING:
    from instbench.evaluation.rerun import Rerun
    from instbench.evaluation.tuning import Tuning

_MOST_ROWS_SHOWN = 50
OUTDATED_MEANING = (
    "An outdated result's recipe, plugin or table has changed since. `instbench run recipe NAME` "
    "runs it as it is now, and `instbench rerun NAME` refits the stored recipe."
)


class Look(NamedTuple):
    """How to draw a result."""

    title: str | None = None
    # The classes that come first.
    order: Sequence[str] = ()
    # Each cell's share of its true class, in the place of its count.
    shares: bool = False


def interval(scored: Scored) -> str:
    low, high = scored.ci95
    return f"{100 * low:.1f}-{100 * high:.1f}"


def heading(figure: str) -> str:
    """A figure's name in JSON, as people write it."""
    return "mAP" if figure == "map" else figure.replace("_", " ").replace("f1", "F1")


def overall_figures(scored: Scored) -> dict[str, str]:
    """The task's own figures, by their heading."""
    return {
        heading(name): percent(value) if name.endswith("error") else f"{value:.3f}"
        for name, value in scored.overall.items()
    }


def headline(scored: Scored) -> str:
    lines = [
        f"{scored.result.recipe} on {scored.dataset}, {scored.protocol.title}: "
        f"{percent(scored.error)} error (95% interval {interval(scored)}%) on "
        f"{count(len(scored.rows), 'clip')}",
        ", ".join(f"{name} {value}" for name, value in overall_figures(scored).items()),
    ]
    if scored.marks:
        lines.append(f"Marked: {', '.join(scored.marks)}")
    if scored.outdated:
        lines.append(OUTDATED_MEANING)
    return "\n".join(lines + scored.caveats)


def summary_table(results: Sequence[Scored]) -> Table:
    rows = [
        [
            s.result.recipe,
            s.protocol.title,
            percent(s.error),
            interval(s),
            *overall_figures(s).values(),
        ]
        for s in results
    ]
    figures = overall_figures(results[0]) if results else ()
    return Table(["recipe", "split", "error", "95% interval", *figures], rows)


def main_table(scored: Scored) -> Table:
    """The confusion matrix or, for a task that has none, the figures by class."""
    if not (matrix := matrix_of(scored)):
        return class_table(scored)
    return matrix.table() if matrix.is_readable else matrix.top_confusions()


def class_table(scored: Scored) -> Table:
    _, _, *names = vars(scored.per_class[0])
    classes, kind = scored.per_class, "class"
    if len(classes) > _MOST_ROWS_SHOWN:
        classes, kind = sorted(classes, key=lambda c: c.f1)[:_MOST_ROWS_SHOWN], "worst classes"
    rows = [[c.label, c.clips, *(f"{getattr(c, n):.3f}" for n in names)] for c in classes]
    return Table([kind, "clips", *map(heading, names)], rows)


def slice_table(kind: str, slices: Sequence[Slice]) -> Table:
    return Table([kind, "clips", "error"], [[s.name, s.clips, percent(s.error)] for s in slices])


def group_table(scored: Scored) -> Table:
    worst = sorted(scored.per_group, key=lambda group: -group.error)[:_MOST_ROWS_SHOWN]
    return slice_table("group" if len(worst) == len(scored.per_group) else "worst groups", worst)


def brief(scored: Scored) -> str:
    return f"{headline(scored)}\n\n{(matrix_of(scored) or class_table(scored)).text()}"


def detailed(scored: Scored, most_mistakes: int, by: Sequence[str] = ()) -> str:
    """With attributes to go `by`, just their tables."""
    if by:
        return "\n\n".join([headline(scored), *(slice_table(a, scored.by(a)).text() for a in by)])
    tables = [class_table(scored)] * (scored.confusion is not None)
    tables.append(slice_table("fold", scored.per_fold))
    if scored.per_group:
        tables.append(group_table(scored))
    if choices := scored.result.choices:
        rows = [[n, settings(c.params), len(c.features)] for n, c in enumerate(choices)]
        tables.append(Table(["fold", "the search chose", "features"], rows))
    mistakes = scored.answers(wrong_only=True)
    if shown := mistakes[:most_mistakes]:
        tables.append(
            Table(["misclassified", "label", "prediction"], [_clip_row(m) for m in shown])
        )
    parts = [brief(scored), *(table.text() for table in tables)]
    if len(mistakes) > len(shown):
        parts.append(f"...and {len(mistakes) - len(shown):,} more; see --mistakes and --json.")
    return "\n\n".join(parts)


def clip_name(answer: dict[str, Any]) -> str:
    """A segment's times join its path."""
    times = "-".join(str(value) for value in answer.values() if isinstance(value, float))
    return f"{answer['path']} {times}".rstrip()


def _clip_row(answer: dict[str, Any]) -> list[object]:
    return [clip_name(answer), *list(answer.values())[-2:]]


def score_columns(scored: Scored) -> dict[str, list[float]]:
    if scored.scores is None:
        return {}
    return dict(zip((f"score_{c}" for c in scored.classes), scored.scores.T.tolist(), strict=True))


def settings(params: dict[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in params.items())


def save(scored: Scored, path: Path, look: Look) -> None:
    """The confusion matrix as a figure or LaTeX, or the predictions as CSV, by the file's name."""
    if path.suffix.lower() == ".csv":
        from instbench.data.ingest.tables import write_csv

        answers = list(map(scored.answer, scored.rows))
        columns = place_columns(scored.clips)
        columns |= {key: [answer[key] for answer in answers] for key in ("label", "prediction")}
        # So that `score` can't take them for another split's.
        columns["split"] = [scored.result.split] * len(answers)
        columns["fold"] = scored.protocol.fold_names
        columns |= score_columns(scored)
        rows = list(zip(*columns.values(), strict=True))
        write_csv(path, [columns, *map(rows.__getitem__, scored.path_order)])
    elif path.suffix.lower() == ".tex":
        write_file(path, (matrix_of(scored, look.order) or class_table(scored)).latex() + "\n")
    else:
        from instbench.report.figures import result_figure, save_figure

        save_figure(result_figure(scored, look), path)


def rerun_text(rerun: "Rerun") -> str:
    subject = f"{rerun.recipe} on {rerun.split} ({rerun.origin})"
    if rerun.reproduces:
        return f"{subject} reproduces: the same predictions, and {percent(rerun.error)} error."
    rows = list(map(_clip_row, rerun.differences))
    return "\n".join(
        [
            f"{subject} does not reproduce: {count(len(rows), 'prediction')} changed. The error "
            f"went from {percent(rerun.stored_error)} to {percent(rerun.error)}.",
            *(f"Possible cause: {change}." for change in rerun.changes),
            Table(["clip", "stored", "rerun"], rows).text(),
        ]
    )


def tuning_text(tuning: "Tuning") -> str:
    verb = "added" if tuning.direction == "forward" else "removed"
    lines = [
        f"{tuning.subject}: {percent(tuning.error)} error.",
        "This is optimistic, as the search saw these test clips. `instbench run recipe` gives the "
        "nested error.",
        *tuning.caveats,
        f"Parameters: {settings(tuning.params)}",
        *(f"  {verb} {name}: {percent(error)}" for name, error in tuning.steps),
        f"{count(len(tuning.features), 'feature')}: {some(tuning.features, 50)}",
    ]
    return "\n".join(lines)
