"""Making datasets: from labelled audio, or from another dataset."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from instbench.api.opening import AnyDataset, identity, open_dataset
from instbench.data import deriving, mixing
from instbench.data.catalogue.building import build_known
from instbench.data.dataset import Dataset
from instbench.data.ingest import build
from instbench.data.ingest.audio_option import inheriting_audio
from instbench.data.ingest.audit import adjustments
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.source import read_source
from instbench.data.manifest import Manifest
from instbench.errors import UsageError, count, unknown_name
from instbench.progress import log
from instbench.text_tables import Table
from instbench.workspace import DEFAULT_DATASET, Workspace

Conditions = str | Sequence[str] | Mapping[str, Any] | None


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


def mix(name: str, dataset: AnyDataset = DEFAULT_DATASET, **options: int) -> Dataset:
    """Derive a two-instrument dataset. Options: `train_mixtures`, `test_mixtures`, `seed`."""
    source = open_dataset(dataset)
    return built(source.workspace, mixing.mix(source, name, **options))


def derive(
    name: str,
    dataset: AnyDataset = DEFAULT_DATASET,
    *,
    target: str | None = None,
    group_by: str | Sequence[str] | None = None,
    where: Conditions = None,
    test: Conditions = None,
    letter_case: str | None = None,
    folds: int | None = None,
    seed: int | None = None,
    resplit: bool = False,
    allow_loss: bool = False,
    clear: str | Sequence[str] | None = None,
) -> Dataset:
    """Make a dataset from another's attributes, without reading audio.

    Conditions are as on the command line, `"dynamic=pp,p"`, or a dict: `{"dynamic": ["pp", "p"]}`.
    """
    source = open_dataset(dataset)
    options = {
        "target": target,
        "group_by": [part for text in _texts(group_by) for part in text.split(",") if part.strip()],
        "where": _texts(where),
        "test": _texts(test),
        "letter_case": letter_case,
    }
    manifest = deriving.derive(
        source,
        name,
        {option: value for option, value in options.items() if value},
        folds=folds,
        seed=seed,
        resplit=resplit,
        allow_loss=allow_loss,
        clear=clear,
    )
    return built(source.workspace, manifest)


def _texts(given: Conditions) -> list[str]:
    if not isinstance(given, Mapping):
        return [given] if isinstance(given, str) else list(given or ())
    return [
        f"{attribute}={value}"
        for attribute, values in given.items()
        for value in (
            sorted(values, key=str) if isinstance(values, list | tuple | set) else [values]
        )
    ]


def built(workspace: Workspace, manifest: Manifest) -> Dataset:
    """Open a new version, and say what its data forced on the splits."""
    dataset = Dataset(workspace, manifest)
    for finding in adjustments(dataset):
        log.info("%s", finding.message)
    return dataset


def dataset_document(dataset: Dataset) -> dict[str, object]:
    manifest = dataset.manifest
    return identity(dataset) | {
        "task": dataset.task.name,
        "classes": manifest.class_counts,
        "excluded": manifest.header.excluded,
        "splits": manifest.splits,
        "official": manifest.header.official,
        "attributes": manifest.attributes,
    }


def dataset_text(dataset: Dataset) -> str:
    manifest, header = dataset.manifest, dataset.manifest.header
    splits = [split + " (official)" * (split in header.official) for split in manifest.splits]
    return (
        f"{manifest}: {count(header.clips, 'clip')}, digest {header.digest[:12]}, "
        f"splits {', '.join(splits)}\n\n"
        + Table(["class", "clips"], list(manifest.class_counts.items())).text()
    )
