"""Checking the audio on this machine against a manifest."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from instbench.data import manifest_store
from instbench.data.manifest import Manifest
from instbench.data.sources import File
from instbench.data.storage.locations import Locator, remember
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError
from instbench.files import file_sha256
from instbench.parallel import Answer, Item, batches, parallel_map
from instbench.progress import progress_bar
from instbench.workspace import Workspace


@dataclass(frozen=True)
class Verification:
    missing: list[str]
    corrupt: list[str]

    @property
    def ok(self) -> bool:
        return not (self.missing or self.corrupt)


def how_to_get_audio(manifest: Manifest) -> str:
    if all(file.origin for file in manifest.files):
        return f"Get it with: instbench fetch -d {manifest}"
    return f"If you have it, say where: instbench verify -d {manifest} --audio FOLDER"


def verify(workspace: Workspace, manifest: Manifest, folder: Path | None = None) -> Verification:
    """Read every file: in `folder`, or wherever the dataset's audio is known to be."""
    if folder:
        return _verify_folder(workspace, manifest, folder)
    locator = Locator.of(workspace, manifest.header)

    def matches(clip: File) -> bool | None:
        """None if no file is there."""
        verdict = None
        for file in locator.candidates(clip):
            if checksum := _checksum(file):
                if checksum == clip.sha256:
                    return True
                verdict = False
        return verdict

    clips = manifest.files
    return _summary(clips, _check_each(matches, clips))


def _verify_folder(workspace: Workspace, manifest: Manifest, folder: Path) -> Verification:
    """Find the clips in a folder by checksum, whatever they are called, and remember where."""
    if not folder.is_dir():
        raise InstbenchError(f"{folder} is not a folder. Give the one that holds the audio.")
    clips = manifest.files
    sizes, wanted = {clip.bytes for clip in clips}, {clip.sha256 for clip in clips}

    def checksum(name: str) -> str | None:
        file = f"{folder}/{name}"
        return _checksum(file) if os.path.isfile(file) and os.path.getsize(file) in sizes else None

    names = visible_files(folder)
    checksums = _check_each(checksum, names)
    found = {key: name for name, key in zip(names, checksums, strict=True) if key and key in wanted}
    if found:
        with manifest_store.exclusive(workspace):
            remember(workspace, manifest.header.name, folder, found)
    # A file under a clip's name is corrupt, unless it is another clip.
    strangers = {name for name, key in zip(names, checksums, strict=True) if key not in wanted}
    return _summary(
        clips, [c.sha256 in found or (False if c.path in strangers else None) for c in clips]
    )


def _summary(clips: Sequence[File], verdicts: Sequence[bool | None]) -> Verification:
    pairs = list(zip(clips, verdicts, strict=True))
    return Verification(
        missing=[clip.path for clip, verdict in pairs if verdict is None],
        corrupt=[clip.path for clip, verdict in pairs if verdict is False],
    )


def _checksum(file: str) -> str | None:
    try:
        return file_sha256(file)
    except OSError:
        return None


def _check_each(check: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    answers: list[Answer] = []
    with progress_bar("Checking", len(items), "files") as bar:
        for batch in parallel_map(
            lambda some: list(map(check, some)), batches(items), "local threads"
        ):
            answers += batch
            bar.update(len(batch))
    return answers
