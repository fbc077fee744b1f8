"""A version of a dataset, or some of its classes, as arrays and folds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from instbench.arrays import Array, Fold, Ints
from instbench.data.labels import resolve_classes
from instbench.data.manifest import SPLITS, Clip, Manifest, Split
from instbench.data.manifest_store import load_manifest
from instbench.data.splits import fold_numbers, group_keys, straddling
from instbench.errors import DoesNotFit, UsageError, count, some, unknown_name
from instbench.workspace import Workspace


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Every array here, and every feature table, has one row per clip in the order of `clips`."""

    workspace: Workspace
    manifest: Manifest
    # The classes kept, or none for all of them.
    subset: tuple[str, ...] = ()
    _folds: dict[str, list[Fold]] = field(default_factory=dict, init=False)

    @classmethod
    def open(cls, workspace: Workspace, reference: str) -> "Dataset":
        return cls(workspace, load_manifest(workspace, reference))

    def __repr__(self) -> str:
        return f"{self.manifest} ({', '.join(self.subset)})" if self.subset else str(self.manifest)

    def __len__(self) -> int:
        return len(self.clips)

    def only(self, classes: Iterable[str]) -> "Dataset":
        """The clips of some classes, in the folds that they already have."""
        subset = resolve_classes(classes, self.classes)
        if not subset or subset == self.classes:
            return self
        return Dataset(self.workspace, self.manifest, subset)

    @property
    def name(self) -> str:
        return self.manifest.header.name

    @property
    def version(self) -> str:
        return self.manifest.header.version

    @property
    def digest(self) -> str:
        return self.manifest.header.digest

    @property
    def has_pairs(self) -> bool:
        return self.manifest.task == "pairs"

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return self.subset or tuple(self.manifest.class_counts)

    @cached_property
    def clips(self) -> tuple[Clip, ...]:
        kept = set(self.subset)
        clips = self.manifest.clips
        return tuple(clip for clip in clips if kept.issuperset(clip.labels)) if kept else clips

    @property
    def paths(self) -> list[str]:
        return [clip.path for clip in self.clips]

    @property
    def groups(self) -> list[str]:
        return [clip.group for clip in self.clips]

    @cached_property
    def targets(self) -> Ints:
        """Positions in `classes`: one column, or two for pairs, where a single's is repeated."""
        position = {name: number for number, name in enumerate(self.classes)}
        columns = [[position[clip.label] for clip in self.clips]]
        if self.has_pairs:
            columns.append([position[clip.label2 or clip.label] for clip in self.clips])
        return np.array(columns, dtype=int).T

    @cached_property
    def labels(self) -> Array:
        """scikit-learn's `y`: a label for each clip, or two for pairs."""
        labels = np.array(self.classes, dtype=object)[self.targets]
        return labels if self.has_pairs else labels[:, 0]

    @cached_property
    def group_numbers(self) -> Ints:
        """Two numbers a clip: the group that it is from twice, or the groups of its parents."""
        recordings = self.manifest.recordings if self.manifest.header.derived_from else self.clips
        keys = dict(zip((clip.sha256 for clip in recordings), group_keys(recordings), strict=True))
        return self._numbered(keys.__getitem__)

    @cached_property
    def parent_numbers(self) -> Ints:
        """Two numbers a clip: its own twice, or its parents'."""
        return self._numbered(str)

    def _numbered(self, key: Callable[[str], str]) -> Ints:
        numbers: dict[str, int] = {}
        rows = [
            [numbers.setdefault(key(part.sha256), len(numbers)) for part in c.parents or (c, c)]
            for c in self.clips
        ]
        return np.sort(rows, axis=1)

    @property
    def default_splits(self) -> list[Split]:
        if self.has_pairs:
            return ["holdout"]
        return [split for split in self.manifest.splits if split != "holdout"]

    def split(self, name: str = "cv") -> list[Fold]:
        """A split's (training rows, test rows), to pass to scikit-learn as `cv=`.

        A clip is not tested in a fold whose training set lacks its class.
        """
        if name not in self._folds:
            self._folds[name] = self._make_folds(split_named(name))
        return self._folds[name]

    def _make_folds(self, split: Split) -> list[Fold]:
        if split not in self.manifest.splits:
            hint = " That needs groups, and two classes with two each." * (split == "grouped")
            raise DoesNotFit(f"{self.manifest} has no {split} split.{hint}")
        numbers = np.array([-1 if f is None else f for f in fold_numbers(self.clips, split)])
        can_train = can_test = np.ones(len(self), bool)
        if self.manifest.header.derived_from:
            can_test = np.array([clip.holdout == "test" for clip in self.clips])
            can_train = ~can_test
        elif self.has_pairs:
            can_test = self.targets[:, 0] != self.targets[:, 1]
        folds: list[Fold] = []
        tested = np.zeros(len(self.classes), bool)
        for fold in [1] if split == "holdout" else range(numbers.max(initial=-1) + 1):
            train = np.flatnonzero((numbers != fold) & can_train)
            taught = np.bincount(self.targets[train].ravel(), minlength=len(self.classes)) > 0
            test = np.flatnonzero((numbers == fold) & can_test & taught[self.targets].all(axis=1))
            if len(test) and taught.sum() > 1:
                folds.append((train, test))
                tested[self.targets[test]] = True
        if tested.sum() < 2:
            unit = "groups" if split == "grouped" else "distinct recordings"
            raise DoesNotFit(
                f"The {split} split of {self} can't support a figure: fewer than two classes have "
                f"clips on both sides of it. Add {unit}."
            )
        return folds

    def tested_rows(self, split: str) -> Ints:
        return np.sort(np.concatenate([test for _, test in self.split(split)]))

    def caveats(self, split: Split) -> list[str]:
        """What a reader of any result on this split has to know."""
        caveats = []
        tested = set(self.targets[self.tested_rows(split)].ravel().tolist())
        if untested := [name for number, name in enumerate(self.classes) if number not in tested]:
            unit = "groups" if split == "grouped" else "recordings"
            caveats.append(f"{split} doesn't test {some(untested)}: too few {unit}.")
        if split in self.manifest.header.official:
            copies = straddling(self.clips, split, lambda clip: clip.recording)
            groups = straddling(self.clips, split, lambda clip: clip.group)
            leaks = [f"copies of {count(len(copies), 'recording')}"] * bool(copies)
            leaks += [count(len(groups), "group")] * bool(groups)
            if leaks:
                caveats.append(
                    f"The official {split} split leaks: it has {' and '.join(leaks)} on both sides."
                )
        return caveats


def split_named(name: str) -> Split:
    for split in SPLITS:
        if split == name:
            return split
    raise UsageError(unknown_name("split", name, SPLITS))
