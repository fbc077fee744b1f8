"""A comparison of two results, as text."""

from collections.abc import Sequence

from instbench.errors import count
from instbench.evaluation.comparison import Comparison, Gap
from instbench.report.results import clip_name, interval, overall_figures
from instbench.text_tables import Table, percent

_MOST_GAPS_SHOWN = 10


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}"


def conclusion(comparison: Comparison) -> str:
    names = comparison.first.result.recipe, comparison.second.result.recipe
    if not any(comparison.wins):
        return f"{names[0]} and {names[1]} are right and wrong on the very same clips."
    low, high = comparison.ci95
    p_value = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    better = names[comparison.difference > 0]
    verdict = "This test can't tell them apart"
    if comparison.significant and low < 0 < high:
        verdict = f"{better} is better on these sources, but may not be on sources unlike them"
    elif comparison.significant:
        verdict = f"{better} is better"
    return (
        f"{verdict}. The error of {names[0]} minus that of {names[1]} is "
        f"{points(comparison.difference)} points (95% interval {points(low)} to {points(high)}; "
        f"paired test, {p_value})."
    )


def tally(comparison: Comparison) -> str:
    wins, losses = comparison.wins
    return (
        f"{comparison.first.result.recipe} does better on {count(wins, 'clip')}, and "
        f"{comparison.second.result.recipe} on {losses:,}."
    )


def comparison_text(comparison: Comparison, most_clips: int = 20) -> str:
    first, sides = comparison.first, (comparison.first, comparison.second)
    names = [each.result.recipe for each in sides]
    figures = [
        [name, percent(s.error), interval(s), *overall_figures(s).values(), ", ".join(s.marks)]
        for name, s in zip(names, sides, strict=True)
    ]
    parts = [
        f"{first.dataset}, {first.protocol.title}: {first.protocol.meaning}.",
        Table(
            ["recipe", "error", "95% interval", *overall_figures(first), "notes"], figures
        ).text(),
        "\n".join([conclusion(comparison), tally(comparison), *first.caveats]),
        _gap_text("missed, by class", names, comparison.classes),
        _gap_text("error, by group", names, comparison.groups),
    ]
    if shown := comparison.clips[:most_clips]:
        rows = [[clip_name(clip), clip["label"], clip["first"], clip["second"]] for clip in shown]
        parts.append(Table(["clip", "label", *names], rows).text())
    if more := len(comparison.clips) - len(shown):
        parts.append(f"...and {more:,} more; see --clips and --json.")
    return "\n\n".join(filter(None, parts))


def _gap_text(kind: str, names: Sequence[str], gaps: Sequence[Gap]) -> str:
    rows = [
        [gap.name, gap.clips, percent(gap.first), percent(gap.second), points(gap.difference)]
        for gap in gaps[:_MOST_GAPS_SHOWN]
        if gap.difference
    ]
    return Table([kind, "clips", *names, "difference"], rows).text() if rows else ""
