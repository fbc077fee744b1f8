"""Sending a dataset to other people, and receiving one."""

import os
from pathlib import Path
from typing import Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, identity, listed, open_dataset
from instbench.api.verifying import verdict, verify
from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError, UsageError, count, unknown_name
from instbench.workspace import DEFAULT_DATASET, Workspace


def export(
    path: AnyPath, dataset: AnyDataset = DEFAULT_DATASET, format: str | None = None, **options: Any
) -> Path:
    """Share a dataset. The options are the command's, as in `with_features=True`."""
    from instbench.exchange import exporting

    known = exporting.export.__kwdefaults__ or {}
    for unknown in sorted(options.keys() - known.keys()):
        raise UsageError(unknown_name("option", unknown, known))
    options |= {key: listed(options.get(key)) for key in ("features", "creator")}
    return exporting.export(open_dataset(dataset), Path(path), format, **options)


def import_bundle(
    source: AnyPath,
    checksum: str | None = None,
    name: str | None = None,
    audio: AnyPath | None = None,
) -> Dataset:
    """Add a bundle to the workspace. With `audio`, its clips are found there by checksum."""
    return receive_bundle(source, checksum, name, audio)[0]


def receive_bundle(
    source: AnyPath, checksum: str | None, name: str | None, audio: AnyPath | None
) -> tuple[Dataset, dict[str, Any], str]:
    """The same, with an account of what arrived: for a program, and in words."""
    from instbench.exchange import importing

    if audio and not os.path.isdir(audio):
        raise InstbenchError(f"{audio} is not a folder, so nothing was imported.")
    workspace = Workspace()
    imported = importing.import_bundle(workspace, os.fspath(source), checksum, name)
    dataset = Dataset(workspace, imported.manifest)
    document = identity(dataset) | {k: v for k, v in vars(imported).items() if k != "manifest"}
    text = (
        f"Imported {dataset}: {count(len(dataset), 'clip')}, digest {dataset.digest[:12]}, "
        f"{count(imported.audio, 'audio file')}, {count(imported.results, 'result')}, "
        f"features: {', '.join(imported.features) or 'none'}."
    )
    if audio:
        state = verify(dataset, audio)
        return dataset, document | vars(state), f"{text}\n{verdict(dataset, state)}"
    return dataset, document, text


def to_huggingface(dataset: AnyDataset = DEFAULT_DATASET, with_audio: bool = False) -> Any:
    """A `datasets.Dataset` with ClassLabel and fold columns, in the order of the clips."""
    from instbench.exchange.huggingface import to_dataset

    return to_dataset(open_dataset(dataset), with_audio)
