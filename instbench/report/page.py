"""The leaderboard as one self-contained HTML file."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2
import numpy as np
from markupsafe import Markup

from instbench.data import card
from instbench.data.manifest import Split
from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.recipes import recipe_files
from instbench.report import leaderboard, results
from instbench.report.figures import encode_figure, errors_figure
from instbench.report.tables import percent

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
    here = row.name in recipe_files(dataset.workspace) and row.first.origin != "imported"
    options += [word for split in row.results for word in ("--split", split)]
    return shlex.join(
        ["instbench", *(["run", "recipe"] if here else ["rerun"]), row.name, *options]
    )


def _most_missed(board: Board, split: Split) -> list[Missed]:
    entries = board.ranked(split)
    wrong = np.array([scored.losses > 0 for scored in entries])
    times = wrong.sum(axis=0)
    missed = []
    for position in np.argsort(-times, kind="stable")[
        : min(_MISSED_CLIPS_SHOWN, (times > 0).sum())
    ]:
        clip = board.dataset.clips[entries[0].rows[position]]
        guesses = np.concatenate([scored.guesses[position] for scored in entries])
        strays = guesses[~np.isin(guesses, entries[0].truth[position])]
        usual = board.dataset.classes[np.bincount(strays).argmax()] if len(strays) else "-"
        missed.append(
            Missed(clip.path, ", ".join(clip.labels), times[position], len(entries), usual)
        )
    return missed
