"""What every kind of source gives: its id, its files and its audio."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from msgspec import Struct

from instbench.data.rows import Row

if TYPE_CHECKING:
    from instbench.audio import Audio
    from instbench.data.sources.file import File


class Disk(Protocol):
    """Gives a file only if it matches its checksum."""

    def read(self, file: "File") -> bytes: ...

    def path(self, file: "File") -> Path:
        """For a file that may be too long to hold in memory."""


class Source(Struct, frozen=True, gc=False):
    """Decoders are imported only where audio is read, as `list` needs neither them nor numpy."""

    @classmethod
    def from_row(cls, row: Row, parts: Mapping[str, "Source"]) -> Self:
        """`parts` has the sources that `row.parents` may name, by id. A fault is a ValueError."""
        raise NotImplementedError

    def row_keys(self) -> dict[str, Any]:
        """The keys of a manifest row that `from_row` reads."""
        raise NotImplementedError

    @property
    def id(self) -> str:
        """A SHA-256 of all that decides the sound. Digests and stored features rest on it."""
        raise NotImplementedError

    @property
    def files(self) -> tuple["File", ...]:
        return tuple(file for part in self.parts for file in part.files)

    @property
    def parts(self) -> tuple["Source", ...]:
        """The sources of other rows that it is made of, if any."""
        return ()

    @property
    def seconds(self) -> float:
        return max(part.seconds for part in self.parts or self.files)

    @property
    def recording(self) -> str:
        """Equal for sources that are parts of one recording, and so must share a fold."""
        return self.id

    @property
    def position(self) -> dict[str, float]:
        """What tells it from other clips with its path, as columns of a table."""
        return {}

    def audio(self, disk: Disk) -> "Audio":
        raise NotImplementedError

    @classmethod
    def read_together(cls, sources: Sequence[Self], disk: Disk) -> Iterator[tuple[Self, "Audio"]]:
        """The audio of some sources of one recording, in whatever order is quickest."""
        return ((source, source.audio(disk)) for source in sources)

    @classmethod
    def encode_together(cls, sources: Sequence[Self], disk: Disk) -> Iterator[tuple[Self, bytes]]:
        """The same, each as the content of an audio file."""
        from instbench.audio import encode_wav

        for source, audio in cls.read_together(sources, disk):
            yield source, encode_wav(audio.samples, audio.rate)
