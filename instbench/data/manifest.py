"""The manifest file: a header line, then one JSON line per clip. See docs/formats.md."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from instbench.errors import InstbenchError
from instbench.files import sha256
from instbench.workspace import NAME_PATTERN

FORMAT = 1
MAX_FOLDS = 1000
MAX_CLASSES = 2000

Split = Literal["cv", "holdout", "grouped"]
SPLITS: tuple[Split, ...] = get_args(Split)
Side = Literal["train", "test"]

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Version = Annotated[str, Meta(pattern=r"\A[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}\Z")]
Checksum = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
FoldNumber = Annotated[int, Meta(ge=0, lt=MAX_FOLDS)]

# Absolute, a drive, a backslash, a NUL, or an empty, "." or ".." part.
_ESCAPING_PATH = re.compile(r"\A[A-Za-z]:|[\\\x00]|(?:\A|/)\.{0,2}(?:/|\Z)")

Document = TypeVar("Document")


class Origin(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a clip is downloaded from, and how much of that original it keeps."""

    url: str
    sha256: Checksum
    cut_seconds: float | None = None


class Parent(Struct, frozen=True, gc=False):
    sha256: Checksum
    gain_db: Annotated[float, Meta(ge=-60, le=60)]


class Clip(Struct, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    path: str
    label: Annotated[str, Meta(min_length=1)]
    label2: str = ""
    group: str = ""
    cv: FoldNumber | None = None
    holdout: Side | None = None
    grouped: FoldNumber | None = None
    sha256: Checksum
    copy_set: str = ""
    bytes: int = 0
    format: str = ""
    sample_rate: int = 0
    channels: int = 0
    frames: int = 0
    license: str = ""
    credit: str = ""
    origin: Origin | None = None
    parents: tuple[Parent, ...] = ()
    parent_only: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label, self.label2) if self.label2 else (self.label,)

    @property
    def recording(self) -> str:
        """A key that all copies of one recording share."""
        return self.copy_set or self.sha256


class Exclusion(Struct, frozen=True, order=True):
    path: str
    reason: str


class Derivation(Struct, frozen=True):
    """The dataset whose clips were mixed, and the version of the code that mixes them."""

    name: Name
    digest: Checksum
    renderer: int


class Header(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: Name
    version: Version = "1.0.0"
    digest: str = ""
    clips: int = 0
    seed: int = 0
    folds: FoldNumber = 10
    official: tuple[Split, ...] = ()
    aliases: dict[str, str] = {}
    excluded: tuple[Exclusion, ...] = ()
    derived_from: Derivation | None = None


@dataclass(frozen=True)
class Manifest:
    header: Header
    # In order of content, so that renaming a file changes no result.
    clips: tuple[Clip, ...]
    # Recordings that are heard only within mixtures.
    parents_only: tuple[Clip, ...] = ()

    @classmethod
    def of(cls, header: Header, rows: Iterable[Clip]) -> "Manifest":
        """Put the rows in order, and complete the header with their count and digest."""
        by_path = sorted(rows, key=lambda row: row.path)
        clips = sorted((row for row in by_path if not row.parent_only), key=_identity)
        digest = sha256(b"".join(_identity(clip) + b"\n" for clip in clips))
        header = replace(header, clips=len(clips), digest=digest)
        return cls(header, tuple(clips), tuple(row for row in by_path if row.parent_only))

    def __str__(self) -> str:
        return f"{self.header.name}@{self.header.version}"

    @cached_property
    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(name for clip in self.clips for name in clip.labels).items()))

    @cached_property
    def task(self) -> Literal["single", "pairs"]:
        return "pairs" if any(clip.label2 for clip in self.clips) else "single"

    @cached_property
    def splits(self) -> tuple[Split, ...]:
        return tuple(s for s in SPLITS if any(getattr(c, s) is not None for c in self.clips))

    @property
    def rows(self) -> list[Clip]:
        return sorted(self.clips + self.parents_only, key=lambda clip: clip.path)

    @property
    def recordings(self) -> list[Clip]:
        """The rows that are files, as opposed to mixtures rendered from files."""
        return [clip for clip in self.rows if not clip.parents]

    def encode(self) -> bytes:
        return msgspec.json.Encoder().encode_lines([self.header, *self.rows])


def _identity(clip: Clip) -> bytes:
    return msgspec.json.encode(
        (clip.sha256, clip.label, clip.label2, clip.group, clip.cv, clip.holdout, clip.grouped)
    )


class _Versioned(Struct):
    format: int


def decode_versioned(content: bytes, kind: type[Document], newest: int, where: object) -> Document:
    """Parse a JSON document that has a `format` number, unless that is newer than we know."""
    try:
        found = msgspec.json.decode(content, type=_Versioned).format
        if found > newest:
            raise InstbenchError(
                f"{where} has format {found}, and this instbench reads up to format {newest}. "
                "Upgrade instbench."
            )
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise _damaged(where, error) from None


def decode_header(line: bytes, where: object) -> Header:
    return decode_versioned(line, Header, FORMAT, where)


def decode_manifest(content: bytes, where: object) -> Manifest:
    """Parse and check a manifest. It may come from anyone."""
    first_line, _, lines = content.partition(b"\n")
    header = decode_header(first_line, where)
    try:
        rows = msgspec.json.Decoder(Clip).decode_lines(lines)
    except (ValueError, RecursionError) as error:
        raise _damaged(where, error) from None
    manifest = Manifest.of(header, rows)
    if manifest.header != header:
        raise _damaged(where, "its rows don't match its digest and count")
    if fault := find_fault(manifest):
        raise _damaged(where, fault)
    return manifest


def find_fault(manifest: Manifest) -> str | None:
    """What makes a manifest unusable, if anything does."""
    rows = manifest.clips + manifest.parents_only
    if not manifest.clips:
        return "it has no clips"
    if len(manifest.class_counts) > MAX_CLASSES:
        return f"it has {len(manifest.class_counts):,} classes, and the limit is {MAX_CLASSES:,}"
    if len({clip.path for clip in rows}) < len(rows):
        return "two clips have the same path"
    files = {clip.sha256 for clip in rows if not clip.parents}
    for clip in rows:
        if _ESCAPING_PATH.search(clip.path):
            return f"the path {clip.path!r} leaves the dataset's folder"
        if clip.parents and not files.issuperset(parent.sha256 for parent in clip.parents):
            return f"a parent of {clip.path} is not listed"
        if clip.parents and not (len(clip.parents) == 2 and manifest.header.derived_from):
            return f"{clip.path} is not a mixture of two clips of a named dataset"
    return None


def _damaged(where: object, cause: object) -> InstbenchError:
    return InstbenchError(
        f"{where} is damaged or was edited: {cause}. Restore it, or get a fresh copy."
    )
