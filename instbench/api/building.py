"""Making a dataset from labelled audio."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from instbench.api.describing import built
from instbench.data.catalogue.building import build_known
from instbench.data.dataset import Dataset
from instbench.data.ingest import build
from instbench.data.ingest.audio_option import inheriting_audio
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.source import read_source
from instbench.errors import UsageError, unknown_name
from instbench.workspace import Workspace


def build_manifest(source: Any = None, name: str | None = None, **options: Any) -> Dataset:
    """Build a dataset's next version from a folder, a table, a Hub dataset or a DataFrame.

    The options are the command's, as in `skip_bad=True`.
    """
    for unknown in sorted(options.keys() - BuildOptions.__dataclass_fields__.keys()):
        raise UsageError(unknown_name("option", unknown, BuildOptions.__dataclass_fields__))
    workspace = Workspace()
    if known := build_known(workspace, source, name, BuildOptions(**options)):
        return built(workspace, known)
    name, read = name or _name_of(source), partial(read_source, workspace, source)
    with inheriting_audio(workspace, name, source, BuildOptions(**options)) as chosen:
        manifest = build.build_manifest(workspace, name, read, chosen)
    return built(workspace, manifest)


def _name_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        raise UsageError('A table in memory has no name. Give one, as in name="mine".')
    path = Path(source).resolve()
    return re.sub(r"[^\w.+-]+", "-", path.stem if path.is_file() else path.name).strip(".+-")
