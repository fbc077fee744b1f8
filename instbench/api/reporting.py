"""Stored results: ranked, or one recipe's in full."""

from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, Names, listed, open_dataset, writable
from instbench.api.results import Evaluations
from instbench.evaluation.leaderboard import Board, boards, results_of, versions_with_other_results
from instbench.files import write_file
from instbench.progress import log
from instbench.report import leaderboard as report
from instbench.workspace import DEFAULT_DATASET

_FORMATS = {".md": "markdown", ".csv": "csv", ".tex": "latex", ".html": "html", ".htm": "html"}


class Leaderboard(list[dict[str, Any]]):
    """The entries of `leaderboard --json`: each column's results, the best first."""

    def __init__(self, ranked: list[Board]) -> None:
        super().__init__(entry for board in ranked for entry in board.summaries())
        self._boards = ranked

    def render(self, format: str = "table") -> str:
        """As table, markdown, csv, latex or html."""
        return report.render(self._boards, format) if self else "No results yet."

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return report.as_html_tables(self._boards)

    def to_pandas(self) -> Any:
        """A row for each recipe, with the columns of the CSV format."""
        import pandas as pd

        return pd.DataFrame(report.records(self._boards))


def leaderboard(
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    output: AnyPath | None = None,
    format: str | None = None,
) -> Leaderboard:
    """Rank the results. The first of `splits` ranks. `output`'s name implies its format."""
    opened = open_dataset(dataset)
    target = writable(opened, output) if output else None
    ranked = Leaderboard(boards(opened, listed(splits)))
    if others := versions_with_other_results(opened):
        log.info(
            "Results on other clips or splits are ranked apart: try -d %s.", " or ".join(others)
        )
    if not ranked:
        log.info(
            "%s has no results yet. Make some: instbench run all -d %s", opened, opened.manifest
        )
    elif target:
        implied = _FORMATS.get(Path(output or "").suffix.lower(), "table")
        write_file(target, ranked.render(format or implied) + "\n")
        log.info("Wrote %s.", target)
    return ranked


def show(
    recipe: str,
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    output: AnyPath | None = None,
) -> Evaluations:
    """A recipe's stored results, one for each split. The first is saved to `output`."""
    stored = results_of(open_dataset(dataset), recipe, listed(splits))
    found = Evaluations({each.protocol: each for each in stored}.values())
    if output:
        found[0].save(output)
        log.info("Wrote %s.", output)
    return found
