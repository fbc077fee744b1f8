"""Unpacking an archive as a stream, within a folder and a size. Only plain files are written."""

import posixpath
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Generator
from contextlib import closing
from gzip import BadGzipFile
from pathlib import Path, PureWindowsPath
from typing import IO, Any, Self

from instbench.errors import InstbenchError
from instbench.progress import progress_bar

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# So that an archive of empty files can't fill the disk either.
_LEAST_BYTES_A_FILE = 512
_GZIP_SIGNATURE = b"\x1f\x8b"
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, BadGzipFile, zlib.error, EOFError, RuntimeError)

# A name, a size and the content, which a link or a device lacks.
_Member = tuple[str, int, IO[bytes] | None]


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def unpack(
    file: Path, name: str, folder: Path, limit_bytes: int, keep: Collection[str] = ()
) -> list[str]:
    """Write the files of the archive that is published as `name`, and return their names.

    Those in `keep` are left as they are. A file that is no archive, such as a table, is copied.
    """
    from isal import isal_zlib

    damage: Any = (*_DAMAGE, isal_zlib.error)
    names, total = [], 0
    read = _zip if name.lower().endswith(".zip") else _tar if is_archive(name) else _itself
    try:
        with closing(read(file, name)) as members, progress_bar("Unpacking", None, "files") as bar:
            for written, size, content in members:
                path = posixpath.normpath(written.replace("\\", "/"))
                if PureWindowsPath(path).anchor or path.split("/")[0] in (".", ".."):
                    raise _refusal(name, f"{written!r} would leave its folder")
                if content is None:
                    raise _refusal(name, f"{written!r} is a link or a device")
                if any(part.startswith(".") or part == "__MACOSX" for part in path.split("/")):
                    continue
                if (total := total + max(size, _LEAST_BYTES_A_FILE)) > limit_bytes:
                    raise _refusal(name, f"it holds more than the limit of {limit_bytes:,} bytes")
                if path not in keep:
                    _write(content, folder / path)
                names.append(path)
                bar.update()
    except damage as error:
        raise _refusal(name, f"it is damaged, or not the kind of its name ({error})") from None
    return names


def _refusal(name: str, cause: str) -> InstbenchError:
    return InstbenchError(
        f"{name} can't be unpacked: {cause}. Check the archive and its catalogue entry."
    )


def _write(content: IO[bytes], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # It may be a link to a user's own file.
    target.unlink(missing_ok=True)
    with target.open("xb") as file:
        shutil.copyfileobj(content, file, 2**20)


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the archive's end, and would drop the files after it."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(error) from None


def _tar(file: Path, _name: str) -> Generator[_Member, None, None]:
    from isal import igzip

    with file.open("rb") as raw:
        is_gzip = raw.read(2) == _GZIP_SIGNATURE
    # ISA-L inflates twice as fast as zlib.
    opener: Any = igzip.open if is_gzip else open
    # Zeros end an archive, but another may have been appended.
    options: Any = {"tarinfo": _StrictHeader, "ignore_zeros": True}
    with opener(file, "rb") as stream, tarfile.open(fileobj=stream, **options) as archive:
        while member := archive.next():
            # tarfile would keep every header, and NSynth has 300,000.
            archive.members.clear()  # type: ignore[attr-defined]
            if not member.isdir():
                content = archive.extractfile(member) if member.isfile() else None
                yield member.name, member.size, content


def _zip(file: Path, _name: str) -> Generator[_Member, None, None]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                # zipfile gives no more than the declared size.
                with archive.open(member) as content:
                    is_link = stat.S_ISLNK(member.external_attr >> 16)
                    yield member.filename, member.file_size, None if is_link else content


def _itself(file: Path, name: str) -> Generator[_Member, None, None]:
    with file.open("rb") as content:
        yield name, file.stat().st_size, content
