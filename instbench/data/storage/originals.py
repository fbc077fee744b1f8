"""Recognising the files that no output may replace, under any name."""

import mmap
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from instbench.data.manifest_store import manifest_files
from instbench.data.storage.label_tables import describe_table
from instbench.data.storage.locations import embedded_folder, known_roots, portable
from instbench.files import AUDIO_SUFFIXES, file_sha256, sha256, write_file
from instbench.workspace import BUILT_IN, Workspace

# The folders of a workspace, and of the built-in data, that only their own commands write in.
_KEPT = {
    "manifests": "is among the datasets' stored versions and feature tables",
    "recipes": "is among the recipes and plugins",
    "catalogue": "is among the catalogue's entries",
    "leaderboard/results": "is among the stored results",
    "leaderboard/imported": "is among the stored results",
    "leaderboard/reference": "is among the stored results",
    ".instbench": "is among instbench's own notes",
}
# How a manifest, a result and a table's description start, in whichever workspace they are.
_STORED = re.compile(rb'\{"format":[0-9]+,"(recipe":|name":"[^"]+","(version|params)":)')
_SOURCE = "is, or is in, a source that a dataset was built from"
_AUDIO = "is a dataset's audio"


def protect(workspace: Workspace, documents: Sequence[Path]) -> None:
    """Note that a dataset was built from these files, so that no output replaces one."""
    if names := sorted({os.fsencode(portable(workspace, path)) for path in documents}):
        # A note for each set, so that builds at the same time lose none.
        content = b"\0".join(names)
        if not (note := workspace.make_private() / "sources" / sha256(content)[:16]).exists():
            write_file(note, content)


@dataclass(frozen=True)
class Originals:
    workspace: Workspace

    def describe(self, path: Path) -> str | None:
        """What makes a path precious, as the rest of a sentence about it, if anything does."""
        real = Path(os.path.realpath(path))
        # As it was spelt too, for a link that lies in such a folder and leads out of it.
        above = _identities({*real.parents, *Path(os.path.abspath(path)).parents})
        for folder, what in self._folders.items():
            if _identity(folder) in above or real.is_relative_to(os.path.realpath(folder)):
                return what
        if real.suffix.lower() in AUDIO_SUFFIXES and (folders := above & self._audio_folders):
            if os.path.lexists(real):
                return _AUDIO
            # A table in the workspace makes all of that its audio's folder.
            root = self.workspace.root.resolve()
            if folders - _identities([root, *root.parents]):
                return "would lie among a dataset's audio"
        if not os.path.isfile(real):
            return None
        identity = _identity(real)
        if (above | {identity}) & self._sources:
            return _SOURCE
        if identity in self._kept_files:
            return self._kept_files[identity]
        with real.open("rb") as file:
            head = file.read(2**16)
        if _STORED.match(head):
            return "is a stored version, feature table or result"
        if head.startswith(b"SQLite format") and _identity(self.workspace.cache) in above:
            return "holds the cache's stored features"
        if self._is_clip(real):
            return _AUDIO
        return describe_table(head, self._manifests)

    @cached_property
    def _folders(self) -> dict[Path, str]:
        workspace = self.workspace
        return {
            **self._kept_folders,
            Path(__file__).parents[2]: "is part of instbench",
            workspace.cache / "audio": _AUDIO,
            workspace.cache / "archives": _AUDIO,
            embedded_folder(workspace): _AUDIO,
        }

    @property
    def _kept_folders(self) -> dict[Path, str]:
        roots = (BUILT_IN, self.workspace.root)
        return {root / name: what for root in roots for name, what in _KEPT.items()}

    @cached_property
    def _kept_files(self) -> dict[object, str]:
        """For those that have a second name elsewhere."""
        return {
            _identity(os.path.join(within, name)): what
            for folder, what in self._kept_folders.items()
            for within, _, names in os.walk(folder)
            for name in names
        }

    @cached_property
    def _audio_folders(self) -> set[object]:
        return _identities(known_roots(self.workspace))

    @cached_property
    def _sources(self) -> set[object]:
        notes = self.workspace.private.glob("sources/[!.]*")
        names = {name for note in notes for name in note.read_bytes().split(b"\0") if name}
        return _identities(os.path.join(self.workspace.root, os.fsdecode(name)) for name in names)

    @cached_property
    def _manifests(self) -> list[list[Path]]:
        """Each dataset's versions, oldest first."""
        return [list(versions.values()) for versions in manifest_files(self.workspace).values()]

    def _is_clip(self, file: Path) -> bool:
        """By content, as clips are known. Searching the manifests is quicker than parsing them."""
        versions = [path for dataset in self._manifests for path in dataset]
        same_size = list(_holding(versions, f'"bytes":{file.stat().st_size},'))
        return bool(same_size) and any(_holding(same_size, file_sha256(file)))


def _holding(files: Iterable[Path], text: str) -> Iterator[Path]:
    for path in files:
        # An empty file can't be mapped.
        with (
            suppress(OSError, ValueError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if content.find(text.encode()) >= 0:
                yield path


def _identity(path: Path | str) -> object:
    """Equal for all the names of one file or folder; None if there is none."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    # Some drives number no file.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path).casefold()


def _identities(paths: Iterable[Path | str]) -> set[object]:
    return set(map(_identity, paths)) - {None}
