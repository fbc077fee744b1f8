"""A stretch of a file. Nothing is cut on disk."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from instbench.audio import Audio, read_spans
from instbench.data.rows import Row
from instbench.data.sources.base import Disk, Source
from instbench.data.sources.file import File
from instbench.files import sha256

# Times are kept to the microsecond, which is finer than any sample.
_DIGITS = 6


class Span(Source, frozen=True, gc=False):
    file: File
    start: float
    end: float

    @classmethod
    def of(cls, file: File, start: float, end: float) -> Self:
        return cls(file, round(float(start), _DIGITS) + 0.0, round(float(end), _DIGITS))

    @classmethod
    def from_row(cls, row: Row, parts: Mapping[str, Source]) -> Self:
        start, end = ((row.source or {}).get(key) for key in ("start", "end"))
        if not (isinstance(start, int | float) and isinstance(end, int | float)):
            raise ValueError("it has no start and end")
        if not 0 <= start < end < 1e9:
            raise ValueError(f"it can't run from {start} to {end} seconds")
        return cls.of(File.from_row(row, parts), start, end)

    def row_keys(self) -> dict[str, Any]:
        return self.file.row_keys() | {"source": {"kind": "span", **self.position}}

    @property
    def id(self) -> str:
        return sha256(f"span {self.file.sha256} {self.start:.{_DIGITS}f} {self.end:.{_DIGITS}f}")

    @property
    def files(self) -> tuple[File, ...]:
        return (self.file,)

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def recording(self) -> str:
        return self.file.sha256

    @property
    def position(self) -> dict[str, float]:
        return {"start": self.start, "end": self.end}

    def audio(self, disk: Disk) -> Audio:
        [(_, audio)] = self.read_together([self], disk)
        return audio

    @classmethod
    def read_together(cls, sources: Sequence[Self], disk: Disk) -> Iterator[tuple[Self, Audio]]:
        spans = sorted(sources, key=lambda span: (span.start, span.end))
        times = [(span.start, span.end) for span in spans]
        return zip(spans, read_spans(disk.path(spans[0].file), times), strict=True)


SOURCE = Span
