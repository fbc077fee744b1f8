"""The leaderboard as one self-contained HTML file."""

import re
import shlex
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import jinja2

from instbench.data import card
from instbench.evaluation.comparison import Comparison
from instbench.evaluation.disagreements import most_missed
from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.recipes import recipe_files
from instbench.evaluation.results import TRANSFER
from instbench.files import sha256
from instbench.report import comparison, leaderboard, results
from instbench.report.documents import Document
from instbench.report.matrices import matrix_of
from instbench.report.page import wording
from instbench.report.page.media import media_of
from instbench.text_tables import percent

_MISSED_CLIPS_SHOWN = 8
# Every pair of rows is tested beforehand, so their number is bounded.
MOST_ROWS_COMPARED = 25


def as_html(boards: Sequence[Board], with_audio: bool = False) -> str:
    dataset = boards[0].dataset
    missed = {
        (number, column): most_missed(board, column, _MISSED_CLIPS_SHOWN)
        for number, board in enumerate(boards)
        for column in board.columns
    }
    clips = [each.clip for shown, _ in missed.values() for each in shown]
    return _template("leaderboard.html").render(
        title=f"{dataset.manifest} leaderboard",
        boards=boards,
        manifest=dataset.manifest,
        description=card.description(dataset),
        credits=card.credits(dataset),
        missed=missed,
        media=media_of(dataset, clips, with_audio),
        most_compared=MOST_ROWS_COMPARED,
        text=leaderboard,
        results=results,
        wording=wording,
        matrix_of=matrix_of,
        widest_interval=_widest_interval,
        anchor=_anchor,
        command=_command,
        comparisons=_comparisons,
    )


def plain_page(document: Document) -> str:
    """For tables that have nothing to open or compare."""
    return _template("tables.html").render(title=document.sections[0].title, document=document)


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": percent, "interval": results.interval}
    return templates.get_template(name)


def _widest_interval(board: Board) -> float:
    """Where the bars' common scale ends."""
    return max(each.ci95[1] for row in board.rows for each in row.results.values())


def _anchor(board: Board, row: Row, column: str = "") -> str:
    """It names the recipe and the split, so a link outlasts changes in the ranking."""
    parts = [row.name]
    if subset := board.dataset.subset:
        parts.append(sha256("\n".join(subset))[:6])
    namesakes = [other for other in board.rows if other.name == row.name]
    if row is not max(namesakes, key=lambda other: other.first.preference):
        parts.append(row.first.result.unique_stem[-8:] + row.first.origin[0])
    return "/".join([*parts, re.sub(r"[^\w.@-]+", "-", column)]).rstrip("/")


def _command(row: Row) -> str:
    result, dataset = row.first.result, row.first.dataset
    options = ["-d", str(dataset.manifest)]
    if dataset.subset:
        options += ["--classes", ",".join(f'"{c}"' if "," in c else c for c in dataset.subset)]
    splits = list(dict.fromkeys(each.result.split for each in row.results.values()))
    if result.definition is None:
        score = ["instbench", "score", "FILE.csv", "--name", row.name, *options, "--split"]
        return "\n".join(shlex.join([*score, split]) for split in splits)
    options += [word for split in splits for word in ("--split", split)]
    # `run` would give the figure of the recipe as it is here and now, and replace this one.
    current = row.name in recipe_files(dataset.workspace) and not row.first.outdated
    here = current and row.first.origin != "imported" and TRANSFER not in splits
    return shlex.join(
        ["instbench", *(["run", "recipe"] if here else ["rerun"]), row.name, *options]
    )


def _comparisons(board: Board) -> dict[str, Any]:
    """For the page's script: what to say of each pair of rows, by column and their numbers."""
    said: dict[str, Any] = {}
    for column in board.columns:
        rows = enumerate(board.rows[:MOST_ROWS_COMPARED])
        entries = [(number, row.results[column]) for number, row in rows if column in row.results]
        for (one, first), (other, second) in combinations(entries, 2):
            pair = Comparison(first, second)
            widest = [
                f"{gap.name} ({percent(gap.first)} against {percent(gap.second)})"
                for gap in pair.classes[:3]
                if gap.difference
            ]
            classes = (
                f" They differ most in how often they miss the classes {', '.join(widest)}."
                * bool(widest)
            )
            said[f"{one} {other} {column}"] = [
                comparison.conclusion(pair),
                comparison.tally(pair) + classes,
            ]
    return said
