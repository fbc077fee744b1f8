"""Where a dataset's audio is on this machine. None of this goes into a manifest."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from instbench.data.rows import Header
from instbench.data.sources import File
from instbench.files import atomic, file_sha256, file_stamp, sha256, write_file
from instbench.progress import log
from instbench.workspace import Workspace


def download_folder(workspace: Workspace, lineage: Sequence[str]) -> Path:
    """Where `fetch` puts a dataset. A derived dataset shares its source's folder."""
    return workspace.cache / "audio" / lineage[-1]


def embedded_folder(workspace: Workspace) -> Path:
    """Where clips that came inside a bundle or a Hugging Face dataset are kept, by checksum."""
    return workspace.cache / "clips"


def embedded_name(checksum: str) -> str:
    return f"{checksum[:2]}/{checksum}"


def keep_embedded(workspace: Workspace, content: bytes) -> str:
    """Save a clip under its checksum, and return its name in the embedded folder."""
    return keep_blocks(workspace, sha256(content), [content])


def keep_blocks(workspace: Workspace, checksum: str, blocks: Iterable[bytes]) -> str:
    """The same, for a file that may be too long to hold in memory."""
    name = embedded_name(checksum)
    if not (path := embedded_folder(workspace) / name).exists() or file_sha256(path) != checksum:
        with atomic(path, brief=True) as temporary, temporary.open("wb") as file:
            file.writelines(blocks)
    return name


@dataclass(frozen=True)
class Locator:
    """The places to look for a clip."""

    # Folders, newest first, each with the file that was last seen to have each checksum.
    remembered: Mapping[str, Mapping[str, str]]
    downloads: str
    embedded: str

    @classmethod
    def of(cls, workspace: Workspace, header: Header) -> "Locator":
        notes = (f"{workspace.private}/audio/{name}.json" for name in header.lineage)
        return cls(*_places(workspace, header.lineage, tuple(map(file_stamp, notes))))

    def candidates(self, clip: File) -> Iterator[str]:
        """Files that may hold the clip, the likeliest first. They may not exist."""
        for root, files in self.remembered.items():
            if (seen := files.get(clip.sha256, clip.path)) != clip.path:
                yield f"{root}/{seen}"
            yield f"{root}/{clip.path}"
        has_downloads, has_embedded = self._in_use
        if has_downloads:
            yield f"{self.downloads}/{clip.path}"
        if has_embedded:
            yield f"{self.embedded}/{embedded_name(clip.sha256)}"

    @cached_property
    def _in_use(self) -> tuple[bool, bool]:
        """Asked once, as looking for a small file takes as long as reading it."""
        return os.path.isdir(self.downloads), os.path.isdir(self.embedded)

    def existing(self, clip: File) -> list[str]:
        return [file for file in self.candidates(clip) if os.path.isfile(file)]


@lru_cache(maxsize=4)
def _places(
    workspace: Workspace, lineage: tuple[str, ...], stamps: tuple[str, ...]
) -> tuple[dict[str, dict[str, str]], str, str]:
    """Once for each state of the notes, as clips may be asked for one at a time."""
    remembered: dict[str, dict[str, str]] = {}
    for name in lineage:
        for root, files in _read(workspace, name).items():
            seen = remembered.get(folder := str(workspace.root / root))
            remembered[folder] = seen | files if seen else files
    return remembered, str(download_folder(workspace, lineage)), str(embedded_folder(workspace))


def portable(workspace: Workspace, path: Path) -> str:
    """A path to note down. What is inside the workspace moves with it."""
    path, home = path.resolve(), workspace.root.resolve()
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def remember(workspace: Workspace, name: str, root: Path, files: Mapping[str, str]) -> None:
    """Note that below `root`, `files` maps checksums to the files that have them."""
    key = portable(workspace, root)
    known = _read(workspace, name)
    updated = {key: known.get(key, {}) | dict(files)}
    updated |= {other: listed for other, listed in known.items() if other != key}
    if list(updated.items()) != list(known.items()):
        write_file(workspace.make_private() / "audio" / f"{name}.json", json.dumps(updated))


def known_roots(workspace: Workspace) -> list[Path]:
    """Every folder that is known to hold a dataset's audio."""
    names = sorted(path.stem for path in workspace.private.glob("audio/*.json"))
    remembered = [workspace.root / root for name in names for root in _read(workspace, name)]
    return remembered + sorted(workspace.cache.glob("audio/*"))


def _read(workspace: Workspace, name: str) -> dict[str, dict[str, str]]:
    path = workspace.private / "audio" / f"{name}.json"
    if not path.exists():
        return {}
    status = path.stat()
    return _parse(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _parse(path: Path, stamp: tuple[int, ...]) -> dict[str, dict[str, str]]:
    """Once for each state of the file, so that a damaged one is reported once."""
    try:
        content = path.read_bytes()
        if rb"\u0000" in content:
            raise ValueError("no path holds a NUL")
        # Unlike msgspec, `json` reads the names of files that are not in UTF-8.
        return msgspec.convert(json.loads(content), dict[str, dict[str, str]])
    except (OSError, ValueError, RecursionError):
        log.warning(
            "Ignoring %s, which is damaged. It only notes where the audio is: build the dataset "
            "again, or run `instbench verify -d %s --audio FOLDER`.",
            path,
            path.stem,
        )
        return {}
