"""The lines of a manifest file, as they are written. See docs/formats.md."""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from instbench.workspace import NAME_PATTERN

FORMAT = 2
MAX_FOLDS = 1000
MAX_CLASSES = 2000

Split = Literal["cv", "holdout", "grouped"]
SPLITS: tuple[Split, ...] = get_args(Split)
# An unused clip is on neither side, as a validation set that shares the test's instruments.
Side = Literal["train", "test", "unused"]

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Version = Annotated[str, Meta(pattern=r"\A[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}\Z")]
Checksum = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
FoldNumber = Annotated[int, Meta(ge=0, lt=MAX_FOLDS)]


class Download(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a file is downloaded from, and how much of that original it keeps."""

    url: str
    sha256: Checksum
    cut_seconds: float | None = None
    start_seconds: float = 0


class Parent(Struct, frozen=True, gc=False):
    sha256: Checksum
    gain_db: Annotated[float, Meta(ge=-60, le=60)]


class Row(Struct, frozen=True, omit_defaults=True, kw_only=True, gc=False):
    path: str
    label: str = ""
    label2: str = ""
    more_labels: tuple[str, ...] = ()
    absent: tuple[str, ...] | None = None
    group: str = ""
    cv: FoldNumber | None = None
    holdout: Side | None = None
    grouped: FoldNumber | None = None
    sha256: Checksum
    copy_set: str = ""
    cut_from: str = ""
    bytes: int = 0
    format: str = ""
    sample_rate: int = 0
    channels: int = 0
    frames: int = 0
    license: str = ""
    credit: str = ""
    origin: Download | None = None
    parents: tuple[Parent, ...] = ()
    parent_only: bool = False
    # The `kind` of source, and whatever that kind needs.
    source: dict[str, Any] | None = None
    attributes: dict[str, str] | None = None

    @property
    def kind(self) -> str:
        """Format 1's two kinds of source go without saying."""
        if self.source:
            return str(self.source.get("kind"))
        return "mixture" if self.parents else "file"

    @property
    def fits_format_1(self) -> bool:
        cut_later = self.origin and self.origin.start_seconds
        return not (self.source or cut_later or self.holdout == "unused")


class Exclusion(Struct, frozen=True, order=True):
    path: str
    reason: str


class Derivation(Struct, frozen=True, omit_defaults=True):
    """The dataset that this one was made from."""

    name: Name
    digest: Checksum
    # The version of the code that mixes, in a dataset of mixtures.
    renderer: int | None = None
    # What that dataset was made from in turn, nearest first.
    ancestors: tuple[Name, ...] = ()


class Header(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: Name
    version: Version = "1.0.0"
    digest: str = ""
    clips: int = 0
    # Empty only in files that predate it, whose rows imply it.
    task: str = ""
    seed: int = 0
    folds: FoldNumber = 10
    official: tuple[Split, ...] = ()
    # What the source calls each of its own folds.
    fold_names: dict[Split, tuple[str, ...]] = {}
    aliases: dict[str, str] = {}
    excluded: tuple[Exclusion, ...] = ()
    derived_from: Derivation | None = None
    # The options that made it, for the next version to inherit. No local path.
    options: dict[str, Any] = {}
    # The version of the search that compared its clips for copies; 0 if unknown.
    copy_search: int = 0
    # The version whose splits were last made afresh. No clip takes a fold from before it.
    splits_since: Version = "1.0.0"

    @property
    def lineage(self) -> tuple[str, ...]:
        """This dataset's name, then those that it was made from, whose audio it shares."""
        parent = self.derived_from
        return (self.name, parent.name, *parent.ancestors) if parent else (self.name,)

    @property
    def sides_bind(self) -> bool:
        """Whether every split trains on the hold-out's training side and tests on the other.

        Mixtures are made within those sides, so any other division would share their parents.
        """
        return bool(self.derived_from and self.derived_from.renderer)
