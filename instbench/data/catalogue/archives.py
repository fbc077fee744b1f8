"""Getting an entry's archives, from their publisher or a mirror, and unpacking them."""

import json
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import pooch
from filelock import FileLock

from instbench.data.catalogue.entry import Archive, CatalogueEntry, size_text
from instbench.data.storage.downloads import Downloader, DownloadError, TooLarge, WrongChecksum
from instbench.data.storage.unpacking import is_archive, unpack
from instbench.data.storage.urls import is_url, without_secrets
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError
from instbench.files import file_stamp, sha256, write_file
from instbench.progress import log
from instbench.workspace import Workspace

_USE_ANYWAY = (
    "To use other files all the same, unpack them into one folder and run: "
    "instbench build-manifest FOLDER"
)


def unpacked_folder(workspace: Workspace, entry: CatalogueEntry) -> Path:
    """By checksums too, so that a revised entry's files never mix with the old."""
    checksums = " ".join(sorted(archive.checksum for archive in entry.archives))
    return workspace.cache / "audio" / f"{entry.name}@{sha256(checksums)[:8]}"


def was_unpacked(workspace: Workspace, entry: CatalogueEntry) -> bool:
    """In this revision of the entry, or another."""
    return any(workspace.cache.glob(f"audio/{entry.name}@*/.*.json"))


def get_unpacked(
    workspace: Workspace, entry: CatalogueEntry, mirror: str | None, damaged: Collection[str] = ()
) -> Path:
    """Unpack whatever is absent or has changed, and the files with the `damaged` names."""
    folder = unpacked_folder(workspace, entry)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        intact = {a.name: _intact_files(folder, a, damaged) for a in entry.archives}
        needed = [archive for archive in entry.archives if not intact[archive.name][1]]
        if entry.restrictions and needed:
            log.warning(
                "%s is licensed under %s. %s", entry.name, entry.license, entry.restrictions
            )
        local = {a.name: _local_file(workspace, entry, a, mirror) for a in needed}
        _check_disk(workspace, entry, [a for a in needed if not intact[a.name][0]], local)
        # Small files first, as a table that fails should do so before hours of downloading.
        for archive in sorted(needed, key=lambda archive: archive.bytes or 0):
            file = local[archive.name] or _download(workspace, entry, archive, mirror)
            limit = archive.unpacked_bytes or shutil.disk_usage(folder).free
            names = unpack(file, archive.name, folder, limit, intact[archive.name][0])
            stamps = {name: file_stamp(f"{folder}/{name}") for name in names}
            write_file(_record(folder, archive), json.dumps(stamps))
    return folder


def _record(folder: Path, archive: Archive) -> Path:
    return folder / f".{archive.checksum.partition(':')[2]}.json"


def _intact_files(
    folder: Path, archive: Archive, damaged: Collection[str]
) -> tuple[set[str], bool]:
    """The archive's files that are as they were unpacked, and whether those are all of them."""
    try:
        stamps = json.loads(_record(folder, archive).read_bytes())
    except (OSError, ValueError):
        return set(), False
    intact = {
        name
        for name, stamp in stamps.items()
        if name.rpartition("/")[2] not in damaged and file_stamp(f"{folder}/{name}") == stamp
    }
    return intact, len(intact) == len(stamps)


def _store(workspace: Workspace, archive: Archive) -> Path:
    """By checksum, so that two entries with one archive download it once."""
    return workspace.cache / "archives" / archive.checksum.partition(":")[2]


def in_mirror(entry: CatalogueEntry, archive: Archive, mirror: Path) -> Path | None:
    """`mirror` is a folder of archives, or one archive with any others beside it."""
    names = {each.name for each in entry.archives}
    only = [each for each in entry.archives if is_archive(each.name)] == [archive]
    if mirror.is_file() and only and mirror.name not in names:
        return mirror
    folder = mirror.parent if mirror.is_file() else mirror
    # wget keeps the query in a file's name.
    spellings = [archive.name, f"{archive.name}?{urlsplit(archive.url).query}"]
    places = [place / name for place in (folder, *sorted(folder.glob("*/"))) for name in spellings]
    return next((place for place in places if os.path.isfile(place)), None)


def _local_file(
    workspace: Workspace, entry: CatalogueEntry, archive: Archive, mirror: str | None
) -> Path | None:
    """The archive in a mirror on this machine, checked. None if it must be downloaded."""
    if not mirror or is_url(mirror):
        return None
    if not (file := in_mirror(entry, archive, Path(mirror))):
        if (_store(workspace, archive) / archive.name).exists():
            return None
        raise InstbenchError(
            f"{entry.name} needs {archive.name}, which is not at {mirror}. Put it there, from "
            f"{without_secrets(archive.url)}. {_USE_ANYWAY}"
        )
    algorithm, _, expected = archive.checksum.partition(":")
    if is_archive(archive.name):
        log.info("Checking %s.", file)
    if (found := pooch.file_hash(str(file), algorithm)) != expected:
        raise InstbenchError(
            f"{file} is not the publisher's {archive.name}: its {algorithm.upper()} checksum is "
            f"{found}, not {expected}. If it was cut short, download it again. {_USE_ANYWAY}"
        )
    return file


def _check_disk(
    workspace: Workspace, entry: CatalogueEntry, new: list[Archive], local: dict[str, Path | None]
) -> None:
    folder = unpacked_folder(workspace, entry)
    sizes = {a.name: a.unpacked_bytes or a.bytes or 0 for a in entry.archives}
    wanted = sum(sizes[archive.name] for archive in new)
    if wanted:
        # What an interrupted fetch unpacked needs no more room.
        written = sum(os.path.getsize(f"{folder}/{name}") for name in visible_files(folder))
        wanted = max(0, min(wanted, sum(sizes.values()) - written))
    for archive in entry.archives:
        if archive.name in local and not local[archive.name]:
            arrived = sum(file.stat().st_size for file in _store(workspace, archive).glob("*"))
            wanted += max(0, (archive.bytes or 0) - arrived)
    if wanted > (free := shutil.disk_usage(folder).free):
        raise InstbenchError(
            f"{entry.name} needs up to {size_text(wanted)} in {workspace.cache}, which has "
            f"{size_text(free)} free. Make room, or set INSTBENCH_CACHE to another disk."
        )


def _download(
    workspace: Workspace, entry: CatalogueEntry, archive: Archive, mirror: str | None
) -> Path:
    store = _store(workspace, archive)
    store.mkdir(parents=True, exist_ok=True)
    url = _address(entry, archive, mirror) if mirror and is_url(mirror) else archive.url
    stated = archive.bytes and archive.bytes * (2 if archive.estimated else 1)
    if not (store / archive.name).exists():
        log.info("Downloading %s.", without_secrets(url))
    try:
        with FileLock(store / ".lock"):
            downloader = Downloader(stated or shutil.disk_usage(store).free)
            return downloader.get_large(url, store / archive.name, archive.checksum)
    except (WrongChecksum, TooLarge) as error:
        fault = "it is too large" if isinstance(error, TooLarge) else "its checksum differs"
        raise InstbenchError(
            f"{without_secrets(url)} is not the publisher's {archive.name}: {fault}. It was not "
            f"kept. {_USE_ANYWAY}"
        ) from None
    except DownloadError as error:
        raise InstbenchError(
            f"{str(error).rstrip('.')}. Fetch again to go on from what has arrived, or give a "
            f"--mirror that has {archive.name}."
        ) from None


def _address(entry: CatalogueEntry, archive: Archive, mirror: str) -> str:
    """`mirror` is the address of the folder, or of one archive in it."""
    parts = urlsplit(mirror)
    folder, _, last = parts.path.rpartition("/")
    if unquote(last) not in {each.name for each in entry.archives}:
        folder = parts.path.rstrip("/")
    return parts._replace(path=f"{folder}/{quote(archive.name)}").geturl()
