"""Listing the files below a folder."""

import errno
import os
from collections import deque
from pathlib import Path


def visible_files(root: Path) -> list[str]:
    """Every file below `root` that isn't hidden, relative to it. Links are followed once."""
    files = []
    visited = set()
    # Links wait at the back, so that a folder is known by its real name if it has one here.
    waiting = deque([""])
    # Known by path, not by inode: some network drives give every folder the same one.
    outside = set(root.resolve().parents)
    while waiting:
        folder = waiting.popleft()
        if (identity := (root / folder).resolve()) in visited or identity in outside:
            continue
        visited.add(identity)
        with os.scandir(root / folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name == "__MACOSX":
                    continue
                # For a link in a loop, only `isdir` says False rather than raise.
                if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                    files.append(folder + entry.name)
                elif entry.is_symlink():
                    waiting.append(f"{folder}{entry.name}/")
                else:
                    waiting.appendleft(f"{folder}{entry.name}/")
    return sorted(files)


def is_dangling(path: str) -> bool:
    """Whether it is a link to something that is gone. A link in a loop never led anywhere."""
    try:
        os.stat(path)
    except OSError as error:
        return error.errno != errno.ELOOP
    return False
