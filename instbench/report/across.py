"""The ranking over several datasets, in each format."""

from typing import Any

from instbench.evaluation.across import Standing, Standings
from instbench.evaluation.leaderboard import Board
from instbench.evaluation.scored import Scored
from instbench.report.documents import Document, Section
from instbench.report.results import heading
from instbench.text_tables import Table, percent


def _column(board: Board) -> str:
    return f"{board.dataset} {board.main} {heading(board.dataset.task.ranked_by or 'error')}"


def _figure(scored: Scored) -> float:
    return abs(scored.rank_key)


def _cell(scored: Scored | None) -> str:
    if not scored:
        return "-"
    return f"{_figure(scored):.3f}" if scored.dataset.task.ranked_by else percent(scored.error)


def _marks(row: Standing) -> str:
    marks = (mark for each in row.results.values() for mark in each.marks if mark != "reference")
    return ", ".join(dict.fromkeys(marks))


def document(standings: Standings) -> Document:
    boards = standings.boards
    rows = [
        [
            row.name,
            f"{row.mean_rank:.1f}" if row.mean_rank else "-",
            *(_cell(row.results.get(place)) for place in range(len(boards))),
            _marks(row),
        ]
        for row in standings.rows
    ]
    shared = sum(row.mean_rank is not None for row in standings.rows)
    notes = [
        "Each dataset is judged on the split that ranks its own leaderboard. The mean rank is "
        f"among the recipes that have a result on all of them ({shared} of {len(rows)}).",
        *(f"{b.dataset}: {caveat}" for b in boards for caveat in b.columns[b.main].caveats),
    ]
    table = Table(["recipe", "mean rank", *map(_column, boards), "notes"], rows)
    records = [
        {"recipe": row.name, "mean_rank": row.mean_rank}
        | {_column(boards[place]): _figure(each) for place, each in row.results.items()}
        | {"notes": _marks(row)}
        for row in standings.rows
    ]
    return Document([Section("Across datasets", table, notes)], records)


def entries(standings: Standings) -> list[dict[str, Any]]:
    return [
        {
            "recipe": row.name,
            "mean_rank": row.mean_rank,
            "results": [each.summary() for each in row.results.values()],
        }
        for row in standings.rows
    ]
