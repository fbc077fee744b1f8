"""What a result is judged by: the tested clips, their truth, and the units that are independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from instbench.arrays import Fold, Ints
from instbench.data.dataset import Dataset, split_named
from instbench.data.labels import loose_key
from instbench.errors import DoesNotFit, count, some
from instbench.evaluation.results import TRANSFER, Result, TrainedOn
from instbench.progress import log
from instbench.tasks.base import positions_of

# With fewer, an interval over groups says nothing at all.
_FEWEST_GROUPS = 4


@dataclass(frozen=True, eq=False)
class Protocol:
    """A split of a dataset: its own clips train, and are tested in turn."""

    dataset: Dataset
    split: str

    @property
    def title(self) -> str:
        """Its column on a leaderboard."""
        return self.split

    @property
    def key(self) -> str:
        """Equal, on one digest, for protocols whose results compare."""
        return repr((self.dataset.subset, self.split, self.trained_on))

    @property
    def meaning(self) -> str:
        official = self.split in self.dataset.manifest.header.official
        unseen = " of unseen groups" * self.by_group
        what = {
            "cv": f"the dataset's official folds{unseen}" if official else "random folds",
            "holdout": f"the official test set{unseen}" if official else "one test set",
            "grouped": "whole groups held out",
        }[self.split]
        if self.by_group:
            return f"{what}, so the error is the one to expect on new sources"
        return f"{what}; training may have other clips from the tested sources"

    @property
    def trained_on(self) -> TrainedOn | None:
        return None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.dataset.classes

    @property
    def folds(self) -> list[Fold]:
        return self.dataset.split(self.split)

    @cached_property
    def rows(self) -> Ints:
        """The tested clips, in the dataset's order."""
        return self.dataset.tested_rows(self.split)

    @cached_property
    def truth(self) -> Ints:
        return self.dataset.targets[self.rows]

    @cached_property
    def fold_names(self) -> list[str]:
        """For each tested clip, the fold that tests it, as the dataset's source calls it."""
        folds = [getattr(self.dataset.clips[row], self.split) for row in self.rows]
        names = self.dataset.manifest.header.fold_names.get(split_named(self.split), ())
        official = dict(enumerate(names))
        return [official.get(fold, str(fold)) for fold in folds]

    @cached_property
    def by_group(self) -> bool:
        """Whether the test is of groups that training never saw."""
        if self.split == "grouped":
            return True
        if self.split not in self.dataset.manifest.header.official or not self._has_groups:
            return False
        groups = self.dataset.group_numbers
        return not any(np.isin(groups[test], groups[train]).any() for train, test in self.folds)

    @property
    def _has_groups(self) -> bool:
        groups = {self.dataset.clips[row].group for row in self.rows}
        return len(groups - {""}) >= _FEWEST_GROUPS

    @cached_property
    def units(self) -> Ints:
        """What intervals and tests may treat as independent."""
        dataset = self.dataset
        return (dataset.group_numbers if self.by_group else dataset.recording_numbers)[self.rows]

    @cached_property
    def caveats(self) -> list[str]:
        return self.dataset.caveats(split_named(self.split))


@dataclass(frozen=True, eq=False)
class Transfer(Protocol):
    """A second test set: all of another dataset trains, and this one's clips are tested once."""

    source: TrainedOn

    @property
    def title(self) -> str:
        return f"from {self.source.name}@{self.source.version}{self._subset}"

    @property
    def _subset(self) -> str:
        return f" ({some(self.source.subset, 3)})" if self.source.subset else ""

    @property
    def meaning(self) -> str:
        """It tells apart two columns that one training set gave, under different aliases."""
        source = self.source
        labels = (*source.train_labels.items(), *source.test_labels.items())
        aliases = {
            loose_key(own): f"{own} as {name}"
            for own, name in labels
            if loose_key(own) != loose_key(name)
        }
        counting = f", counting {some(aliases.values(), 40)}" if aliases else ""
        return (
            f"trained on all of {source.name}{self._subset}, and tested on "
            f"{count(len(self.rows), 'clip')} of this dataset{counting}"
        )

    @property
    def trained_on(self) -> TrainedOn:
        return self.source

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return self.source.classes

    @cached_property
    def _targets(self) -> Ints:
        return targets_as(self.dataset, self.source.test_labels, self.classes)

    @cached_property
    def rows(self) -> Ints:
        task, size = self.dataset.task, len(self.classes)
        fair = np.flatnonzero(task.testable(self._targets, np.ones(size, bool)))
        rows = np.setdiff1d(fair, self.source.copies)
        if not task.classes_in(self._targets[rows], size).any():
            raise DoesNotFit(
                f"No clip of {self.dataset} can test a model trained on {self.source.name}. "
                + " ".join(self._omissions)
            )
        return rows

    @cached_property
    def truth(self) -> Ints:
        return self._targets[self.rows]

    @cached_property
    def fold_names(self) -> list[str]:
        return ["test"] * len(self.rows)

    @cached_property
    def by_group(self) -> bool:
        return self._has_groups

    @property
    def _omissions(self) -> list[str]:
        source = self.source
        unknown = [name for name in self.dataset.classes if name not in source.test_labels]
        untested = sorted(set(self.classes) - set(source.test_labels.values()))
        sentences = {
            f"Left out of the test, as {source.name}{self._subset} lacks them: "
            f"{some(unknown, 40)}.": unknown,
            f"Trained but not tested, as {self.dataset.name} lacks them: "
            f"{some(untested, 40)}.": untested,
            f"Dropped {count(len(source.copies), 'test clip')} with a copy among the training "
            f"clips of {source.name}.": source.copies,
        }
        return [sentence for sentence, applies in sentences.items() if applies]

    @cached_property
    def caveats(self) -> list[str]:
        source, caveats = self.source, self._omissions
        if not source.audio_compared:
            caveats.append(
                f"Copies of {source.name}'s clips were sought by checksum alone, as the audio of "
                "one dataset was not here."
            )
        if groups := source.shared_groups:
            caveats.append(
                f"Both datasets have the groups {some(groups)}. If those are the same sources, "
                "the test is not of new ones."
            )
        return caveats


def targets_as(dataset: Dataset, labels: dict[str, str], classes: tuple[str, ...]) -> Ints:
    """A dataset's targets when `labels` maps some of its classes onto `classes`."""
    places = positions_of(classes)
    positions = {own: places[name] for own, name in labels.items() if name in places}
    return dataset.task.targets(dataset.clips, positions, len(classes))


def protocol_of(dataset: Dataset, result: Result) -> Protocol:
    if result.trained_on:
        return Transfer(dataset, TRANSFER, result.trained_on)
    return Protocol(dataset, split_named(result.split))


def usable_protocols(dataset: Dataset, wanted: Sequence[str] = ()) -> list[Protocol]:
    """The splits asked for, or else the default ones that can support a figure."""
    usable, refusals = [], []
    for split in dict.fromkeys(map(split_named, wanted or dataset.default_splits)):
        try:
            dataset.split(split)
            usable.append(Protocol(dataset, split))
        except DoesNotFit as refusal:
            refusals.append(refusal)
    if refusals and (wanted or not usable):
        raise refusals[0]
    for skipped in refusals:
        log.warning("%s", skipped)
    return usable
