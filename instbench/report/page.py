"""The leaderboard as one self-contained HTML file."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2
import numpy as np
from markupsafe import Markup

from instbench.data import card
from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.recipes import recipe_files
from instbench.evaluation.results import TRANSFER
from instbench.report import leaderboard, results
from instbench.report.figures import encode_figure, errors_figure
from instbench.text_tables import percent

_MISSED_CLIPS_SHOWN = 10


@dataclass(frozen=True)
class Missed:
    path: str
    label: str
    times: int
    out_of: int
    usual_answer: str


def as_html(boards: Sequence[Board]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("instbench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": percent, "interval": results.interval}
    dataset = boards[0].dataset
    return templates.get_template("leaderboard.html").render(
        boards=boards,
        manifest=dataset.manifest,
        description=card.description(dataset),
        credits=card.credits(dataset),
        text=leaderboard,
        results=results,
        plot=_plot,
        command=_command,
        most_missed=_most_missed,
    )


def _plot(board: Board) -> Markup:
    # matplotlib draws text as outlines, so no label reaches the page as markup.
    svg = encode_figure(errors_figure(board, width=4.6), "svg").decode()
    return Markup(svg[svg.index("<svg") :])


def _command(row: Row) -> str:
    result, dataset = row.first.result, row.first.dataset
    options = ["-d", str(dataset.manifest)]
    if dataset.subset:
        options += ["--classes", ",".join(f'"{c}"' if "," in c else c for c in dataset.subset)]
    if result.definition is None:
        score = ["instbench", "score", "FILE.csv", "--name", row.name, *options, "--split"]
        return "\n".join(shlex.join([*score, split]) for split in row.results)
    splits = [each.result.split for each in row.results.values()]
    options += [word for split in dict.fromkeys(splits) for word in ("--split", split)]
    # `run` would give the figure of the recipe as it is here and now, and replace this one.
    current = row.name in recipe_files(dataset.workspace) and not row.first.outdated
    here = current and row.first.origin != "imported" and TRANSFER not in splits
    return shlex.join(
        ["instbench", *(["run", "recipe"] if here else ["rerun"]), row.name, *options]
    )


def _most_missed(board: Board, split: str) -> list[Missed]:
    entries = board.ranked(split)
    wrong = np.array([scored.losses > 0 for scored in entries])
    times = wrong.sum(axis=0)
    missed = []
    for position in np.argsort(-times, kind="stable")[
        : min(_MISSED_CLIPS_SHOWN, (times > 0).sum())
    ]:
        row = entries[0].rows[position]
        mistakes = Counter(e.answer(row)["prediction"] for e in entries if e.losses[position])
        label, usual = entries[0].answer(row)["label"], mistakes.most_common(1)[0][0] or "-"
        name = board.dataset.clips[row].name
        missed.append(Missed(name, label, times[position], len(entries), usual))
    return missed
