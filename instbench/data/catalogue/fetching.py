"""Fetching a dataset by name: its archives and then its manifest, or only what it lacks."""

from pathlib import Path

from instbench.data.catalogue.archives import get_unpacked, in_mirror
from instbench.data.catalogue.building import ABSENT, build_entry
from instbench.data.catalogue.entry import CatalogueEntry, entry_with_archives, find_entry
from instbench.data.catalogue.folder import Folder
from instbench.data.catalogue.reading import options_of, read_contents
from instbench.data.ingest.options import BuildOptions
from instbench.data.manifest import Manifest
from instbench.data.manifest_store import load_manifest, newest_manifest
from instbench.data.storage import fetch as clips
from instbench.data.storage.fetch import Fetched, one_folder
from instbench.data.storage.unpacking import is_archive
from instbench.data.storage.urls import is_url
from instbench.data.storage.verify import locate, search_folder
from instbench.errors import InstbenchError, count
from instbench.progress import log
from instbench.workspace import Workspace


def fetch_named(workspace: Workspace, reference: str, mirror: str | None) -> Fetched:
    entry = find_entry(workspace, reference)
    if not entry:
        return fetch_audio(workspace, load_manifest(workspace, reference), mirror)
    manifest = newest_manifest(workspace, entry.name)
    if manifest and not any(gap.reason == ABSENT for gap in manifest.header.excluded):
        return fetch_audio(workspace, manifest, mirror)
    if not entry.archives:
        manifest = build_entry(workspace, entry, None, None, BuildOptions())
        return clips.fetch(workspace, manifest, mirror)
    _check_mirror(mirror)
    own = _folder_to_use(workspace, entry, mirror)
    folder = own or Folder(get_unpacked(workspace, entry, mirror))
    # The folds of an earlier part would give the whole another digest than it has elsewhere.
    options = BuildOptions(resplit=bool(manifest))
    manifest = build_entry(workspace, entry, folder, entry.name, options, checked=not own)
    log.info("Built %s: %s.", manifest, count(len(manifest.clips), "clip"))
    if entry.citation:
        log.info("Please cite: %s", " ".join(entry.citation.split()))
    found, _ = locate(workspace, manifest)
    return Fetched(one_folder(workspace, manifest, found), len(found), {})


def fetch_audio(workspace: Workspace, manifest: Manifest, mirror: str | None) -> Fetched:
    """Get the audio that a manifest lacks: from archives, if its files are an entry's."""
    if not (entry := entry_with_archives(workspace, manifest)):
        return clips.fetch(workspace, manifest, mirror)
    _check_mirror(mirror)
    found, state = locate(workspace, manifest)
    before = len(found)
    if not state.ok and mirror and Path(mirror).is_dir():
        search_folder(workspace, manifest, Path(mirror))
        found, state = locate(workspace, manifest)
    cause = f"it is not in {mirror}, or has changed"
    if not state.ok and _offers_archives(entry, mirror):
        damaged = {path.rpartition("/")[2] for path in state.corrupt}
        search_folder(workspace, manifest, get_unpacked(workspace, entry, mirror, damaged))
        found, state = locate(workspace, manifest)
        cause = f"the archives of {entry.name} don't hold it, so {manifest} came from other files"
    failed = dict.fromkeys([*state.missing, *state.corrupt], cause)
    return Fetched(one_folder(workspace, manifest, found), len(found) - before, failed)


def _check_mirror(mirror: str | None) -> None:
    if mirror and not is_url(mirror) and not Path(mirror).exists():
        raise InstbenchError(f"The mirror {mirror} is no folder, archive or http(s) URL.")


def _offers_archives(entry: CatalogueEntry, mirror: str | None) -> bool:
    if not mirror or not Path(mirror).is_dir():
        return True
    return any(in_mirror(entry, a, Path(mirror)) for a in entry.archives if is_archive(a.name))


def _folder_to_use(
    workspace: Workspace, entry: CatalogueEntry, mirror: str | None
) -> Folder | None:
    """A mirror that holds the dataset unpacked. Its archives do instead, if it is incomplete."""
    if not mirror or not Path(mirror).is_dir():
        return None
    folder = Folder(Path(mirror))
    if not _offers_archives(entry, mirror):
        return folder
    if not entry.reader or not all(map(folder.tables, entry.tables)):
        return None
    contents = read_contents(workspace, entry, folder, options_of(entry, BuildOptions()))
    return folder if contents.listing.entries and not contents.shortfall(entry) else None
