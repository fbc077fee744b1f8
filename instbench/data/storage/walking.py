"""Listing the files below a folder."""

import os
from collections import deque
from pathlib import Path


def visible_files(root: Path) -> list[str]:
    """Every file below `root` that isn't hidden, relative to it. Links are followed once."""
    files = []
    visited = set()
    # Links wait at the back, so that a folder is known by its real name if it has one here.
    waiting = deque([""])
    outside = {_identity(above) for above in root.resolve().parents}
    while waiting:
        folder = waiting.popleft()
        if (identity := _identity(root / folder)) in visited or identity in outside:
            continue
        visited.add(identity)
        with os.scandir(root / folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name == "__MACOSX":
                    continue
                if not os.path.isdir(entry):  # False, not an error, for a link loop.
                    files.append(folder + entry.name)
                elif entry.is_symlink():
                    waiting.append(f"{folder}{entry.name}/")
                else:
                    waiting.appendleft(f"{folder}{entry.name}/")
    return sorted(files)


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino
