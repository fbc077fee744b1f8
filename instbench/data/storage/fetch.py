"""Getting a dataset's audio, from its publishers or from a mirror."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from instbench.audio import MAX_FILE_BYTES, AudioError, cut_to_wav, read_file
from instbench.data.manifest import Manifest
from instbench.data.sources import File
from instbench.data.storage.downloads import CONNECTIONS, Downloader, DownloadError
from instbench.data.storage.locations import Locator, download_folder
from instbench.data.storage.urls import is_url
from instbench.data.storage.verify import how_to_get_audio, locate
from instbench.errors import InstbenchError, count, some
from instbench.files import atomic, scratch_folder, sha256
from instbench.parallel import parallel_map, workers
from instbench.progress import progress_bar
from instbench.workspace import Workspace

_CAUSES_LISTED = 10


@dataclass(frozen=True)
class Fetched:
    folder: Path
    downloaded: int
    # Why each clip that is still absent didn't arrive, by path.
    failed: dict[str, str]

    def check(self) -> None:
        if self.failed:
            paths = defaultdict(list)
            for path, cause in self.failed.items():
                paths[cause].append(path)
            listed = list(paths.items())[:_CAUSES_LISTED]
            lines = "".join(f"\n  {some(names, 3)}: {cause}" for cause, names in listed)
            if rest := len(self.failed) - sum(len(names) for _, names in listed):
                lines += f"\n  and {rest:,} more, which --json lists"
            raise InstbenchError(
                f"{count(len(self.failed), 'clip')} didn't arrive:{lines}\n"
                "Fetch again to try only these, or give a --mirror."
            )


def fetch(workspace: Workspace, manifest: Manifest, mirror: str | None = None) -> Fetched:
    """Get the clips that are missing or corrupt. One that fails doesn't stop the others."""
    if mirror and not is_url(mirror) and not Path(mirror).is_dir():
        raise InstbenchError(f"The mirror {mirror} is neither a folder nor an http(s) URL.")
    found, state = locate(workspace, manifest)
    if state.ok:
        return Fetched(one_folder(workspace, manifest, found), 0, {})
    clips = [clip for clip in manifest.files if clip.path not in found]
    if not mirror and not any(clip.origin for clip in clips):
        raise InstbenchError(
            f"{manifest} has no download addresses. Give a --mirror. {how_to_get_audio(manifest)}"
        )
    folder = download_folder(workspace, manifest.header.lineage)
    downloader = Downloader(MAX_FILE_BYTES)

    def download(url: str, checksum: str | None = None) -> bytes:
        with TemporaryDirectory(dir=scratch) as own:
            return downloader.get(url, Path(own), checksum).read_bytes()

    def get(clip: File) -> str | None:
        try:
            content = _mirrored(clip, mirror, download) if mirror else _original(clip, download)
        except (DownloadError, AudioError) as error:
            return str(error)
        with atomic(folder / clip.path, brief=True) as temporary:
            temporary.write_bytes(content)
        return None

    failed = {}
    local = bool(mirror) and not is_url(mirror or "")
    with (
        scratch_folder(workspace.cache) as scratch,
        workers(None if local else CONNECTIONS),
        progress_bar("Fetching", len(clips), "clips") as bar,
    ):
        for clip, failure in zip(clips, parallel_map(get, clips, "local threads"), strict=True):
            if failure:
                failed[clip.path] = failure
            else:
                found[clip.path] = f"{folder}/{clip.path}"
            bar.update()
    return Fetched(one_folder(workspace, manifest, found), len(clips) - len(failed), failed)


def one_folder(workspace: Workspace, manifest: Manifest, found: Mapping[str, str]) -> Path:
    """A folder with all the files found. If they lie apart, it is the cache's, with links."""
    locator = Locator.of(workspace, manifest.header)
    for root in [locator.downloads, *locator.remembered]:
        if all(file.startswith(f"{root}/") for file in found.values()):
            return Path(root)
    for path, file in found.items():
        if (link := Path(locator.downloads, path)).resolve() != Path(file).resolve():
            with atomic(link, brief=True) as temporary:
                temporary.symlink_to(Path(file).resolve())
    return Path(locator.downloads)


def _original(clip: File, download: Callable[[str, str], bytes]) -> bytes:
    if not clip.origin or not is_url(clip.origin.url):
        raise DownloadError("it has no http(s) address")
    return _as_clip(clip, download(clip.origin.url, clip.origin.sha256), clip.origin.start_seconds)


def _mirrored(clip: File, mirror: str, download: Callable[[str], bytes]) -> bytes:
    """A mirror has the clip under its path, or as FLAC. Either is already cut."""
    failures = []
    for name in dict.fromkeys([clip.path, posixpath.splitext(clip.path)[0] + ".flac"]):
        try:
            if is_url(mirror):
                return _as_clip(clip, download(f"{mirror.rstrip('/')}/{quote(name)}"))
            if (file := Path(mirror, name)).is_file():
                return _as_clip(clip, read_file(file))
        except (DownloadError, AudioError) as error:
            failures.append(str(error))
    raise DownloadError("; ".join(dict.fromkeys(failures)) or "it is not in the mirror")


def _as_clip(clip: File, content: bytes, start_seconds: float = 0) -> bytes:
    if sha256(content) == clip.sha256:
        return content
    if clip.origin and clip.origin.cut_seconds:
        content = cut_to_wav(content, clip.origin.cut_seconds, start_seconds)
        if sha256(content) == clip.sha256:
            return content
    raise DownloadError("the file doesn't match its checksum: it has changed")
