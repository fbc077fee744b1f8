"""Finding the files that a table's rows name."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.readers.paths import clip_path
from instbench.data.labels import label_key
from instbench.data.rows import Exclusion
from instbench.errors import InstbenchError


def find_files(
    source: object, clips: list[Entry], lines: Sequence[int], roots: Sequence[Path]
) -> Listing:
    """Look for the clips below whichever of `roots` holds the most of them."""
    finder = _FileFinder()
    sample = [clip.path for clip in clips[:: len(clips) // 200 + 1] if clip.path]
    base = max(roots, key=lambda root: sum(bool(finder.find(str(root), path)) for path in sample))
    base_name = os.path.abspath(base)  # Links keep their names.
    files = [clip.path and finder.find(base_name, clip.path) for clip in clips]
    if not any(files):
        raise InstbenchError(
            f"None of the files in {source}, such as {clips[0].path!r}, is in "
            f"{base_name}. Give the folder that the paths start from with --audio."
        )
    folders = {os.path.dirname(file) for file in files if file}
    root = os.path.commonpath(folders)
    if Path(root).is_relative_to(base_name):
        root = base_name
    listing = Listing(root=Path(root))
    for clip, file, line in zip(clips, files, lines, strict=True):
        if file:
            relative = file[len(root) :].replace(os.sep, "/").lstrip("/")
            listing.files[clip_path(relative)] = relative
            listing.entries.append(replace(clip, path=clip_path(relative)))
        elif clip.path:
            # An excluded path goes into the manifest, which must not hold a local folder.
            absolute = re.match(r"/|\w:/", clip.path)
            name = os.path.basename(clip.path) if absolute else clip.path
            listing.problems.append(Exclusion(name, "file not found"))
        else:
            listing.problems.append(Exclusion(f"line {line}", "the row has no path"))
    return listing


class _FileFinder:
    """Finds a file whose name was typed in another letter case or Unicode form."""

    def __init__(self) -> None:
        self._names = cache(self._list)

    def find(self, root: str, path: str) -> str | None:
        # File names are UTF-8 on disk, whatever the locale says.
        return self._existing(os.path.normpath(os.path.join(root, os.fsdecode(path.encode()))))

    def _existing(self, path: str) -> str | None:
        if os.path.lexists(path):
            return path
        above, name = os.path.split(path)
        folder = self._existing(above) if name and above else None
        spellings = self._names(folder).get(label_key(name), []) if folder else []
        return spellings[0] if len(spellings) == 1 else None

    @staticmethod
    def _list(folder: str) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in Path(folder).glob("*"):
            names.setdefault(label_key(path.name), []).append(str(path))
        return names
