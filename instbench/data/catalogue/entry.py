"""What the catalogue says of a dataset: a TOML file, read without running anything."""

import re
import tomllib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta, Struct

from instbench.data.manifest import Manifest
from instbench.errors import InstbenchError
from instbench.files import read_text
from instbench.workspace import NAME_PATTERN, Workspace

_BUILT_IN_ENTRIES = Path(__file__).parent / "entries"
_ENTRY_POINT_GROUP = "instbench.catalogue"
_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256"}

Count = Annotated[int, Meta(gt=0)]


class Archive(Struct, forbid_unknown_fields=True):
    """A file that a publisher offers: an archive, or a table beside it."""

    url: str
    checksum: str
    # By default the last part of the address.
    name: str = ""
    bytes: Count | None = None
    # Whether `bytes` is an estimate.
    estimated: bool = False
    # The most that it may unpack to.
    unpacked_bytes: Count | None = None

    def __post_init__(self) -> None:
        self.url = self.url.strip()
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError("`url` must start with https:// or http://")
        digits = self.checksum.rpartition(":")[2].strip().lower()
        if len(digits) not in _ALGORITHMS or not re.fullmatch("[0-9a-f]+", digits):
            raise ValueError("`checksum` must be an MD5, SHA-1 or SHA-256, in hexadecimal")
        self.checksum = f"{_ALGORITHMS[len(digits)]}:{digits}"
        self.name = self.name or unquote(urlsplit(self.url).path).rpartition("/")[2]
        if not re.fullmatch(r"[^./\\:\x00][^/\\:\x00]*", self.name):
            raise ValueError("give a `name`: a file's name with its suffix, and no folder")


class CatalogueEntry(Struct, kw_only=True, forbid_unknown_fields=True):
    """See docs/catalogue.md for each key."""

    description: str = ""
    license: str = ""
    restrictions: str = ""
    creator: str = ""
    homepage: str = ""
    citation: str = ""
    card: str = ""
    leaks: str = ""
    clips: Count | None = None
    digest: str = ""
    # The download's size, where it is not that of the archives.
    bytes: Count | None = None
    archives: list[Archive] = []
    source: str = ""
    options: dict[str, Any] = {}
    reader: str = ""
    audio_pattern: str = ""
    tables: list[str] = []
    # These two come from the file's own path.
    name: str = ""
    folder: str = ""

    def __post_init__(self) -> None:
        if not (self.archives or self.source):
            raise ValueError("it needs [[archives]] or a `source`")
        if self.reader and not self.archives:
            raise ValueError("a `reader` needs [[archives]] to read")
        if len({archive.name for archive in self.archives}) < len(self.archives):
            raise ValueError("two archives have one name; give one a `name`")
        try:
            re.compile(self.audio_pattern)
        except re.error as error:
            raise ValueError(f"`audio_pattern` is no regular expression: {error}") from None

    @property
    def download_bytes(self) -> int:
        return self.bytes or sum(archive.bytes or 0 for archive in self.archives)

    @property
    def size(self) -> str:
        if not self.download_bytes:
            return "unknown"
        return "about " * any(a.estimated for a in self.archives) + size_text(self.download_bytes)

    def has_audio_like(self, paths: list[str]) -> bool:
        pattern = re.compile(self.audio_pattern)
        return bool(self.audio_pattern and paths) and all(map(pattern.search, paths))


def size_text(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):,.0f} MB"


def entry_files(workspace: Workspace) -> dict[str, Path]:
    """Every entry's file. The workspace's hide those of packages, which hide the built-in."""
    from importlib.metadata import entry_points

    folders = [_BUILT_IN_ENTRIES]
    for point in entry_points(group=_ENTRY_POINT_GROUP):
        folders += _package_folders(point.module)
    folders.append(workspace.root / "catalogue")
    files = {path.stem: path for folder in folders for path in folder.glob("*.toml")}
    return {name: files[name] for name in sorted(files) if re.match(NAME_PATTERN, name)}


def _package_folders(module: str) -> list[Path]:
    """Found without importing the package, which may be slow to import."""
    top, *below = module.split(".")
    spec = find_spec(top)
    return [Path(folder, *below) for folder in (spec and spec.submodule_search_locations) or ()]


def find_entry(workspace: Workspace, name: str) -> CatalogueEntry | None:
    path = entry_files(workspace).get(name)
    return read_entry(path) if path else None


def read_entry(path: Path) -> CatalogueEntry:
    try:
        keys = tomllib.loads(read_text(path)) | {"name": path.stem, "folder": str(path.parent)}
        return msgspec.convert(keys, CatalogueEntry, strict=False)
    except (ValueError, RecursionError) as error:
        raise InstbenchError(
            f"{path} is not a catalogue entry: {error}. docs/catalogue.md lists the keys."
        ) from None


def usable_entries(workspace: Workspace) -> list[CatalogueEntry]:
    """Smallest first. A broken one is left for `list` and `fetch` to report."""
    entries = []
    for path in entry_files(workspace).values():
        with suppress(InstbenchError):
            entries.append(read_entry(path))
    return sorted(entries, key=lambda entry: entry.clips or 0)


def entry_with_archives(workspace: Workspace, manifest: Manifest) -> CatalogueEntry | None:
    """The entry whose archives hold a dataset's files, whatever it was built or derived as."""
    paths = [file.path for file in manifest.files]
    entries = [entry for entry in usable_entries(workspace) if entry.archives]
    for entry in sorted(entries, key=lambda entry: entry.name not in manifest.header.lineage):
        named = entry.name in manifest.header.lineage
        if entry.has_audio_like(paths) or (named and not entry.audio_pattern):
            return entry
    return None
