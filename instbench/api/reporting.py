"""Stored results: ranked, compared, or one recipe's in full."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, Names, listed, open_dataset, writable
from instbench.api.results import Evaluations
from instbench.data.dataset import Dataset
from instbench.data.manifest_store import manifest_files
from instbench.errors import UsageError
from instbench.evaluation import comparison
from instbench.evaluation.across import standings
from instbench.evaluation.leaderboard import boards, results_of, versions_with_other_results
from instbench.evaluation.scored import Scored
from instbench.files import write_file
from instbench.progress import log
from instbench.report import across
from instbench.report import leaderboard as report
from instbench.report.comparison import comparison_text, conclusion
from instbench.report.documents import Document
from instbench.workspace import DEFAULT_DATASET, Workspace

AnyResults = str | Scored | Sequence[Scored]

_FORMATS = {".md": "markdown", ".csv": "csv", ".tex": "latex", ".html": "html", ".htm": "html"}
_FORMATS |= {".txt": "table", "": "table"}


class Leaderboard(list[dict[str, Any]]):
    """The entries of `leaderboard --json`, which can be shown as tables too."""

    def __init__(
        self, entries: list[dict[str, Any]], document: Document, page: Callable[[], str]
    ) -> None:
        super().__init__(entries)
        self._document, self._page = document, page

    def render(self, format: str = "table") -> str:
        """As table, markdown, csv, latex, or html for a whole page."""
        if not self:
            return "No results yet."
        return self._page() if format == "html" else self._document.render(format)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self._document.render("html")

    def to_pandas(self) -> Any:
        """A row for each recipe, with the columns of the CSV format."""
        import pandas as pd

        return pd.DataFrame(self._document.records)


def leaderboard(
    dataset: AnyDataset | Sequence[AnyDataset] = DEFAULT_DATASET,
    splits: Names = (),
    *,
    output: AnyPath | None = None,
    format: str | None = None,
    with_audio: bool = False,
) -> Leaderboard:
    """Rank one dataset's results by its strictest split, or the first of `splits`; or a list's.

    `output`'s name implies its format. `with_audio` puts the clips most often missed in a page.
    """
    several = isinstance(dataset, list | tuple)
    given: Any = dataset if several else [dataset]
    if not (opened := list({repr(each): each for each in map(open_dataset, given)}.values())):
        raise UsageError("Give at least one dataset.")
    target = writable(opened[0], output) if output else None
    suffix = Path(output or "").suffix.lower()
    if not (format := format or _FORMATS.get(suffix)):
        raise UsageError(
            f"A leaderboard can't be written as {suffix}. End its name in "
            f"{', '.join(filter(None, _FORMATS))}, or give --format."
        )
    ranked = (
        _across(opened, listed(splits))
        if several
        else _within(opened[0], listed(splits), with_audio)
    )
    if ranked and target:
        write_file(target, ranked.render(format) + "\n")
        log.info("Wrote %s.", target)
    return ranked


def dataset_names() -> list[str]:
    return list(manifest_files(Workspace()))


def _within(dataset: Dataset, splits: list[str], with_audio: bool) -> Leaderboard:
    if others := " or ".join(versions_with_other_results(dataset)):
        log.info("Results on other clips or splits are ranked apart: try -d %s.", others)
    if not (found := boards(dataset, splits)):
        _note_no_results(dataset)
    entries = [entry for board in found for entry in board.summaries()]

    def page() -> str:
        from instbench.report.page import as_html

        return as_html(found, with_audio)

    return Leaderboard(entries, report.document(found), page)


def _across(datasets: list[Dataset], splits: list[str]) -> Leaderboard:
    found = standings(datasets, splits)
    ranked = {repr(board.dataset) for board in found.boards}
    for dataset in (dataset for dataset in datasets if repr(dataset) not in ranked):
        _note_no_results(dataset)
    document = across.document(found)

    def page() -> str:
        from instbench.report.page import plain_page

        return plain_page(document)

    return Leaderboard(across.entries(found), document, page)


def _note_no_results(dataset: Dataset) -> None:
    log.info("%s has no results yet. Make some: instbench run all -d %s", dataset, dataset.manifest)


class Comparison(comparison.Comparison):
    """Has `difference`, `ci95` and `p_value`; and `classes`, `groups` and `clips` that differ."""

    def text(self, clips: int = 20) -> str:
        return comparison_text(self, clips)

    def __repr__(self) -> str:
        return conclusion(self)


def compare(
    first: AnyResults,
    second: AnyResults,
    dataset: AnyDataset | None = None,
    split: str | None = None,
) -> Comparison:
    """Two results, on `split` or the strictest that both have. First minus second.

    Each is a stored result's name, or what `run`, `score` or `show` returned.
    """
    sides = [[side] if isinstance(side, Scored) else side for side in (first, second)]
    in_hand = (side[0].dataset for side in sides if not isinstance(side, str))
    opened = open_dataset(dataset or next(in_hand, None) or DEFAULT_DATASET)

    def results(side: str | Sequence[Scored]) -> Sequence[Scored]:
        if isinstance(side, str):
            return results_of(opened, side, listed(split or ()))
        if not (found := [each for each in side if split in (None, each.result.split)]):
            raise UsageError(f"The results given for {side[0].result.recipe} have no {split} one.")
        return found

    return Comparison(*comparison.comparable_pair(*map(results, sides)))


def show(
    recipe: str,
    dataset: AnyDataset = DEFAULT_DATASET,
    splits: Names = (),
    *,
    output: AnyPath | None = None,
    **look: Any,
) -> Evaluations:
    """A recipe's stored results, one for each split. The first is saved to `output`."""
    stored = results_of(open_dataset(dataset), recipe, listed(splits))
    found = Evaluations({each.protocol: each for each in stored}.values())
    if output:
        found[0].save(output, **look)
        log.info("Wrote %s, from the %s result.", output, found[0].protocol.title)
    return found
