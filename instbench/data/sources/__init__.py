"""Where a clip's sound comes from. Each module is one kind, by its name, and defines `SOURCE`."""

from collections.abc import Mapping

from instbench.data.rows import Row
from instbench.data.sources.base import Disk, Source
from instbench.data.sources.file import File
from instbench.discovery import member

__all__ = ["Disk", "File", "Source", "source_of"]


def source_of(row: Row, parts: Mapping[str, Source]) -> Source:
    return member(__name__, row.kind, "kind of source").SOURCE.from_row(row, parts)
