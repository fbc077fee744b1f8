"""Checking the audio on this machine against a manifest."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from instbench.cache import CacheFile
from instbench.data import manifest_store
from instbench.data.manifest import Manifest
from instbench.data.sources import File
from instbench.data.storage.locations import Locator, remember
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError
from instbench.files import file_sha256, file_stamp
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
    from instbench.data.catalogue.entry import entry_with_archives

    if all(file.origin for file in manifest.files) or entry_with_archives(Workspace(), manifest):
        return f"Get it with: instbench fetch -d {manifest}"
    return f"If you have it, say where: instbench verify -d {manifest} --audio FOLDER"


def verify(workspace: Workspace, manifest: Manifest, folder: Path | None = None) -> Verification:
    """Read every file: in `folder`, or wherever the dataset's audio is known to be."""
    if folder:
        return search_folder(workspace, manifest, folder, read_again=True)
    locator, files = Locator.of(workspace, manifest.header), manifest.files

    def matches(file: File) -> bool:
        return file.sha256 in map(_checksum, filter(os.path.isfile, locator.candidates(file)))

    # Only faults go on record, where they replace what an earlier check found.
    faulty = [file for file, ok in zip(files, _check_each(matches, files), strict=True) if not ok]
    return _locate(workspace, locator, faulty, read_again=True)[1]


def locate(workspace: Workspace, manifest: Manifest) -> tuple[dict[str, str], Verification]:
    """The file that matches each clip, by path. One untouched since its last check is not read."""
    return _locate(workspace, Locator.of(workspace, manifest.header), manifest.files)


def _locate(
    workspace: Workspace, locator: Locator, clips: Sequence[File], read_again: bool = False
) -> tuple[dict[str, str], Verification]:
    places = [locator.existing(clip) for clip in clips]
    found: dict[str, str] = {}
    for turn in range(max(map(len, places), default=0)):
        waiting = [
            (clip, files[turn])
            for clip, files in zip(clips, places, strict=True)
            if clip.path not in found and turn < len(files)
        ]
        checksums = _checksums(workspace, [file for _, file in waiting], read_again)
        found |= {clip.path: file for clip, file in waiting if checksums[file] == clip.sha256}
    verdicts = [c.path in found if files else None for c, files in zip(clips, places, strict=True)]
    return found, _summary(clips, verdicts)


def _checksums(
    workspace: Workspace, files: Sequence[str], read_again: bool
) -> dict[str, str | None]:
    stamps = {file: file_stamp(file) for file in files}
    known: dict[str, bytes] = {}
    # The record only saves time, so a cache that can't be used stops no check.
    with suppress(InstbenchError):
        known = dict(_record(workspace).get(list(stamps.values())))
    stored = {file: known[stamp].decode() for file, stamp in stamps.items() if stamp in known}
    unread = [file for file in stamps if read_again or file not in stored]
    fresh = dict(zip(unread, _check_each(_checksum, unread), strict=True))
    note_checksums(workspace, {stamps[f]: c for f, c in fresh.items() if c and c != stored.get(f)})
    return {**stored, **fresh}


def note_checksums(workspace: Workspace, by_stamp: Mapping[str, str]) -> None:
    """So that `locate` needn't read these files while they are untouched."""
    if by_stamp:
        with suppress(InstbenchError, OSError):
            _record(workspace).put((stamp, key.encode()) for stamp, key in by_stamp.items())


def _record(workspace: Workspace) -> CacheFile:
    return CacheFile(workspace.cache / "checksums.sqlite")


def search_folder(
    workspace: Workspace, manifest: Manifest, folder: Path, read_again: bool = False
) -> Verification:
    """Find the clips in a folder by checksum, whatever they are called, and remember where."""
    if not folder.is_dir():
        raise InstbenchError(f"{folder} is not a folder. Give the one that holds the audio.")
    clips = manifest.files
    sizes, wanted = {clip.bytes for clip in clips}, {clip.sha256 for clip in clips}

    names = visible_files(folder)
    files = [f"{root}/{name}" for root in [folder.resolve()] for name in names]
    possible = [file for file in files if os.path.isfile(file) and os.path.getsize(file) in sizes]
    checksums = list(map(_checksums(workspace, possible, read_again).get, files))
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
