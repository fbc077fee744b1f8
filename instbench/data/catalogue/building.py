"""Building a dataset through its entry, and recognising its folder or archive."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from instbench.audio import AUDIO_SUFFIXES
from instbench.data.catalogue.entry import CatalogueEntry, find_entry, usable_entries
from instbench.data.catalogue.folder import Folder
from instbench.data.catalogue.reading import Contents, options_of, read_contents
from instbench.data.ingest import build
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.probes import probe_files
from instbench.data.manifest import Manifest
from instbench.data.manifest_store import newest_header
from instbench.data.rows import Exclusion
from instbench.data.storage.unpacking import is_archive
from instbench.errors import InstbenchError, UsageError, some
from instbench.progress import log
from instbench.workspace import DEFAULT_DATASET, Workspace

ABSENT = "the publisher lists it, but it was not in the folder"
_OWN_READING = ("pattern", "audio", "path_column", "label_column", "group_column", "fold_column")


def build_known(
    workspace: Workspace, source: object, name: str | None, options: BuildOptions
) -> Manifest | None:
    """Build a source that is an entry's name, archive or unpacked folder. None for any other."""
    if source is None and (entry := find_entry(workspace, DEFAULT_DATASET)):
        return _build_named(workspace, entry, name, options)
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    if not os.path.exists(path) and (entry := find_entry(workspace, str(source))):
        return _build_named(workspace, entry, name, options)
    entries = usable_entries(workspace)
    if os.path.isfile(path) and is_archive(path.name):
        for entry in entries:
            if path.name in {archive.name for archive in entry.archives}:
                from instbench.data.catalogue.archives import get_unpacked

                folder = Folder(get_unpacked(workspace, entry, str(path)))
                return build_entry(workspace, entry, folder, name, options, checked=True)
    if os.path.isdir(path) and not _has_own_reading(
        workspace, name or path.resolve().name, options
    ):
        folder = Folder(path)
        if entry := _recognise(folder, entries):
            log.info("%s has the layout of %s, and is read as that.", source, entry.name)
            return build_entry(workspace, entry, folder, name, options)
    return None


def _has_own_reading(workspace: Workspace, name: str, options: BuildOptions) -> bool:
    """Whether the user says how her folder is to be read, now or for the last version."""
    last = None if options.clear else newest_header(workspace, name)
    return any(getattr(options, key) or (last and key in last.options) for key in _OWN_READING)


def _build_named(
    workspace: Workspace, entry: CatalogueEntry, name: str | None, options: BuildOptions
) -> Manifest:
    if not entry.archives:
        return build_entry(workspace, entry, None, name, options)
    # It imports pooch, which an ordinary build has no use for.
    from instbench.data.catalogue.archives import get_unpacked, was_unpacked

    if not was_unpacked(workspace, entry):
        raise UsageError(
            f"{entry.name} is built from its audio. Give its folder, or run: "
            f"instbench fetch -d {entry.name}"
        )
    folder = Folder(get_unpacked(workspace, entry, None))
    return build_entry(workspace, entry, folder, name, options, checked=True)


def _recognise(folder: Folder, entries: list[CatalogueEntry]) -> CatalogueEntry | None:
    """The smallest dataset that accounts for all the audio. A user's own table comes first."""
    if any(name.rpartition("/")[2].startswith("metadata.") for name in folder.names):
        return None
    suffixes = tuple(AUDIO_SUFFIXES)
    top = "/".join(folder.root.parts[-2:])
    audio = [f"{top}/{name}" for name in folder.names if name.lower().endswith(suffixes)]
    for entry in entries:
        if entry.has_audio_like(audio):
            if not (lacking := [name for name in entry.tables if not folder.tables(name)]):
                return entry
            log.warning(
                "These files are named like those of %s. For its labels, groups and official "
                "split, put %s in the folder.",
                entry.name,
                some(lacking),
            )
            break
    return None


def build_entry(
    workspace: Workspace,
    entry: CatalogueEntry,
    folder: Folder | None,
    name: str | None,
    options: BuildOptions,
    checked: bool = False,
) -> Manifest:
    """`checked` says that the folder came from archives that matched their checksums."""
    options = options_of(entry, options)
    stated = build.with_inherited(workspace, name or entry.name, options)
    contents = read_contents(workspace, entry, folder, stated) if folder else None
    if folder and contents:
        if not (contents.listing.entries or contents.listing.problems):
            raise InstbenchError(
                f"{folder.root} has no clip of {entry.name}. Give the folder of its audio."
            )
        if shortfall := contents.shortfall(entry):
            name = _name_for_part(entry, folder, contents, name, checked or options.skip_bad)
            log.warning("%s holds only %s, so its figures aren't comparable.", name, shortfall)
            if options.skip_bad:
                contents.listing.problems += [Exclusion(path, ABSENT) for path in contents.absent]
        if _has_only_the_publishers_faults(workspace, contents, checked):
            options = replace(options, skip_bad=True)

    def read(inherited: BuildOptions) -> Listing:
        if contents and (entry.reader or inherited.recorded() == stated.recorded()):
            return contents.listing
        return read_contents(workspace, entry, folder, inherited).listing

    manifest = build.build_manifest(workspace, name or entry.name, read, options)
    if (
        entry.digest
        and manifest.header.name == entry.name
        and manifest.header.digest != entry.digest
    ):
        log.warning(
            "%s has the digest %s, and its catalogue entry states %s. Results on the two don't "
            "compare.",
            manifest,
            manifest.header.digest[:12],
            entry.digest[:12],
        )
    if entry.leaks:
        log.info("%s", " ".join(entry.leaks.split()))
    return manifest


def _name_for_part(
    entry: CatalogueEntry, folder: Folder, contents: Contents, name: str | None, accepted: bool
) -> str:
    """A part of a dataset doesn't take its name unasked."""
    if accepted:
        return name or entry.name
    if name != entry.name:
        return name or f"{entry.name}-part"
    examples = f" It lacks {some(contents.absent, 3)}." if contents.absent else ""
    raise InstbenchError(
        f"{folder.root} holds only {contents.shortfall(entry)}.{examples} Complete it, or build "
        f"what is there as {entry.name}-part: "
        f"instbench build-manifest {shlex.quote(str(folder.root))}"
    )


def _has_only_the_publishers_faults(
    workspace: Workspace, contents: Contents, checked: bool
) -> bool:
    """Nobody can mend those, so they are excluded. In a user's copy, only silence is one."""
    listing = contents.listing
    whole = {clip.path for clip in listing.entries if clip.start is None and clip.end is None}
    root = listing.root and listing.root.resolve()
    files = [f"{root}/{listing.files[path]}" for path in sorted(whole & listing.files.keys())]
    faults = [probe for probe in probe_files(workspace, files) if isinstance(probe, str)]
    faults += [problem.reason for problem in listing.problems]
    return bool(faults) and (checked or all(fault.startswith("silent") for fault in faults))
