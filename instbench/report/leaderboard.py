"""The leaderboard as a text table, Markdown, LaTeX or CSV."""

import io
from collections.abc import Sequence

from instbench.evaluation.leaderboard import Board, Row
from instbench.evaluation.metrics import Scored
from instbench.report.results import SPLIT_MEANINGS, interval
from instbench.report.tables import Table, latex_text, markdown_text, percent

TIE_MARK = "*"
TIE_MEANING = "the leader, and rows that can't be told from it (paired test, Holm-corrected, 5%)"


def title(board: Board) -> str:
    return f"{board.dataset}, digest {board.dataset.digest[:12]}"


def notes(board: Board) -> list[str]:
    main = board.splits[0]
    return [
        f"Ranked by {main} error; the figures after the errors are those of {main}.",
        *(f"{split}: {SPLIT_MEANINGS[split]}." for split in board.splits),
        f"Brackets hold the 95% interval. {TIE_MARK} marks {TIE_MEANING}.",
        *board.caveats,
    ]


def side_figures(scored: Scored) -> dict[str, str]:
    """The figures that follow the errors, by their heading."""
    figures = {name.replace("_", " "): f"{n:.3f}" for name, n in scored.pair_figures.items()}
    seconds = scored.result.seconds
    return figures | {
        "macro F1": f"{scored.macro_f1:.3f}",
        "balanced error": percent(scored.balanced_error),
        "time": "-" if seconds is None else f"{seconds:.1f} s",
    }


def _error_cell(board: Board, scored: Scored | None) -> str:
    if scored is None:
        return "-"
    return f"{percent(scored.error)}{TIE_MARK * board.ties_leader(scored)} ({interval(scored)})"


def table(board: Board) -> Table:
    names = list(side_figures(board.rows[0].first))
    rows = []
    for rank, row in enumerate(board.rows, start=1):
        main = row.results.get(board.splits[0])
        errors = [_error_cell(board, row.results.get(split)) for split in board.splits]
        others = side_figures(main).values() if main else ["-"] * len(names)
        rows.append([rank if main else "-", row.name, *errors, *others, ", ".join(row.marks)])
    errors = [f"{split} error" for split in board.splits]
    return Table(["rank", "recipe", *errors, *names, "notes"], rows)


def render(boards: Sequence[Board], format: str) -> str:
    if format == "html":
        from instbench.report.page import as_html

        return as_html(boards)
    return {"table": as_text, "markdown": as_markdown, "latex": as_latex, "csv": as_csv}[format](
        boards
    )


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

    records = [_record(board, row) for board in boards for row in board.rows]
    header = list(dict.fromkeys(key for record in records for key in record))
    file = io.StringIO()
    write_rows(file, [header, *([record.get(key) for key in header] for record in records)])
    return file.getvalue().removesuffix("\n")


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
            "macro_f1": scored.macro_f1,
            "balanced_error": scored.balanced_error,
            **scored.pair_figures,
            "seconds": scored.result.seconds,
        }
        record |= {f"{split}_{name}": value for name, value in figures.items()}
    return record


def _all_notes(boards: Sequence[Board]) -> list[str]:
    return list(dict.fromkeys(note for board in boards for note in notes(board)))
