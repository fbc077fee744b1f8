"""Filing a sample library by class. Nothing is moved, and nothing is replaced."""

import filecmp
import itertools
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from instbench.data.storage.outputs import check_output
from instbench.errors import InstbenchError
from instbench.files import atomic, sha256
from instbench.recognition.answers import Answer
from instbench.workspace import Workspace

# What some file system forbids, hides or takes for a path; and %, which spells those out.
_NOT_PLAIN = re.compile(
    r'[\x00-\x1f\x7f/\\:*?"<>|%]|^[. ]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).', re.I
)
_LONGEST_NAME_BYTES = 200


def folder_name(label: str) -> str:
    name = _NOT_PLAIN.sub(lambda found: f"%{ord(found[0]):02X}", label) or "no label"
    if len(name.encode()) <= _LONGEST_NAME_BYTES:
        return name
    return f"{name.encode()[:_LONGEST_NAME_BYTES].decode(errors='ignore')}-{sha256(label)[:8]}"


def check_folder(workspace: Workspace, folder: Path) -> None:
    """Whether new audio may be put there. No such file exists, so only its place is judged."""
    stand_in = folder / f"{os.urandom(8).hex()}.wav"
    try:
        check_output(workspace, stand_in)
    except InstbenchError as error:
        raise InstbenchError(str(error).replace(str(stand_in), f"{folder}{os.sep}")) from None


def sort_into(
    workspace: Workspace, answers: Sequence[Answer], folder: Path, copy: bool
) -> dict[str, str]:
    """Where each file's link or copy is. One that is there already is left as it is."""
    folders = {each.label: folder / folder_name(each.label) for each in answers}
    for own in folders.values():
        check_folder(workspace, own)
    return {each.path: str(_file(Path(each.path), folders[each.label], copy)) for each in answers}


def _file(source: Path, folder: Path, copy: bool) -> Path:
    numbered = (f"{source.stem} ({number}){source.suffix}" for number in itertools.count(2))
    names = itertools.chain([source.name], numbered)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while not _placed(source, target := folder / next(names), copy):
            pass
    except OSError as error:
        advice = "" if copy else " If that drive has no links, add --copy."
        raise InstbenchError(f"Can't put {source} in {folder}: {error.strerror}.{advice}") from None
    return target


def _placed(source: Path, target: Path, copy: bool) -> bool:
    """False if something else has the name. Both ways of taking it fail rather than replace."""
    try:
        if not copy:
            target.symlink_to(source.resolve())
            return True
        target.touch(exist_ok=False)
    except FileExistsError:
        # A link is no copy: its audio goes when the original does.
        if not target.is_file() or (copy and target.is_symlink()):
            return False
        return target.samefile(source) or filecmp.cmp(source, target, False)
    try:
        with atomic(target, brief=True) as draft:
            shutil.copyfile(source, draft)
    except BaseException:
        target.unlink()
        raise
    return True
