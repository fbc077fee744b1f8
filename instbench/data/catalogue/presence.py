"""Whether a dataset's audio is on this machine, judged quickly from a few of its rows."""

from pathlib import Path

import msgspec

from instbench.data.manifest_store import read_header
from instbench.data.rows import Row
from instbench.data.sources import File
from instbench.data.storage.locations import Locator
from instbench.errors import InstbenchError
from instbench.workspace import Workspace

_ROWS_TRIED = 50


def audio_is_here(workspace: Workspace, manifest_file: Path) -> bool:
    try:
        locator = Locator.of(workspace, read_header(manifest_file))
        rows = [msgspec.json.decode(line, type=Row) for line in _some_rows(manifest_file)]
    except (InstbenchError, ValueError):
        return False
    # A segment's own checksum is not its file's, which is then found by its path.
    return all(locator.existing(File(row.path, row.sha256)) for row in rows)


def _some_rows(path: Path) -> list[bytes]:
    size, lines = path.stat().st_size, []
    with path.open("rb") as file:
        for step in range(_ROWS_TRIED):
            file.seek(size * step // _ROWS_TRIED)
            file.readline()
            lines.append(file.readline())
    return list(filter(None, lines))
