"""Adding a bundle to a workspace. A bundle is untrusted: all of it is checked before any write."""

import hashlib
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from instbench.data import manifest_store
from instbench.data.dataset import Dataset
from instbench.data.documents import decode_versioned
from instbench.data.manifest import Manifest, decode_manifest
from instbench.data.sources import File
from instbench.data.storage.locations import keep_blocks
from instbench.data.storage.urls import is_url, without_secrets
from instbench.data.versions import check_continues, version_key
from instbench.errors import InstbenchError, UsageError, some
from instbench.evaluation.protocol import protocol_of
from instbench.evaluation.results import Result, decode_result, save_result
from instbench.evaluation.scored import Scored
from instbench.exchange.bundle import (
    AUDIO,
    FEATURES,
    FORMAT,
    HARMLESS_BYTES,
    INDEX,
    MANIFEST,
    MAX_BUNDLE_BYTES,
    MAX_EXPANSION,
    RESULTS,
    Index,
    MiB,
    check_member,
    check_totals,
)
from instbench.features.published import PublishedTable, decode_table, imported_folder
from instbench.files import file_sha256, remove_abandoned, scratch_folder, write_file
from instbench.progress import log
from instbench.workspace import Workspace, check_name

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Imported:
    manifest: Manifest
    features: list[str]
    results: int
    audio: int


def import_bundle(
    workspace: Workspace, source: str, checksum: str | None = None, name: str | None = None
) -> Imported:
    with _local_copy(workspace, source, checksum) as path, ExitStack() as stack:
        try:
            bundle = _Bundle(stack.enter_context(_open_zip(path)), path.stat().st_size)
            dataset = Dataset(workspace, bundle.manifest)
            bundle.check(dataset)
        except InstbenchError as error:
            shown = without_secrets(source)
            raise InstbenchError(f"{shown} was refused, and nothing changed. {error}") from None
        manifest = bundle.manifest
        if name:
            header = replace(manifest.header, name=check_name(name, "dataset"))
            manifest = Manifest(header, manifest.clips, manifest.parents_only)
        _check_version(workspace, manifest)
        _check_space(workspace, sum(clip.bytes for clip in bundle.audio))
        with manifest_store.exclusive(workspace):
            _check_version(workspace, manifest)
            features = _store(workspace, bundle, manifest)
        *older, newest = manifest_store.manifest_files(workspace)[manifest.header.name]
        if older:
            log.info("The name %s alone now means version %s.", manifest.header.name, newest)
        return Imported(manifest, features, len(bundle.result_names), len(bundle.audio))


@contextmanager
def _local_copy(workspace: Workspace, source: str, checksum: str | None) -> Iterator[Path]:
    checksum = checksum and checksum.lower().removeprefix("sha256:")
    if checksum is not None and not re.fullmatch("[0-9a-f]{64}", checksum):
        raise UsageError("The checksum must be a SHA-256: 64 hexadecimal digits.")
    if is_url(source):
        from instbench.data.storage.downloads import Downloader

        remove_abandoned(workspace.cache)
        with scratch_folder(workspace.cache) as folder:
            room = min(MAX_BUNDLE_BYTES, shutil.disk_usage(folder).free // 2)
            yield Downloader(room).get(source, folder, checksum)
        return
    if not (path := Path(source)).is_file():
        raise InstbenchError(f"{source} is neither a file nor an http(s) URL.")
    if checksum and (found := file_sha256(path)) != checksum:
        raise InstbenchError(
            f"{source} has the checksum {found}, not {checksum}. Get a fresh copy."
        )
    yield path


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except _ZIP_FAULTS:
        raise InstbenchError("It is not a bundle, or it was cut short. Get a fresh copy.") from None


class _Bundle:
    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive = archive
        members = archive.infolist()
        self._sizes = {member.filename: member.file_size for member in members}
        unpacked = sum(self._sizes.values())
        if unpacked > max(HARMLESS_BYTES, MAX_EXPANSION * size):
            raise InstbenchError(
                f"It is too large: it would unpack to {unpacked:,} bytes, and the limit is "
                f"{MAX_EXPANSION} times its size."
            )
        methods = {member.compress_type for member in members}
        if len(self._sizes) < len(members) or methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise InstbenchError("It repeats a member, or isn't compressed as bundles are.")
        # The format comes first: a newer one may have members that we don't know.
        self._index = decode_versioned(self._read(INDEX), Index, FORMAT, "It").files
        check_totals(len(self._index), unpacked)

    def _blocks(self, name: str, checksum: str | None, size: int = MiB) -> Iterator[bytes]:
        """A member, a part at a time. Its checksum is checked after the last."""
        check_member(name, self._sizes.get(name, 0))
        if name not in self._sizes:
            raise InstbenchError(f"{name} is missing.")
        digest = hashlib.sha256()
        try:
            with self._archive.open(name) as member:
                # With a size, so that a member that lies about its own is not unpacked in full.
                while block := member.read(min(size, self._sizes[name] + 1)):
                    digest.update(block)
                    yield block
        except _ZIP_FAULTS as error:
            raise InstbenchError(f"{name} is damaged ({error}). Get a fresh copy.") from None
        if checksum and digest.hexdigest() != checksum:
            raise InstbenchError(f"{name} doesn't match its checksum. Get a fresh copy.")

    def _read(self, name: str, checksum: str | None = None) -> bytes:
        return b"".join(self._blocks(name, checksum, MAX_BUNDLE_BYTES))

    def _document(self, name: str) -> bytes:
        if name not in self._index:
            raise InstbenchError(f"{name} is missing.")
        return self._read(name, self._index[name])

    @cached_property
    def manifest(self) -> Manifest:
        return decode_manifest(self._document(MANIFEST), MANIFEST)

    @cached_property
    def audio(self) -> list[File]:
        return [clip for clip in self.manifest.files if AUDIO + clip.path in self._sizes]

    def sound(self, file: File) -> Iterator[bytes]:
        return self._blocks(AUDIO + file.path, file.sha256)

    @cached_property
    def result_names(self) -> list[str]:
        return [name for name in self._index if name.startswith(RESULTS)]

    def result(self, name: str) -> Result:
        """One at a time, as a result with scores may be large."""
        return decode_result(self._document(name), name)

    def tables(self) -> Iterator[PublishedTable]:
        for stem in sorted({Path(name).stem for name in self._index if name.startswith(FEATURES)}):
            info, matrix = (self._document(f"{FEATURES}{stem}.{end}") for end in ("json", "npy"))
            yield decode_table(info, matrix, stem)

    def check(self, dataset: Dataset) -> None:
        """Read every member."""
        known = {INDEX, *self._index, *(AUDIO + clip.path for clip in self.audio)}
        if strangers := sorted(self._sizes.keys() - known):
            raise InstbenchError(
                f"It holds files that it doesn't list: {some(map(repr, strangers))}."
            )
        for name in self._index:
            if not name.startswith(RESULTS):
                self._document(name)
                continue
            result = self.result(name)
            try:
                Scored.of(protocol_of(dataset.only(result.classes), result), result)
            except InstbenchError as error:
                raise InstbenchError(f"{name} doesn't fit the manifest: {error}.") from None
        for table in self.tables():
            if not {clip.id for clip in dataset.clips} <= set(table.info.checksums):
                raise InstbenchError(f"Its {table.info.name} features lack some of its clips.")
        for file in self.audio:
            for _ in self.sound(file):
                pass


def _check_version(workspace: Workspace, manifest: Manifest) -> None:
    name, version = manifest.header.name, manifest.header.version
    manifest_store.check_name_is_free(workspace, name)
    versions = manifest_store.manifest_files(workspace).get(name, {})
    if version in versions:
        if manifest_store.read_manifest(versions[version]) != manifest:
            raise InstbenchError(
                f"{manifest} is already here with different contents, and a version is never "
                "replaced. Import it under another --name."
            )
    elif versions:
        # A dataset may change a good deal over its versions, so the nearest is the one to match.
        earlier = [each for each in versions if version_key(each) < version_key(version)]
        nearest = earlier[-1] if earlier else next(iter(versions))
        check_continues(manifest_store.read_manifest(versions[nearest]), manifest)


def _check_space(workspace: Workspace, needed: int) -> None:
    disk = next(folder for folder in (workspace.cache, *workspace.cache.parents) if folder.exists())
    if needed > shutil.disk_usage(disk).free:
        raise InstbenchError(f"{disk} has no room for the audio. Set INSTBENCH_CACHE to move it.")


def _store(workspace: Workspace, bundle: _Bundle, manifest: Manifest) -> list[str]:
    """The manifest goes last, so that an interrupted import shows no half of a dataset."""
    for clip in bundle.audio:
        keep_blocks(workspace, clip.sha256, bundle.sound(clip))
    names = set()
    for table in bundle.tables():
        names.add(table.info.name)
        files = table.encode()
        folder = imported_folder(workspace, manifest.header)
        if all((folder / name).exists() for name in files):
            log.info("Keeping the %s features that were imported before.", table.info.name)
            continue
        for name, content in files.items():
            write_file(folder / name, content)
    for result in map(bundle.result, bundle.result_names):
        save_result(workspace, replace(result, dataset=manifest.header.name), "imported")
    manifest_store.store(workspace, manifest)
    return sorted(names)
