"""The classes that a submitted table names, and its scores for them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.data.dataset import Dataset
from instbench.data.labels import label_key, loose_key, tidy
from instbench.errors import InstbenchError, some
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.submitted_rows import number, refuse

_SCORE = "(?:scores?|prob(?:s|a|ability)?|logits?|conf(?:idence)?)"
# The likeliest to hold scores come first: beside `prob_flute`, `pred_flute` is a decision.
_HEADINGS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?P<word>{_SCORE}|p) ?\((?P<name>.+)\)",
        rf"(?P<word>{_SCORE}|p)[ _.:-](?P<name>.+)",
        rf"(?P<name>.+)[ _.:-](?P<word>{_SCORE})",
        r"(?P<word>pred(?:icted|iction)?)[_.:-](?P<name>.+)",
    )
]
_BARE = len(_HEADINGS), ""


class ClassNames:
    """A dataset's classes, however another program spells them."""

    def __init__(self, dataset: Dataset) -> None:
        aliases = dataset.manifest.header.aliases.items()
        self._exact = set(dataset.classes)
        self._by_key = {label_key(alias): name for alias, name in aliases if name in self._exact}
        for key in (loose_key, label_key):
            counts = Counter(map(key, dataset.classes))
            self._by_key |= {key(name): name for name in dataset.classes if counts[key(name)] == 1}

    def of(self, text: str) -> str:
        """Empty if it is none of them."""
        # pandas writes the class 3 as 3.0, in a column that has had a gap.
        for written in (tidy(text), re.sub(r"\A(\d+)\.0\Z", r"\1", text)):
            if written in self._exact:
                return written
            if name := self._by_key.get(label_key(written)) or self._by_key.get(loose_key(written)):
                return name
        return ""

    def split(self, cell: str) -> list[str]:
        """The labels in one cell. A class such as `Clarinet, Bb` stays whole."""
        pieces = re.split(r"([,;+|])", cell.strip("[]()"))
        labels, start = [], 0
        while start < len(pieces):
            ends = range(start + 1, len(pieces) + 1, 2)
            spans = {end: "".join(pieces[start:end]).strip(" '\"") for end in ends[:4]}
            end = max((end for end, text in spans.items() if self.of(text)), default=start + 1)
            labels.append(spans[end])
            start = end + 1
        return list(filter(None, labels))

    def score_columns(self, header: Sequence[str]) -> dict[str, int]:
        """By class: those such as `score_flute` or, if there are none, those named just `flute`."""
        kinds: dict[tuple[int, str], dict[str, int]] = {}
        for column, cell in enumerate(header):
            kind, written = (_BARE, cell) if self.of(cell) else _parts(cell)
            if name := self.of(written):
                kinds.setdefault(kind, {})[name] = column
        return kinds[min(kinds)] if kinds else {}


def _parts(heading: str) -> tuple[tuple[int, str], str]:
    """Its form and word, which one system's score columns share; and the class that it names."""
    for form, pattern in enumerate(_HEADINGS):
        if found := pattern.fullmatch(tidy(heading)):
            return (form, found["word"].lower()), found["name"]
    return _BARE, heading


class SubmittedScores:
    """`rows` are the tested clips' cells, under `header`."""

    def __init__(
        self, protocol: Protocol, source: object, header: Sequence[str], rows: list[list[str]]
    ) -> None:
        self._protocol, self._source, self._header, self._rows = protocol, source, header, rows
        self._names = ClassNames(protocol.dataset)
        self.columns = self._names.score_columns(header)

    @property
    def may_be_truth(self) -> bool:
        """An exported table has the true labels, as 0 and 1 under the classes' own names."""
        columns = list(self.columns.values())
        if not all(self._names.of(self._header[column]) for column in columns):
            return False
        return bool(np.isin(np.nan_to_num(self._numbers(columns)), (-1, 0, 1)).all())

    def values(self) -> Floats:
        scores = self._by_class()
        # The logarithm of 0 can lose to another class, but can't be stored.
        odd = ~np.isfinite(scores) if self._protocol.dataset.task.ranked_by else np.isnan(scores)
        self._refuse({"a score that is not a number": odd.any(axis=1)})
        return scores

    def guesses(self) -> Ints:
        """For a table with no prediction column."""
        task, truth = self._protocol.dataset.task, self._protocol.truth
        if self.may_be_truth:
            flags = np.nan_to_num(self._by_class()).clip(0)
            if not task.losses(truth, task.decide(flags)).any():
                raise InstbenchError(
                    f"{self._source} has no prediction column, and its columns for the classes "
                    "hold the true labels. Add a column 'prediction', or one for each class such "
                    f"as 'score_{self._protocol.classes[0]}'."
                )
        scores = self.values()
        if not task.ranked_by:
            self._check_other_classes(scores.max(axis=1))
        try:
            return task.decide(scores)
        except ValueError as error:
            raise InstbenchError(f"{self._source} can't be scored: {error}.") from None

    def _check_other_classes(self, highest: Floats) -> None:
        """To pass over the system's own first choice would hide its mistake."""
        own = set(self.columns.values())
        kinds = {_parts(self._header[column])[0] for column in own} - {_BARE}
        self._refuse(
            {
                f"the highest score in {name!r}": self._numbers([column])[:, 0] > highest
                for column, name in enumerate(self._header)
                if column not in own and _parts(name)[0] in kinds
            },
            f"\nThe classes are {some(self._protocol.classes, 40)}. To choose among just those, "
            "remove the other scores.",
        )

    def _by_class(self) -> Floats:
        classes = self._protocol.classes
        if absent := [name for name in classes if name not in self.columns]:
            raise InstbenchError(
                f"{self._source} has scores for some classes, but not for {some(absent)}."
            )
        return self._numbers([self.columns[name] for name in classes])

    def _numbers(self, columns: Sequence[int]) -> Floats:
        return np.array([[number(row[column]) for column in columns] for row in self._rows])

    def _refuse(self, faults: dict[str, Array], ending: str = "") -> None:
        clips, rows = self._protocol.dataset.clips, self._protocol.rows
        names = {fault: [clips[row].name for row in rows[has]] for fault, has in faults.items()}
        refuse(self._source, names, ending)
