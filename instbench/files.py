"""Writing files so that a reader sees the whole of one or none of it."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from instbench.errors import InstbenchError

_unfinished: set[Path] = set()


@contextmanager
def _temporary(folder: Path) -> Iterator[Path]:
    path = folder.absolute() / f".{os.urandom(8).hex()}.part"
    _unfinished.add(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield path
    finally:
        _remove(path)
        _unfinished.discard(path)


@contextmanager
def scratch_folder(within: Path) -> Iterator[Path]:
    with _temporary(within) as path:
        path.mkdir()
        yield path


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a temporary path, for a file or a folder, and move it to `target` on success."""
    try:
        with _temporary(target.absolute().parent) as path:
            yield path
            path.replace(target)
    except OSError as error:
        raise InstbenchError(f"Can't write {target}: {error.strerror or error}.") from error


def write_file(target: Path, content: bytes | str) -> None:
    with atomic(target) as temporary, temporary.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


def remove_unfinished() -> None:
    """Delete what is still being written, for a process that is about to stop at once."""
    for path in list(_unfinished):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """A text file that a user wrote."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InstbenchError(
            f"{path} is not UTF-8 text. Save it with the UTF-8 encoding "
            '(in a spreadsheet, as "CSV UTF-8").'
        ) from None


def sha256(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def file_sha256(path: Path | str) -> str:
    with open(path, "rb", buffering=0) as file:  # A Path costs more than a short hash.
        digest = hashlib.sha256()
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
