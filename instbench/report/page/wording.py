"""What the page says to a reader who knows neither instbench nor the dataset."""

from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.errors import count, some
from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.scored import Scored
from instbench.report.leaderboard import why_no_stars
from instbench.report.results import heading, interval
from instbench.text_tables import percent

# By the first words of a mark.
_MARKS = {
    "reference": "this result comes with instbench",
    "imported features": "fitted to a table of features from a bundle, not to audio",
    "imported": "this result came in someone else's bundle",
    "submitted": "another system made the predictions, and instbench only scored them",
    "outdated": "the recipe has changed since this result was made",
    "designed on": "that dataset's scores guided the recipe, so its figures there are optimistic",
    "tuned on": "its settings were chosen by that dataset's test clips, so its figures there are "
    "optimistic",
    "synthesised mixtures": "it also trains on mixtures made from the training clips",
    "prior estimated": "it estimates the classes' shares from the test clips, without their labels",
    "given prior": "it was told the classes' shares",
}
_FIGURES = {
    "map": "mean average precision: how well the scores rank the clips, averaged over the "
    "classes; 1 is perfect",
    "macro_f1": "precision and recall in one figure, with every class counting the same; 1 is "
    "perfect",
    "micro_f1": "the same, with every label counting the same",
    "balanced_error": "the error if every class had as many clips",
    "score": "the share of true labels that were named",
    "exact_pairs": "the share of clips with both labels right",
    "first_guess_hits": "the share of clips whose first guess is one of their labels",
}


def verdict(board: Board) -> list[str]:
    """What leads and by what; then how sure that is."""
    protocol, (leader, *others) = board.columns[board.main], board.ranked(board.main)
    figure = f"an error of {percent(leader.error)}"
    if ranking := board.dataset.task.ranked_by:
        figure = (
            f"a {heading(ranking)} of {leader.overall[ranking]:.3f} (1 is perfect) and {figure}"
        )
    standing = "leads, with" if others else "is the only result, with"
    sure = f"The 95% interval of that error is {interval(leader)}%."
    if not board.is_tested(board.main):
        sure += f" {why_no_stars(board, board.main)}" * bool(others)
    elif not board.ties_leader(leader):
        lowest = min(others, key=lambda each: each.error)
        sure += (
            f" On error, “{lowest.result.recipe}” is significantly better, with "
            f"{percent(lowest.error)}."
        )
    elif ties := [each.result.recipe for each in others if board.ties_leader(each)]:
        sure += f" The lead is not certain: on error, this test can't tell it from {some(ties, 4)}."
    else:
        sure += " In a paired test on the same clips, every other row is significantly worse"
        sure += " on error." if ranking else "."
    return [
        f"The recipe “{leader.result.recipe}” {standing} {figure} on the {board.main} test.",
        test_meaning(protocol),
        sure,
    ]


def direction(board: Board) -> str:
    ranking = board.dataset.task.ranked_by
    order = f"Rows rank by {heading(ranking)}, where higher is better. " if ranking else ""
    return f"{order}Lower errors are better."


def test_meaning(protocol: Protocol) -> str:
    tested = count(len(protocol.rows), "clip")
    if protocol.trained_on:
        return f"Each model was {protocol.meaning}."
    official = protocol.split in protocol.dataset.manifest.header.official
    opening = f"This is the dataset's official test, of {tested}. " * official
    if protocol.by_group:
        groups = {protocol.dataset.clips[row].group for row in protocol.rows} - {""}
        examples = " or ".join(sorted(groups)[:2])
        return (
            f"{opening}Clips from one source form a group, such as {examples}, and "
            "no model was trained on the groups it is tested on. So this is the error to expect "
            "on a new source."
        )
    drawn = f"The {tested} tested were held out from training at random. " * (not official)
    return (
        f"{opening}{drawn}Training may have other clips from the same sources, so the error on a "
        "new source can be much higher."
    )


def optimism(board: Board) -> list[str]:
    """What would make the leader's figure better than what a user will see."""
    protocol, leader = board.columns[board.main], board.ranked(board.main)[0]
    name, reasons = f"“{leader.result.recipe}”", []
    if _was_guided(leader):
        reasons.append(
            f"{name} was designed or tuned with this dataset's scores in view, so expect it to do "
            "worse elsewhere."
        )
        if fair := next((each for each in board.ranked(board.main) if not _was_guided(each)), None):
            reasons[-1] += (
                f" The highest row that was not is “{fair.result.recipe}”, with an error of "
                f"{percent(fair.error)}."
            )
    elif (recipe := leader.result.definition) and (guides := recipe.designed_on + recipe.tuned_on):
        reasons.append(
            f"{name} was designed or tuned on {some(dict.fromkeys(guides))}. That flatters it here "
            "too, as far as the datasets share their sources."
        )
    if not leader.result.definition:
        reasons.append(f"{name} was submitted, so nothing here shows what it was trained on.")
    if leader.outdated:
        reasons.append(f"The recipe {name} has changed since this result was made.")
    if not protocol.by_group and not protocol.trained_on:
        reasons.append("This test does not hold out whole sources, such as players or microphones.")
    return reasons + protocol.caveats


def _was_guided(scored: Scored) -> bool:
    recipe, lineage = scored.result.definition, scored.dataset.manifest.header.lineage
    return bool(recipe and set(lineage) & {*recipe.designed_on, *recipe.tuned_on})


def terms(board: Board) -> dict[str, str]:
    """The table's headings and marks, each with its meaning."""
    first = board.rows[0].first
    marks = dict.fromkeys(mark for row in board.rows for mark in row.marks)
    stars = (
        {"*": "the lowest error in its column, or one that a paired test can't tell from it"}
        if any(map(board.is_tested, board.columns))
        else {}
    )
    return {
        "error": f"{first.dataset.task.error_meaning}. Brackets and bars show its 95% interval",
        **stars,
        **{
            column: test_meaning(protocol)
            + ("" if board.is_tested(column) else f" {why_no_stars(board, column)}")
            for column, protocol in board.columns.items()
        },
        **{heading(name): _FIGURES[name] for name in first.overall if name in _FIGURES},
        "time": "fitting and predicting, summed over the folds, on the machine that ran it",
        **{m: next(text for start, text in _MARKS.items() if m.startswith(start)) for m in marks},
    }


def prerequisites(row: Row) -> str:
    """What a reader needs before the row's command works."""
    manifest = row.first.dataset.manifest
    install = "install instbench (pip install . in a clone of it)"
    if all(each.origin == "reference" for each in row.results.values()):
        return f"{install}; if it asks for audio, run instbench fetch -d {manifest.header.name}"
    return (
        f"{install}, and import the bundle that this page's author makes with instbench export -d "
        f"{manifest} -o FILE.zip --with-results --with-features"
    )


def credits_of(dataset: Dataset, clip: Clip) -> list[str]:
    """A mixture has its parents' credits."""
    parts = {part.id for part in clip.source.parts}
    heard = [row for row in dataset.manifest.rows if row.id in parts] if parts else [clip]
    credits = (", ".join(filter(None, (each.credit, each.license))) for each in heard)
    return list(dict.fromkeys(filter(None, credits)))
