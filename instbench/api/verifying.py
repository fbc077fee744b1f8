"""Checking a dataset's audio against its manifest."""

from pathlib import Path

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, open_dataset
from instbench.data.dataset import Dataset
from instbench.data.storage import verify as verification
from instbench.data.storage.verify import Verification
from instbench.errors import count
from instbench.progress import log
from instbench.workspace import DEFAULT_DATASET


def verify(dataset: AnyDataset = DEFAULT_DATASET, audio: AnyPath | None = None) -> Verification:
    """Gives `ok`, `missing` and `corrupt`. With `audio`, finds the clips there by checksum."""
    opened = open_dataset(dataset)
    state = verification.verify(opened.workspace, opened.manifest, Path(audio) if audio else None)
    if not state.ok:
        log.info("%s", verification.how_to_get_audio(opened.manifest))
    return state


def verdict(dataset: Dataset, state: Verification) -> str:
    if state.ok:
        return f"Every clip of {dataset.manifest} matches its checksum."
    return "\n".join(
        "\n  ".join([f"{count(len(paths), 'clip')} {kind}:", *paths])
        for kind, paths in vars(state).items()
        if paths
    )
