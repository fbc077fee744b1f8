"""The leaderboard as a text table, Markdown, LaTeX or CSV."""

import io
from collections.abc import Sequence
from html import escape

from instbench.errors import UsageError, unknown_name
from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.scored import OUTDATED, Scored
from instbench.evaluation.statistics import FEWEST_UNITS
from instbench.report.results import OUTDATED_MEANING, heading, interval, overall_figures
from instbench.text_tables import Table, latex_text, markdown_text, percent

TIE_MARK = "*"
TIE_MEANING = (
    "the lowest error, and those that can't be told from it (a paired test at 5% for the whole "
    "column)"
)


def title(board: Board) -> str:
    return f"{board.dataset}, digest {board.dataset.digest[:12]}"


def notes(board: Board) -> list[str]:
    main, ranking = next(iter(board.columns)), heading(board.dataset.task.ranked_by or "error")
    stars = f" {TIE_MARK} marks {TIE_MEANING}." * any(map(board.is_tested, board.columns))
    return [
        f"Ranked by {main} {ranking}; the figures after the errors are those of {main}.",
        *(f"{column}: {protocol.meaning}." for column, protocol in board.columns.items()),
        f"Brackets hold the 95% interval.{stars}",
        *(_why_no_stars(board, column) for column in board.columns if not board.is_tested(column)),
        *[OUTDATED_MEANING] * any(OUTDATED in row.marks for row in board.rows),
        *board.caveats,
    ]


def _why_no_stars(board: Board, column: str) -> str:
    if len(board.ranked(column)) < 2:
        return f"{column} has no stars, as it has one row and so nothing to compare."
    units = "groups" if board.columns[column].by_group else "distinct recordings"
    return (
        f"{column} has no stars: it tests fewer than {FEWEST_UNITS} {units}, too few for any "
        "difference to be significant."
    )


def side_figures(scored: Scored) -> dict[str, str]:
    """The figures that follow the errors, by their heading."""
    figures, seconds = overall_figures(scored), scored.result.seconds
    figures.pop(heading(scored.dataset.task.ranked_by or ""), None)
    return figures | {"time": "-" if seconds is None else f"{seconds:.1f} s"}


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
    names = list(side_figures(board.rows[0].first))
    rows = []
    for rank, row in enumerate(board.rows, start=1):
        main = row.results.get(next(iter(board.columns)))
        errors = [_error_cell(board, row.results.get(column)) for column in board.columns]
        others = side_figures(main).values() if main else ["-"] * len(names)
        figures = [*ranking_cells(board, row).values(), *errors, *others]
        rows.append([rank if main else "-", row.name, *figures, ", ".join(row.marks)])
    leading = [*ranking_cells(board, board.rows[0]), *(f"{c} error" for c in board.columns)]
    return Table(["rank", "recipe", *leading, *names, "notes"], rows)


def render(boards: Sequence[Board], format: str) -> str:
    if format == "html":
        from instbench.report.page import as_html

        return as_html(boards)
    formats = {"table": as_text, "markdown": as_markdown, "latex": as_latex, "csv": as_csv}
    if format not in formats:
        raise UsageError(unknown_name("format", format, [*formats, "html"]))
    return formats[format](boards)


def as_html_tables(boards: Sequence[Board]) -> str:
    """For a notebook."""
    tables = "".join(f"<p>{escape(title(board))}</p>{table(board).html()}" for board in boards)
    return f"{tables}<p>{'<br>'.join(map(escape, _all_notes(boards)))}</p>"


def as_text(boards: Sequence[Board]) -> str:
    sections = [f"{title(board)}\n\n{table(board).text()}" for board in boards]
    return "\n\n".join([*sections, "\n".join(_all_notes(boards))])


def as_markdown(boards: Sequence[Board]) -> str:
    sections = [f"## {markdown_text(title(b))}\n\n{table(b).markdown()}" for b in boards]
    return "\n\n".join([*sections, "\n".join(f"- {markdown_text(n)}" for n in _all_notes(boards))])


def as_latex(boards: Sequence[Board]) -> str:
    floats = [
        "\\begin{table*}\n\\centering\n"
        f"\\caption{{{latex_text(' '.join([title(board) + '.', *notes(board)]))}}}\n"
        f"\\resizebox{{\\linewidth}}{{!}}{{%\n{table(board).latex()}}}\n\\end{{table*}}"
        for board in boards
    ]
    return "\n\n".join(["% Needs \\usepackage{booktabs,graphicx}", *floats])


def as_csv(boards: Sequence[Board]) -> str:
    """One line a row of the leaderboard, with errors as fractions."""
    from instbench.data.ingest.tables import write_rows

    lines = records(boards)
    header = list(dict.fromkeys(key for record in lines for key in record))
    file = io.StringIO()
    write_rows(file, [header, *([record.get(key) for key in header] for record in lines)])
    return file.getvalue().removesuffix("\n")


def records(boards: Sequence[Board]) -> list[dict[str, object]]:
    return [_record(board, row) for board in boards for row in board.rows]


def _record(board: Board, row: Row) -> dict[str, object]:
    record: dict[str, object] = {
        "recipe": row.name,
        "dataset": str(board.dataset.manifest),
        "digest": board.dataset.digest,
        "classes": ", ".join(board.dataset.subset),
        "notes": "; ".join(row.marks + board.caveats),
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


def _all_notes(boards: Sequence[Board]) -> list[str]:
    return list(dict.fromkeys(note for board in boards for note in notes(board)))
