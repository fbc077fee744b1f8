"""What every reader of a source is asked, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from instbench.data.rows import Exclusion, Side, Split
from instbench.data.sources import File


class Entry(Struct, frozen=True, kw_only=True, gc=False):
    """A clip as far as its source describes it."""

    path: str
    labels: tuple[str, ...] = ()
    # The classes known to be absent, the rest being unobserved; None if all others are absent.
    absent: tuple[str, ...] | None = None
    # In seconds. A segment with no end lasts to the end of its file.
    start: float | None = None
    end: float | None = None
    group: str = ""
    # Official folds.
    cv: int | None = None
    holdout: Side | None = None
    grouped: int | None = None
    # What the source calls its side, such as "validation", until the readers settle `holdout`.
    part: str = ""
    # Any text that the pieces of one longer recording share.
    cut_from: str = ""
    license: str = ""
    credit: str = ""
    attributes: dict[str, str] | None = None
    # Where the source states a file's checksum, facts and address, the file needn't be here.
    file: File | None = None


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    # None if every entry states its file.
    root: Path | None = None
    # Each entry's file below the root, as the file system spells it.
    files: dict[str, str] = field(default_factory=dict)
    problems: list[Exclusion] = field(default_factory=list)
    # The task that the source's form implies, if it implies one.
    task: str | None = None
    # What the source calls each of its own folds.
    fold_names: dict[Split, tuple[str, ...]] = field(default_factory=dict)
    # Where the labels, groups, splits, times and attributes came from, by those words.
    account: dict[str, str] = field(default_factory=dict)
    # The tables and label tracks that were read. No output may replace them.
    documents: list[Path] = field(default_factory=list)
