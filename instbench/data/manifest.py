"""A version of a dataset: its clips in order of content, and their digest."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from instbench.data.clip import Clip
from instbench.data.documents import damaged, decode_versioned
from instbench.data.rows import FORMAT, MAX_CLASSES, SPLITS, Header, Row, Split
from instbench.data.sources import File, Source, source_of
from instbench.errors import UsageError, count, some
from instbench.files import sha256

if TYPE_CHECKING:
    from instbench.tasks import Task

# Absolute, a drive, a backslash, a NUL, or an empty, "." or ".." part.
_ESCAPING_PATH = re.compile(r"\A[A-Za-z]:|[\\\x00]|(?:\A|/)\.{0,2}(?:/|\Z)")
_by_path, _labels = attrgetter("path"), attrgetter("labels")
_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True, repr=False)
class Manifest:
    header: Header
    # In order of content, so that renaming a file changes no result.
    clips: tuple[Clip, ...]
    # Recordings that are heard only within other clips, such as mixtures.
    parents_only: tuple[Clip, ...] = ()

    @classmethod
    def of(
        cls, header: Header, clips: Iterable[Clip], parents_only: Iterable[Clip] = ()
    ) -> "Manifest":
        """Put the clips in order, and complete the header with their task, count and digest."""
        by_path = sorted(clips, key=_by_path)
        lines = list(map(_digest_line, by_path))
        order = sorted(range(len(lines)), key=lines.__getitem__)
        implied = _implied_task(by_path)
        task = header.task or implied
        # Results on the same rows compare only under the same task.
        ending = b"" if task == implied else task.encode() + b"\n"
        digest = sha256(b"\n".join([*map(lines.__getitem__, order), ending]))
        return cls(
            replace(header, format=FORMAT, task=task, clips=len(order), digest=digest),
            tuple(map(by_path.__getitem__, order)),
            tuple(sorted(parents_only, key=_by_path)),
        )

    def __repr__(self) -> str:
        return f"{self.header.name}@{self.header.version}"

    @property
    def task(self) -> "Task":
        from instbench.tasks import task_named

        return task_named(self.header.task)

    @cached_property
    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(chain.from_iterable(map(_labels, self.clips))).items()))

    @cached_property
    def splits(self) -> tuple[Split, ...]:
        return tuple(s for s in SPLITS if any(getattr(c, s) is not None for c in self.clips))

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return tuple(sorted({name for clip in self.clips for name in clip.attributes}))

    @property
    def rows(self) -> list[Clip]:
        return sorted(self.clips + self.parents_only, key=_by_path)

    @property
    def recordings(self) -> list[Clip]:
        """For each file, by path, the first row that has it as its own, and so credits it."""
        own = {clip.path: clip for clip in self.rows[::-1] if not clip.source.parts}
        return list(own.values())[::-1]

    @property
    def files(self) -> list[File]:
        """Every file that the clips are made from, by path."""
        return [clip.source.files[0] for clip in self.recordings]

    def encode(self) -> bytes:
        """In the lowest format that can hold it, so that as many colleagues as possible can."""
        rows = [clip.to_row() for clip in sorted(self.clips, key=_by_path)]
        rows += [clip.to_row(parent_only=True) for clip in self.parents_only]
        rows.sort(key=lambda row: (row.path, *row.source.values()) if row.source else (row.path,))
        header = self.header
        if (
            header.task == _implied_task(self.clips)
            and (header.sides_bind or not header.derived_from)
            and all(row.fits_format_1 for row in rows)
        ):
            header = replace(header, format=1)
        return msgspec.json.Encoder().encode_lines([header, *rows])


def _implied_task(clips: Sequence[Clip]) -> str:
    """What a manifest means that doesn't state its task."""
    return "pairs" if max(map(len, map(_labels, clips)), default=0) > 1 else "single"


def _digest_line(clip: Clip) -> bytes:
    labels = (*clip.labels, "", "")
    line = (clip.source.id, labels[0], labels[1], clip.group, clip.cv, clip.holdout, clip.grouped)
    if len(labels) > 4 or clip.absent is not None:
        return _encode((*line, clip.labels[2:], clip.absent))
    return _encode(line)


def decode_header(line: bytes, where: object) -> Header:
    return decode_versioned(line, Header, FORMAT, where)


def decode_manifest(content: bytes, where: object) -> Manifest:
    """Parse and check a manifest. It may come from anyone."""
    first_line, _, lines = content.partition(b"\n")
    header = decode_header(first_line, where)
    try:
        manifest = Manifest.of(header, *_clips(msgspec.json.Decoder(Row).decode_lines(lines)))
        if (manifest.header.digest, manifest.header.clips) != (header.digest, header.clips):
            raise ValueError("its rows don't match its digest and count")
        if fault := find_fault(manifest):
            raise ValueError(fault)
    except (ValueError, RecursionError, UsageError) as error:
        raise damaged(where, error) from None
    return manifest


def _clips(rows: list[Row]) -> tuple[list[Clip], list[Clip]]:
    """The clips, and the rows that are only parents."""
    has_parents = any(row.parents for row in rows)
    parts: dict[str, Source] = {}
    clips: list[Clip] = []
    parents_only: list[Clip] = []
    for row in sorted(rows, key=lambda row: bool(row.parents)) if has_parents else rows:
        try:
            source = source_of(row, parts)
        except ValueError as error:
            raise ValueError(f"{row.path}: {error}") from None
        if has_parents and not row.parents:
            parts.setdefault(source.id, source)
        (parents_only if row.parent_only else clips).append(Clip.from_row(row, source))
    return clips, parents_only


def find_fault(manifest: Manifest) -> str | None:
    """What makes a manifest unusable, if anything does."""
    rows = manifest.clips + manifest.parents_only
    if not manifest.clips:
        return "it has no clips"
    if len(manifest.class_counts) > MAX_CLASSES:
        return f"it has {len(manifest.class_counts):,} classes, and the limit is {MAX_CLASSES:,}"
    paths = {clip.path for clip in rows}
    if len(paths) < len(rows) and (fault := _shared_path_fault(rows)):
        return fault
    if "" in paths:
        return "a clip has no path"
    if escaping := _escaping(paths):
        return f"the path {escaping!r} leaves the dataset's folder"
    return _label_fault(manifest)


def _escaping(paths: Collection[str]) -> str | None:
    # One look at them all clears most datasets, many times faster than a search of each.
    joined = f"/{'/'.join(paths)}/"
    if not any(sign in joined for sign in (":", "\\", "\0", "//", "/.")):
        return None
    return next(filter(_ESCAPING_PATH.search, paths), None)


def _label_fault(manifest: Manifest) -> str | None:
    # The plainest dataset needs no task to check it, and so `diff` needs no numpy.
    counts = set(map(len, map(_labels, manifest.clips)))
    if counts == {1} and manifest.header.task == _implied_task(manifest.clips[:1]):
        return None
    task = manifest.task
    for clip in manifest.clips:
        if len(labels := clip.labels) not in task.label_counts:
            return (
                f"{clip.name} has {count(len(labels), 'label')} ({some(labels)}), and the task "
                f"{task.name} is {task.description}"
            )
    return None


def _shared_path_fault(rows: Sequence[Clip]) -> str | None:
    if len({clip.name for clip in rows}) < len(rows):
        return "two clips have the same path"
    if len({(clip.path, clip.source.files) for clip in rows}) > len({clip.path for clip in rows}):
        return "one path names two different files"
    return None
