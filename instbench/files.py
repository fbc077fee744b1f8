"""Writing files so that a reader sees the whole of one or none of it."""

import hashlib
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from instbench.errors import InstbenchError

# Here, so that telling audio by its name needs no decoder.
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd"}
    | {".flac", ".wv", ".mp3", ".mp2", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".wma"}
    | {".weba", ".mka", ".m4b"}
    # Videos, for their sound.
    | {".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv"}
    | {".ogv", ".mpg", ".mpeg", ".mts", ".m2ts"}
)
_DRAFT = re.compile(r"\.[0-9a-f]{16}\.part")
# A draft with no lock is written in one go, so one of this age was abandoned.
_ABANDONED_AFTER_SECONDS = 3600
_STANDARD_STREAMS = {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}

_unfinished: set[Path] = set()


@contextmanager
def _removed_after(path: Path) -> Iterator[Path]:
    _unfinished.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _unfinished.discard(path)


@contextmanager
def _temporary(folder: Path, brief: bool = False) -> Iterator[Path]:
    """A path for a draft. Unless it is brief, a lock beside it shows that its writer lives."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.absolute() / f".{os.urandom(8).hex()}.part"
    if brief:
        with _removed_after(path):
            yield path
        return
    from filelock import FileLock

    with _removed_after(path.with_suffix(".lock")) as lock, FileLock(lock), _removed_after(path):
        yield path


def remove_abandoned(folder: Path) -> None:
    """Delete the drafts that killed processes left in a folder."""
    with suppress(OSError):
        for path in [folder / name for name in os.listdir(folder) if _DRAFT.fullmatch(name)]:
            # A lock that is held raises Timeout, which is an OSError.
            with suppress(OSError):
                if (lock := path.with_suffix(".lock")).exists():
                    from filelock import FileLock

                    with FileLock(lock, blocking=False):
                        _remove(path)
                    _remove(lock)
                elif time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    _remove(path)


@contextmanager
def scratch_folder(within: Path) -> Iterator[Path]:
    with _temporary(within) as path:
        path.mkdir()
        yield path


def descriptor_of(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", str(path))
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(str(path))


def is_stream(path: Path) -> bool:
    """Whether it is written into and never replaced, as a pipe, a terminal or /dev/null is."""
    if descriptor_of(path) is not None:
        return True
    mode = path.stat().st_mode if os.path.exists(path) else 0
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode)


@contextmanager
def atomic(target: Path, brief: bool = False) -> Iterator[Path]:
    """Yield a temporary path, for a file or a folder, and move it to `target` on success."""
    try:
        if is_stream(target):
            from tempfile import gettempdir

            with _temporary(Path(gettempdir()), brief) as path:
                yield path
                _pour(path, target)
            return
        with _temporary(target.absolute().parent, brief) as path:
            yield path
            path.replace(target)
    except OSError as error:
        raise InstbenchError(f"Can't write {target}: {error.strerror or error}.") from error


def _pour(draft: Path, stream: Path) -> None:
    sys.stdout.flush()
    # Opening /dev/stdout anew would empty the file that the shell is appending to.
    number = descriptor_of(stream)
    with (
        # The reader may have seen enough, as `head` soon has.
        suppress(BrokenPipeError),
        draft.open("rb") as source,
        open(stream if number is None else os.dup(number), "wb") as sink,
    ):
        shutil.copyfileobj(source, sink)


def write_file(target: Path, content: bytes | str) -> None:
    with atomic(target, brief=True) as temporary, temporary.open("wb") as file:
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


def file_stamp(file: str) -> str:
    """Changes whenever the file may have; unlike the modification time, ctime can't be set."""
    try:
        status = os.stat(file)
    except OSError:
        return ""
    return f"{file!a} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
