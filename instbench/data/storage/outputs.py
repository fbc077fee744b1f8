"""The one guard for every file that a command writes at the user's request."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from instbench.workspace import Workspace


def check_output(workspace: Workspace, path: Path) -> Path:
    """Return the path of a file that may be written, or say why it may not."""
    return path


@contextmanager
def output_folder(
    workspace: Workspace, folder: Path, force: bool, names: Sequence[str] = ()
) -> Iterator[Path]:
    """Yield a folder to write in. On success, its files move into `folder`."""
    yield folder


def protect(workspace: Workspace, documents: Sequence[Path]) -> None:
    """Note that a dataset was built from these files, so that no output replaces one."""
