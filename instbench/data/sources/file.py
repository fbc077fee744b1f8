"""A whole file. Its id is its checksum."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import asdict

from instbench.data.rows import Download, Row
from instbench.data.sources.base import Disk, Source

if TYPE_CHECKING:
    from instbench.audio import Audio


class File(Source, frozen=True, gc=False):
    # Relative to the dataset's folder.
    path: str
    sha256: str
    bytes: int = 0
    format: str = ""
    sample_rate: int = 0
    channels: int = 0
    frames: int = 0
    origin: Download | None = None

    @classmethod
    def from_row(cls, row: Row, parts: Mapping[str, Source]) -> Self:
        facts = row.bytes, row.format, row.sample_rate, row.channels, row.frames
        return cls(row.path, row.sha256, *facts, row.origin)

    def row_keys(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def id(self) -> str:
        return self.sha256

    @property
    def files(self) -> tuple["File", ...]:
        return (self,)

    @property
    def recording(self) -> str:
        return self.sha256

    @property
    def seconds(self) -> float:
        return self.frames / (self.sample_rate or 1)

    def audio(self, disk: Disk) -> "Audio":
        from instbench.audio import decode

        return decode(disk.read(self))

    @classmethod
    def encode_together(cls, sources: Sequence[Self], disk: Disk) -> Iterator[tuple[Self, Any]]:
        return ((file, disk.read(file)) for file in sources)


SOURCE = File
