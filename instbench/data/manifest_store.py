"""The datasets and versions that a workspace can see, and adding new ones."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace as replace_field
from pathlib import Path

from msgspec.structs import replace

from instbench.data.labels import label_key
from instbench.data.manifest import Manifest, decode_header, decode_manifest, find_fault
from instbench.data.rows import Header
from instbench.data.versions import compare, next_version, version_key
from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.files import write_file
from instbench.progress import log
from instbench.workspace import Workspace

_VERSION = re.compile(r"[0-9]+\.[0-9]+\.[0-9]+")


def manifest_files(workspace: Workspace) -> dict[str, dict[str, Path]]:
    """Every manifest, by name and then by version, oldest first."""
    found: dict[str, dict[str, Path]] = {}
    for layer in reversed(workspace.layers("manifests")):
        for path in layer.glob("*/*.jsonl"):
            if _VERSION.fullmatch(path.stem):
                found.setdefault(path.parent.name, {})[path.stem] = path
    return {
        name: dict(sorted(versions.items(), key=lambda item: version_key(item[0])))
        for name, versions in sorted(found.items())
    }


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        return decode_header(file.readline(), path)


def read_manifest(path: Path) -> Manifest:
    manifest = decode_manifest(path.read_bytes(), path)
    if str(manifest) != f"{path.parent.name}@{path.stem}":
        raise InstbenchError(
            f"{path} holds {manifest}. Move it back, or build the dataset under the new name."
        )
    return manifest


def load_manifest(workspace: Workspace, reference: str) -> Manifest:
    """The manifest called `name` (its newest version) or `name@version`."""
    name, _, version = reference.partition("@")
    datasets = manifest_files(workspace)
    if name not in datasets:
        from instbench.data.catalogue.entry import entry_files

        known = entry_files(workspace)
        if name in known:
            raise UsageError(f"{name} is not here yet. Get it with: instbench fetch -d {name}")
        raise UsageError(unknown_name("dataset", name, {*datasets, *known}))
    versions = datasets[name]
    if version and version not in versions:
        raise UsageError(unknown_name(f"version of {name}", version, versions))
    return read_manifest(versions[version or list(versions)[-1]])


def newest_manifest(workspace: Workspace, name: str) -> Manifest | None:
    return load_manifest(workspace, name) if name in manifest_files(workspace) else None


def newest_header(workspace: Workspace, name: str) -> Header | None:
    versions = manifest_files(workspace).get(name)
    return read_header(list(versions.values())[-1]) if versions else None


def manifest_path(workspace: Workspace, header: Header) -> Path:
    return workspace.root / "manifests" / header.name / f"{header.version}.jsonl"


@contextmanager
def exclusive(workspace: Workspace) -> Iterator[None]:
    """Hold the workspace's lock, so that two builds can't claim one version number."""
    from filelock import FileLock

    with FileLock(workspace.make_private() / "lock"):
        yield


def publish(
    workspace: Workspace, draft: Manifest, previous: Manifest | None, afresh: bool = False
) -> Manifest:
    """Store `draft` as the version after `previous`, unless it is the same. Needs `exclusive`."""
    if fault := find_fault(draft):
        raise InstbenchError(f"Can't build {draft.header.name}: {fault}. Check the labels.")
    if previous:
        draft = _numbered(draft, previous.header.version)
        if _same(draft, previous) and not afresh:
            log.info("Nothing has changed since %s.", previous)
            draft = previous
        else:
            changes = compare(previous, draft)
            draft = _numbered(draft, next_version(previous, draft, changes, afresh))
            if afresh:
                header = replace(draft.header, splits_since=draft.header.version)
                draft = replace_field(draft, header=header)
            log.info("Since %s: %s.", previous, changes)
    store(workspace, draft)
    return draft


def store(workspace: Workspace, manifest: Manifest) -> None:
    """Write a version into the workspace. One that is there is never written again."""
    check_name_is_free(workspace, manifest.header.name)
    if not (path := manifest_path(workspace, manifest.header)).exists():
        write_file(path, manifest.encode())


def check_name_is_free(workspace: Workspace, name: str) -> None:
    """Refuse a name that some disks would take for another dataset's."""
    taken = manifest_files(workspace)
    if name in taken:
        return
    for other in taken:
        if label_key(other) == label_key(name):
            raise UsageError(
                f"There is a dataset called {other}, and many disks can't tell {name} from it. "
                f"Use --name {other} for its next version, or another name."
            )


def _same(draft: Manifest, previous: Manifest) -> bool:
    """A newer search for copies that finds nothing new makes no version."""
    header = replace(draft.header, copy_search=previous.header.copy_search)
    return (header, draft.clips, draft.parents_only) == (
        previous.header,
        previous.clips,
        previous.parents_only,
    )


def _numbered(manifest: Manifest, version: str) -> Manifest:
    return replace_field(manifest, header=replace(manifest.header, version=version))
