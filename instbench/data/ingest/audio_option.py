"""Inheriting `--audio`. It is a local path, so it is kept beside the manifest and not in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from instbench.data.ingest.options import CLEARABLE, BuildOptions
from instbench.data.inheriting import cleared_options
from instbench.files import sha256, write_file
from instbench.progress import log
from instbench.workspace import Workspace


@contextmanager
def inheriting_audio(
    workspace: Workspace, name: str, source: object, options: BuildOptions
) -> Iterator[BuildOptions]:
    """The options, with the folder of the last build of this name from this very source.

    Another table may use the same file names for other audio, so it inherits none.
    """
    if not isinstance(source, str | os.PathLike):
        yield options
        return
    key = sha256(os.fsencode(f"{name}\n{Path(source).resolve()}"))
    note = workspace.private / "audio-options" / key
    is_cleared = "audio" in cleared_options(options.clear, CLEARABLE)
    if not (options.audio or is_cleared) and note.is_file():
        folder = os.fsdecode(note.read_bytes())
        if os.path.isdir(folder):
            log.info("As before: --audio %s (--clear audio drops it).", folder)
            options = replace(options, audio=folder)
    yield options
    if options.audio:
        write_file(note, os.fsencode(Path(options.audio).resolve()))
    elif is_cleared:
        note.unlink(missing_ok=True)
