"""A version of a dataset, or some of its classes, as arrays and folds."""

import operator
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from instbench.arrays import Array, Floats, Fold, Ints
from instbench.data.clip import Clip
from instbench.data.labels import resolve_classes
from instbench.data.manifest import Manifest
from instbench.data.manifest_store import load_manifest
from instbench.data.rows import SPLITS, Split
from instbench.data.splits import fold_numbers, group_keys, straddling
from instbench.errors import DoesNotFit, UsageError, count, some, unknown_name
from instbench.tasks import Task
from instbench.tasks.base import positions_of
from instbench.workspace import Workspace

if TYPE_CHECKING:
    from instbench.data.storage.reading import Sound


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

    def _repr_html_(self) -> str:
        import html

        facts = {
            "clips": f"{len(self):,}, with {self.task.description}",
            "classes": some(self.classes, 40),
            "groups": f"{len(set(self.groups) - {''}):,}",
            "splits": ", ".join(self.manifest.splits),
            "attributes": some(self.manifest.attributes, 40) or "none",
        }
        rows = "".join(f"<tr><th>{k}</th><td>{html.escape(v)}</td></tr>" for k, v in facts.items())
        return f"<table><caption>{html.escape(repr(self))}</caption>{rows}</table>"

    def __len__(self) -> int:
        return len(self.clips)

    def only(self, classes: str | Iterable[str]) -> "Dataset":
        """The clips of some classes, in the folds that they already have."""
        subset = resolve_classes([classes] if isinstance(classes, str) else classes, self.classes)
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

    @cached_property
    def task(self) -> Task:
        return self.manifest.task

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return self.subset or tuple(self.manifest.class_counts)

    @cached_property
    def clips(self) -> tuple[Clip, ...]:
        clips = self.manifest.clips
        if not self.subset:
            return clips
        return tuple(compress(clips, self.task.usable(self._targets_of(clips))))

    @cached_property
    def families(self) -> dict[str, str]:
        """For each class to which the attribute `family` gives just one."""
        keys = [key for key in self.manifest.attributes if key.casefold() == "family"]
        alone = (clip for clip in (self.clips if keys else ()) if len(clip.labels) == 1)
        pairs = sorted({(clip.label, clip.attributes.get(keys[0], "")) for clip in alone})
        counts = Counter(name for name, _ in pairs)
        return {name: family for name, family in pairs if family and counts[name] == 1}

    @property
    def paths(self) -> list[str]:
        return [clip.path for clip in self.clips]

    @property
    def groups(self) -> list[str]:
        return [clip.group for clip in self.clips]

    @cached_property
    def targets(self) -> Ints:
        return self._targets_of(self.clips)

    def _targets_of(self, clips: tuple[Clip, ...]) -> Ints:
        return self.task.targets(clips, positions_of(self.classes), len(self.classes))

    @cached_property
    def labels(self) -> Array:
        """scikit-learn's `y`: a label for each clip, two for pairs, or a column for each class."""
        return self.task.labels(self.targets, self.classes)

    def audio(self, row: int) -> tuple[Floats, int]:
        """One clip's mono float32 samples, and their rate."""
        from instbench.data.storage.spooling import samples_of

        clip = self.clips[operator.index(row)]
        return samples_of(clip, self._by_recording[clip.source.recording], self._sounds)

    def iter_audio(self) -> Iterator[tuple[int, Floats, int]]:
        """Every clip's row, samples and rate, in the order that is quickest to read."""
        from instbench.data.storage.reading import stream_sounds

        rows = {clip.name: row for row, clip in enumerate(self.clips)}
        for sound, audio in stream_sounds(self._sounds(self.clips)):
            yield rows[sound.name], audio.samples, audio.rate

    def _sounds(self, clips: Sequence[Clip]) -> "list[Sound]":
        from instbench.data.storage.reading import find_sounds

        return find_sounds(self.workspace, self.manifest, clips, "Reading a clip")

    @cached_property
    def _by_recording(self) -> dict[str, list[Clip]]:
        clips: dict[str, list[Clip]] = {}
        for clip in self.clips:
            clips.setdefault(clip.source.recording, []).append(clip)
        return clips

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each clip, and the columns of `export --format csv`."""
        import pandas as pd

        from instbench.data.columns import clip_columns

        frame = pd.DataFrame(clip_columns(self))
        return frame.astype({"cv": "Int64", "grouped": "Int64"})

    @cached_property
    def group_numbers(self) -> Ints:
        """Two numbers a clip: its group's twice, or those of the two recordings that it mixes."""
        return self._numbered(group_keys(self._recordings))

    @cached_property
    def recording_numbers(self) -> Ints:
        """The same for recordings, so that copies and segments of one share a number."""
        return self._numbered([clip.recording for clip in self._recordings])

    @cached_property
    def _recordings(self) -> list[Clip]:
        """The clips or, if any is made of other rows, each one's first and last part."""
        if not any(clip.source.parts for clip in self.clips):
            return list(self.clips)
        rows = {clip.id: clip for clip in self.manifest.rows}
        return [rows[(c.source.parts or [c])[end].id] for c in self.clips for end in (0, -1)]

    def _numbered(self, keys: list[str]) -> Ints:
        numbers: dict[str, int] = {}
        table = np.reshape([numbers.setdefault(key, len(numbers)) for key in keys], (len(self), -1))
        return np.sort(table[:, [0, -1]], axis=1)

    @property
    def official_splits(self) -> list[str]:
        """A test set comes before folds."""
        return [s for s in ("holdout", "grouped", "cv") if s in self.manifest.header.official]

    @property
    def default_splits(self) -> list[Split]:
        """An official split first; then the task's usual ones, of those that exist."""
        wanted = dict.fromkeys([*self.official_splits[:1], *self.task.default_splits])
        return [split_named(split) for split in wanted if split in self.manifest.splits]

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
        task, size = self.task, len(self.classes)
        numbers = np.array([-1 if f is None else f for f in fold_numbers(self.clips, split)])
        can_train = can_test = np.ones(len(self), bool)
        if split == "holdout" or self.manifest.header.sides_bind:
            can_test = np.array([clip.holdout == "test" for clip in self.clips])
            can_train = np.array([clip.holdout in ("train", None) for clip in self.clips])
        folds: list[Fold] = []
        tested = np.zeros(size, bool)
        for fold in [1] if split == "holdout" else range(numbers.max(initial=-1) + 1):
            train = np.flatnonzero((numbers != fold) & can_train)
            taught = task.classes_in(self.targets[train], size)
            test = np.flatnonzero((numbers == fold) & can_test)
            test = test[task.testable(self.targets[test], taught)]
            if len(test) and taught.sum() >= task.fewest_classes:
                folds.append((train, test))
                tested |= task.classes_in(self.targets[test], size)
        if tested.sum() < task.fewest_classes:
            unit = "groups" if split == "grouped" else "distinct recordings"
            raise DoesNotFit(
                f"The {split} split of {self} can't support a figure: fewer than two classes have "
                f"clips on both sides of it. Add {unit}."
            )
        return folds

    def tested_rows(self, split: str) -> Ints:
        return np.sort(np.concatenate([test for _, test in self.split(split)]))

    def untested(self, split: Split) -> str | None:
        """A sentence on the classes that the split never tests, if there are any."""
        tested = self.task.classes_in(self.targets[self.tested_rows(split)], len(self.classes))
        if tested.all():
            return None
        cause = "too few " + ("groups" if split == "grouped" else "recordings")
        if split in self.manifest.header.official:
            cause = "not on both of its sides"
        return f"{split} doesn't test {some(compress(self.classes, ~tested))}: {cause}."

    def leak(self, split: Split) -> str | None:
        """A sentence on what an official split has on both sides, if anything."""
        if split not in self.manifest.header.official:
            return None
        clips = [clip for clip in self.clips if getattr(clip, split) != "unused"]
        recordings = straddling(clips, split, lambda clip: clip.recording)
        shared = set(recordings)
        in_parts = any(c.cut_from or c.source.position for c in clips if c.recording in shared)
        kind = "parts" if in_parts else "copies"
        leaks = [f"{kind} of {count(len(recordings), 'recording')}"] * bool(recordings)
        if groups := straddling(clips, split, lambda clip: clip.group):
            leaks.append(count(len(groups), "group"))
        if not leaks:
            return None
        return f"The official {split} split leaks: it has {' and '.join(leaks)} on both sides."

    def caveats(self, split: Split) -> list[str]:
        """What a reader of any result on this split has to know."""
        return [sentence for sentence in (self.untested(split), self.leak(split)) if sentence]


def split_named(name: str) -> Split:
    for split in SPLITS:
        if split == name:
            return split
    raise UsageError(unknown_name("split", name, SPLITS))
