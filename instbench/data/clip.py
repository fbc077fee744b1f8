"""A clip: a sound, what is known about it, and its fold in each split."""

from collections.abc import Mapping
from typing import Any, Self

from msgspec import Struct

from instbench.data.rows import Row, Side
from instbench.data.sources import Source

# One object for all the clips that have none.
NO_ATTRIBUTES: Mapping[str, str] = {}


class Clip(Struct, frozen=True, gc=False):
    # Its file's, if it has one file. Segments of a file share it; `name` tells them apart.
    path: str
    source: Source
    labels: tuple[str, ...]
    # The classes known to be absent, the rest being unobserved; None if all others are absent.
    absent: tuple[str, ...] | None = None
    group: str = ""
    cv: int | None = None
    holdout: Side | None = None
    grouped: int | None = None
    # Shared by clips whose files are copies of one another.
    copy_set: str = ""
    # Shared by clips whose files are pieces of one longer recording, and by their copies.
    cut_from: str = ""
    license: str = ""
    credit: str = ""
    attributes: Mapping[str, str] = NO_ATTRIBUTES

    def __hash__(self) -> int:
        return hash((self.path, self.source))

    @property
    def id(self) -> str:
        return self.source.id

    # What manifests and exports call the id.
    sha256 = id

    @property
    def name(self) -> str:
        """Unique within a dataset: `take.wav`, or `take.wav#1.5-2.0` for a segment."""
        position = self.source.position
        return f"{self.path}#{'-'.join(map(str, position.values()))}" if position else self.path

    @property
    def label(self) -> str:
        """Its first label."""
        return self.labels[0] if self.labels else ""

    @property
    def recording(self) -> str:
        """Clips with the same key share a fold in every split made here."""
        return self.cut_from or self.copy_set or self.source.recording

    @classmethod
    def from_row(cls, row: Row, source: Source) -> Self:
        labels = (row.label, row.label2, *row.more_labels) if row.label2 else (row.label,)
        return cls(
            row.path,
            source,
            labels if row.label else (),
            row.absent,
            row.group,
            row.cv,
            row.holdout,
            row.grouped,
            row.copy_set,
            row.cut_from,
            row.license,
            row.credit,
            row.attributes or NO_ATTRIBUTES,
        )

    def to_row(self, parent_only: bool = False) -> Row:
        keys: dict[str, Any] = self.source.row_keys() | {"path": self.path}
        return Row(
            **keys,
            label=self.label,
            label2="".join(self.labels[1:2]),
            more_labels=self.labels[2:],
            absent=self.absent,
            group=self.group,
            cv=self.cv,
            holdout=self.holdout,
            grouped=self.grouped,
            copy_set=self.copy_set,
            cut_from=self.cut_from,
            license=self.license,
            credit=self.credit,
            parent_only=parent_only,
            attributes=dict(self.attributes) if self.attributes else None,
        )
