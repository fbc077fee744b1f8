"""One dataset's leaderboard as tables and notes."""

from collections.abc import Sequence

from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.scored import OUTDATED, Scored
from instbench.evaluation.statistics import FEWEST_UNITS
from instbench.report.documents import Document, Section
from instbench.report.results import OUTDATED_MEANING, heading, interval, overall_figures
from instbench.text_tables import Table, percent

TIE_MARK = "*"
TIE_MEANING = (
    "the lowest error, and those that can't be told from it (a paired test at 5% for the whole "
    "column)"
)


def title(board: Board) -> str:
    return f"{board.dataset}, digest {board.dataset.digest[:12]}"


def notes(board: Board) -> list[str]:
    ranking = heading(board.dataset.task.ranked_by or "error")
    stars = f" {TIE_MARK} marks {TIE_MEANING}." * any(map(board.is_tested, board.columns))
    return [
        f"Ranked by {board.main} {ranking}.",
        *(f"{column}: {protocol.meaning}." for column, protocol in board.columns.items()),
        f"Brackets hold the 95% interval.{stars}",
        *(why_no_stars(board, column) for column in board.columns if not board.is_tested(column)),
        *[OUTDATED_MEANING] * any(OUTDATED in row.marks for row in board.rows),
        *board.caveats(board.columns),
    ]


def why_no_stars(board: Board, column: str) -> str:
    if len(board.ranked(column)) < 2:
        return f"{column} has no stars, as it has one row and so nothing to compare."
    units = "groups" if board.columns[column].by_group else "distinct recordings"
    return (
        f"{column} has no stars: it tests fewer than {FEWEST_UNITS} {units}, too few to "
        "tell rows apart."
    )


def side_cells(board: Board, row: Row) -> dict[str, str]:
    """By heading, the other figures of the column that ranks."""
    scored = row.results.get(board.main) or row.first
    figures, seconds = overall_figures(scored), scored.result.seconds
    figures.pop(heading(board.dataset.task.ranked_by or ""), None)
    figures["time"] = "-" if seconds is None else f"{seconds:.1f} s"
    is_ranked = board.main in row.results
    return {f"{board.main} {name}": cell if is_ranked else "-" for name, cell in figures.items()}


def ranking_cells(board: Board, row: Row) -> dict[str, str]:
    """By heading, the figure that ranks in each column, if that is not the error."""
    if not (ranking := board.dataset.task.ranked_by):
        return {}
    return {
        f"{column} {heading(ranking)}": f"{scored.overall[ranking]:.3f}" if scored else "-"
        for column, scored in ((column, row.results.get(column)) for column in board.columns)
    }


def _error_cell(board: Board, scored: Scored | None) -> str:
    if scored is None:
        return "-"
    return f"{percent(scored.error)}{TIE_MARK * board.ties_leader(scored)} ({interval(scored)})"


def table(board: Board) -> Table:
    rows = []
    for rank, row in enumerate(board.rows, start=1):
        errors = {f"{c} error": _error_cell(board, row.results.get(c)) for c in board.columns}
        rows.append(
            {"rank": rank if board.main in row.results else "-", "recipe": row.name}
            | ranking_cells(board, row)
            | errors
            | side_cells(board, row)
            | {"notes": ", ".join(row.marks)}
        )
    return Table(list(rows[0]), [list(row.values()) for row in rows])


def document(boards: Sequence[Board]) -> Document:
    return Document(
        [Section(title(board), table(board), notes(board)) for board in boards],
        [_record(board, row) for board in boards for row in board.rows],
    )


def _record(board: Board, row: Row) -> dict[str, object]:
    record: dict[str, object] = {
        "recipe": row.name,
        "dataset": str(board.dataset.manifest),
        "digest": board.dataset.digest,
        "classes": ", ".join(board.dataset.subset),
        "notes": "; ".join(row.marks + board.caveats(row.results)),
    }
    for split, scored in row.results.items():
        figures = {
            "error": scored.error,
            "ci95_low": scored.ci95[0],
            "ci95_high": scored.ci95[1],
            "ties_leader": board.ties_leader(scored),
            **scored.overall,
            "seconds": scored.result.seconds,
        }
        record |= {f"{split}_{name}": value for name, value in figures.items()}
    return record
