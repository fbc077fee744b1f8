"""Ranking the results on one digest of a dataset. Each subset of classes is ranked apart."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from instbench.data.dataset import Dataset
from instbench.data.manifest_store import manifest_files, read_header
from instbench.data.rows import SPLITS
from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.evaluation.protocol import Protocol, protocol_of
from instbench.evaluation.results import TRANSFER, decode_result, result_files
from instbench.evaluation.scored import Scored
from instbench.evaluation.statistics import SIGNIFICANCE, against_leader
from instbench.progress import log


@dataclass(eq=False)
class Row:
    """One method's results, by column."""

    results: dict[str, Scored] = field(default_factory=dict)

    @property
    def first(self) -> Scored:
        return next(iter(self.results.values()))

    @property
    def name(self) -> str:
        return self.first.result.recipe

    @property
    def marks(self) -> list[str]:
        return list(dict.fromkeys(mark for each in self.results.values() for mark in each.marks))

    def repeats(self, other: "Row") -> bool:
        """The same method, with the same predictions wherever both have some."""
        shared = self.results.keys() & other.results.keys()
        return (
            (bool(shared) or other.first.origin != "imported")
            and self.first.result.method == other.first.result.method
            and all((self.results[s].guesses == other.results[s].guesses).all() for s in shared)
            and all(np.isclose(self.results[s].rank_key, other.results[s].rank_key) for s in shared)
        )


@dataclass(frozen=True)
class Board:
    dataset: Dataset
    # A split, or a training set for which this is a second test set, by title. The first ranks.
    columns: dict[str, Protocol]
    rows: list[Row]

    @property
    def main(self) -> str:
        return next(iter(self.columns))

    def ranked(self, column: str) -> list[Scored]:
        """The results in one column, the best first."""
        entries = [row.results[column] for row in self.rows if column in row.results]
        return sorted(entries, key=lambda each: each.rank_key)

    @cached_property
    def p_values(self) -> dict[Scored, float]:
        """Against the column's lowest error, which has 1. Absent where no test is possible."""
        p_values: dict[Scored, float] = {}
        for column, protocol in self.columns.items():
            entries = self.ranked(column)
            if found := against_leader(np.array([e.losses for e in entries]), protocol.units):
                p_values |= dict(zip(entries, found, strict=True))
        return p_values

    def is_tested(self, column: str) -> bool:
        return self.ranked(column)[0] in self.p_values

    def ties_leader(self, scored: Scored) -> bool:
        return self.p_values.get(scored, 0) >= SIGNIFICANCE

    def caveats(self, columns: Iterable[str]) -> list[str]:
        """A split's own name it. Those of a second test set get their column's title."""
        return [
            f"{column}: {caveat}" if self.columns[column].trained_on else caveat
            for column in columns
            for caveat in self.columns[column].caveats
        ]

    def summaries(self) -> list[dict[str, Any]]:
        return [
            each.summary()
            | {"p_value": self.p_values.get(each), "ties_leader": self.ties_leader(each)}
            for column in self.columns
            for each in self.ranked(column)
        ]


def stored_results(dataset: Dataset, recipe: str = "") -> list[Scored]:
    """Every sound result on the dataset's digest and, if it is a subset, on its classes."""
    whole = Dataset(dataset.workspace, dataset.manifest) if dataset.subset else dataset
    subsets = {dataset.subset: dataset}
    # Results that are judged alike share one protocol.
    protocols: dict[str, Protocol] = {}
    scored = []
    for origin, path in result_files(dataset.workspace, dataset.manifest.header, recipe):
        try:
            result = decode_result(path.read_bytes(), "it")
            if dataset.subset not in ((), result.classes) or recipe not in ("", result.recipe):
                continue
            if result.classes not in subsets:
                subsets[result.classes] = whole.only(result.classes)
            protocol = protocol_of(subsets[result.classes], result)
            scored.append(Scored.of(protocols.setdefault(protocol.key, protocol), result, origin))
        except InstbenchError as error:
            log.warning("Leaving out %s: %s", path, error)
    return scored


def boards(dataset: Dataset, splits: Iterable[str] = ()) -> list[Board]:
    """The board for all classes comes first."""
    wanted = _checked(splits)
    by_subset: dict[tuple[str, ...], list[Scored]] = {}
    for scored in stored_results(dataset):
        if not wanted or scored.result.split in wanted:
            by_subset.setdefault(scored.result.classes, []).append(scored)
    return [_board(results, wanted) for _, results in sorted(by_subset.items())]


def _checked(splits: Iterable[str]) -> list[str]:
    wanted, known = list(dict.fromkeys(splits)), (*SPLITS, TRANSFER)
    for unknown in (split for split in wanted if split not in known):
        raise UsageError(unknown_name("split", unknown, known))
    return wanted


def _columns(results: list[Scored], wanted: list[str]) -> dict[Protocol, str]:
    """In order, with their titles. Runs that matched classes differently don't compare."""
    order = [*wanted, *strictest_first(results[0].dataset)]
    protocols = dict.fromkeys(each.protocol for each in results)
    titles: dict[Protocol, str] = {}
    for protocol in sorted(protocols, key=lambda each: (order.index(each.split), each.title)):
        earlier = sum(other.title == protocol.title for other in titles)
        titles[protocol] = protocol.title + f" ({earlier + 1})" * bool(earlier)
    return titles


def _board(results: list[Scored], wanted: list[str]) -> Board:
    titles = _columns(results, wanted)
    drafts: dict[tuple[str, bytes], list[Row]] = {}
    for each in results:
        same = drafts.setdefault((each.origin, each.result.method), [Row()])
        if titles[each.protocol] in same[-1].results:
            same.append(Row())
        same[-1].results[titles[each.protocol]] = each
    rows: list[Row] = []
    for draft in (row for same in drafts.values() for row in same):
        if twin := next(
            (row for row in rows if row.name == draft.name and row.repeats(draft)), None
        ):
            twin.results = draft.results | twin.results
        else:
            rows.append(draft)
    columns = {title: protocol for protocol, title in titles.items()}

    def rank(row: Row) -> tuple[list[float], str]:
        return [row.results[c].rank_key if c in row.results else np.inf for c in columns], row.name

    return Board(results[0].dataset, columns, sorted(rows, key=rank))


def results_of(dataset: Dataset, name: str, splits: Iterable[str] = ()) -> list[Scored]:
    """A recipe's results, by column. Within one, the result to prefer comes last."""
    found, wanted = stored_results(dataset, name), _checked(splits)
    if not found:
        names = {each.result.recipe for each in stored_results(dataset)}
        raise UsageError(
            f"{unknown_name('result', name, names)} To make one: instbench run recipe {name} "
            f"-d {dataset.manifest}{', with the same --classes' * bool(dataset.subset)}"
        )
    subset = min(each.result.classes for each in found)
    found = [each for each in found if each.result.classes == subset]
    if absent := sorted(set(wanted) - {each.result.split for each in found}):
        how = "--test-on" if absent[0] == TRANSFER else f"--split {absent[0]}"
        raise InstbenchError(f"{name} has no {absent[0]} result. Run it with {how}.")
    found = [each for each in found if not wanted or each.result.split in wanted]
    columns = list(_columns(found, list(dataset.default_splits)))
    return sorted(found, key=lambda each: (columns.index(each.protocol), each.preference))


def strictest_first(dataset: Dataset) -> list[str]:
    """An official split, then the task's usual ones, whose last is the strictest."""
    usual = reversed(dataset.task.default_splits)
    return [*dataset.official_splits, *usual, "grouped", "cv", "holdout", TRANSFER]


def versions_with_other_results(dataset: Dataset) -> list[str]:
    """Other versions whose results can't be ranked with this one's."""
    paths = manifest_files(dataset.workspace)[dataset.name]
    headers = {}
    for version, path in paths.items():
        with suppress(InstbenchError):
            if (
                version != dataset.version
                and (header := read_header(path)).digest != dataset.digest
            ):
                headers[header.digest] = header
    return [
        f"{h.name}@{h.version}" for h in headers.values() if any(result_files(dataset.workspace, h))
    ]
