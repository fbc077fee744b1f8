"""Ranking the results on one digest of a dataset. Each subset of classes is ranked apart."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from instbench.data.dataset import Dataset
from instbench.data.manifest import Split
from instbench.data.manifest_store import manifest_files, read_header
from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.evaluation.metrics import Scored
from instbench.evaluation.results import decode_result, result_files
from instbench.evaluation.statistics import cells_of, holm, sign_flip_p_value
from instbench.progress import log

SIGNIFICANCE = 0.05


@dataclass(eq=False)
class Row:
    """One method's results, by split."""

    results: dict[Split, Scored] = field(default_factory=dict)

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
        )


@dataclass(frozen=True)
class Board:
    dataset: Dataset
    # The first is the one that ranks.
    splits: list[Split]
    rows: list[Row]

    def ranked(self, split: Split) -> list[Scored]:
        """The results on one split, the lowest error first."""
        entries = [row.results[split] for row in self.rows if split in row.results]
        return sorted(entries, key=lambda each: each.error)

    @cached_property
    def p_values(self) -> dict[Scored, float]:
        """Against the split's leader, corrected for the number of rows. The leader's is 1."""
        p_values: dict[Scored, float] = {}
        for split in self.splits:
            leader, *others = self.ranked(split)
            units = self._units(leader)
            raw = [sign_flip_p_value(np.bincount(units, o.losses - leader.losses)) for o in others]
            p_values |= {leader: 1.0, **dict(zip(others, holm(raw), strict=True))}
        return p_values

    def _units(self, scored: Scored) -> Any:
        """What a test may treat as independent: groups on `grouped`, otherwise recordings."""
        if scored.result.split == "grouped":
            return cells_of(self.dataset.group_numbers[scored.rows])[1]
        numbers: dict[str, int] = {}
        clips = self.dataset.clips
        return [numbers.setdefault(clips[row].recording, len(numbers)) for row in scored.rows]

    def ties_leader(self, scored: Scored) -> bool:
        return self.p_values[scored] >= SIGNIFICANCE

    @property
    def caveats(self) -> list[str]:
        return [caveat for split in self.splits for caveat in self.dataset.caveats(split)]

    def summaries(self) -> list[dict[str, Any]]:
        return [
            each.summary() | {"p_value": self.p_values[each], "ties_leader": self.ties_leader(each)}
            for split in self.splits
            for each in self.ranked(split)
        ]


def stored_results(dataset: Dataset) -> list[Scored]:
    """Every sound result on the dataset's digest and, if it is a subset, on its classes."""
    whole = Dataset(dataset.workspace, dataset.manifest) if dataset.subset else dataset
    subsets = {dataset.subset: dataset}
    scored = []
    for origin, path in result_files(dataset.workspace, dataset.manifest.header):
        try:
            result = decode_result(path.read_bytes(), "it")
            if result.classes not in subsets:
                subsets[result.classes] = whole.only(result.classes)
            if dataset.subset in ((), result.classes):
                scored.append(Scored.of(subsets[result.classes], result, origin))
        except InstbenchError as error:
            log.warning("Leaving out %s: %s", path, error)
    return scored


def boards(dataset: Dataset, splits: Iterable[Split] = ()) -> list[Board]:
    """The board for all classes comes first."""
    wanted = list(dict.fromkeys(splits))
    by_subset: dict[tuple[str, ...], list[Scored]] = {}
    for scored in stored_results(dataset):
        if not wanted or scored.result.split in wanted:
            by_subset.setdefault(scored.result.classes, []).append(scored)
    return [_board(results, wanted) for _, results in sorted(by_subset.items())]


def _board(results: list[Scored], wanted: list[Split]) -> Board:
    dataset = results[0].dataset
    present = {each.result.split for each in results}
    splits = [split for split in wanted or _usual_order(dataset) if split in present]
    drafts: dict[tuple[str, bytes], list[Row]] = {}
    for each in results:
        same = drafts.setdefault((each.origin, each.result.method), [Row()])
        if each.result.split in same[-1].results:
            same.append(Row())
        same[-1].results[each.result.split] = each
    rows: list[Row] = []
    for draft in (row for same in drafts.values() for row in same):
        if twin := next(
            (row for row in rows if row.name == draft.name and row.repeats(draft)), None
        ):
            twin.results = draft.results | twin.results
        else:
            rows.append(draft)

    def rank(row: Row) -> tuple[list[float], str]:
        return [row.results[s].error if s in row.results else np.inf for s in splits], row.name

    return Board(dataset, splits, sorted(rows, key=rank))


def results_of(dataset: Dataset, name: str, splits: Iterable[Split] = ()) -> list[Scored]:
    """A recipe's results, by split; within one, the reference, imported ones, then this one's."""
    stored, wanted = stored_results(dataset), set(splits)
    found = [each for each in stored if each.result.recipe == name]
    if not found:
        names = {each.result.recipe for each in stored}
        raise UsageError(
            f"{unknown_name('result', name, names)} "
            f"To make one: instbench run recipe {name} -d {dataset.manifest}"
        )
    subset = min(each.result.classes for each in found)
    found = [each for each in found if each.result.classes == subset]
    if absent := sorted(wanted - {each.result.split for each in found}):
        raise InstbenchError(f"{name} has no {absent[0]} result. Run it with --split {absent[0]}.")
    splits = [split for split in _usual_order(dataset) if not wanted or split in wanted]
    origins = ["reference", "imported", "local"]
    found.sort(key=lambda each: origins.index(each.origin))
    return [each for split in splits for each in found if each.result.split == split]


def _usual_order(dataset: Dataset) -> list[Split]:
    return list(dict.fromkeys([*dataset.default_splits, "grouped", "cv", "holdout"]))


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
