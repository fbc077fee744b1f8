"""The one guard for every file that a command writes at the user's request."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from instbench.data.storage.originals import Originals, protect
from instbench.errors import InstbenchError, some
from instbench.files import file_sha256, is_stream, remove_abandoned, scratch_folder, write_file
from instbench.workspace import Workspace

__all__ = ["check_output", "output_folder", "protect"]

# Each file that we wrote in a folder: its name there, and its checksum.
Written = set[tuple[str, str]]


def check_output(workspace: Workspace, path: Path) -> Path:
    """Return the path of a file that may be written, or say why it may not.

    A link stays a link: what is returned is the file that it leads to.
    """
    if is_stream(path):
        return path
    _check_file(Originals(workspace), path)
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    remove_abandoned(_nearest_folder(target.absolute().parent, path))
    return target


@contextmanager
def output_folder(
    workspace: Workspace, folder: Path, force: bool, names: Sequence[str] = ()
) -> Iterator[Path]:
    """Yield a folder to write in. On success, its files move into `folder`.

    `names` are the files to expect, so that a refusal comes before the work. The first stands for
    this kind of output: what the last of its kind wrote, and this one doesn't, is removed.
    """
    if is_stream(folder):
        raise InstbenchError(f"This output is several files, and {folder} is not a folder.")
    within = _nearest_folder(folder.absolute(), folder)
    record = folder / f".{''.join(names[:1]) or 'files'}.instbench"
    _check_folder(Originals(workspace), folder, names, _read_record(record), force)
    for place in {within, folder.absolute().parent}:
        remove_abandoned(place)
    with scratch_folder(within) as draft:
        yield draft
        files = [path for path in draft.rglob("*") if path.is_file()]
        new = {path.relative_to(draft).as_posix(): file_sha256(path) for path in files}
        # Again, as the user may have saved a file meanwhile.
        originals, old = Originals(workspace), _read_record(record)
        _check_folder(originals, folder, new, old, force)
        # Both at first, so that an interruption leaves no file of ours looking like a stranger's.
        write_file(record, msgspec.json.encode(sorted(old | set(new.items()))))
        for name in new:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft / name, folder / name)
        for name in {name for name, _ in old} - new.keys():
            if _is_stale(folder, name, old) and not originals.describe(folder / name):
                (folder / name).unlink()
        write_file(record, msgspec.json.encode(sorted(new.items())))


def _check_file(originals: Originals, path: Path) -> None:
    if os.path.isdir(path):
        raise InstbenchError(f"{path} is a folder, and this output is a file. Name a file in it.")
    if what := originals.describe(path):
        raise InstbenchError(
            f"{path} {what}, and no output takes its place, even with --force. Choose another path."
        )


def _check_folder(
    originals: Originals, folder: Path, names: Iterable[str], written: Written, force: bool
) -> None:
    in_the_way = []
    for name in names:
        _check_file(originals, path := folder / name)
        _nearest_folder(path.absolute().parent, path)
        if os.path.lexists(path) and not force and not _is_ours(folder, name, written):
            in_the_way.append(path)
    if in_the_way:
        raise InstbenchError(
            f"This would replace what instbench didn't write, or what was edited since: "
            f"{some(in_the_way)}. Choose another folder, or add --force."
        )


def _is_ours(folder: Path, name: str, written: Written) -> bool:
    path = folder / name
    return os.path.isfile(path) and not path.is_symlink() and (name, file_sha256(path)) in written


def _is_stale(folder: Path, name: str, written: Written) -> bool:
    """The record came with the folder, perhaps from someone else, so it reaches nothing outside."""
    return _is_ours(folder, name, written) and folder.resolve() in (folder / name).resolve().parents


def _read_record(path: Path) -> Written:
    """Without a sound record, no file is known to be ours."""
    with suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Written)
    return set()


def _nearest_folder(folder: Path, output: Path) -> Path:
    """The folder itself, or the existing one that it will be made in."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InstbenchError(f"Can't write {output}: {nearest} is not a folder. Choose another.")
    if not os.access(nearest, os.W_OK):
        raise InstbenchError(f"Can't write {output}: {nearest} is read-only. Choose another.")
    return nearest
