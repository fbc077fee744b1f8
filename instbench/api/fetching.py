"""Getting a dataset's audio."""

import os
from pathlib import Path

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, open_dataset
from instbench.data.catalogue.fetching import fetch_audio, fetch_named
from instbench.data.storage.fetch import Fetched
from instbench.workspace import DEFAULT_DATASET, Workspace


def fetch(dataset: AnyDataset = DEFAULT_DATASET, mirror: AnyPath | None = None) -> Path:
    """Get the audio that is missing or corrupt, and return its folder.

    A dataset of the catalogue that isn't here yet is also built.
    """
    fetched = try_fetching(dataset, mirror)
    fetched.check()
    return fetched.folder


def try_fetching(dataset: AnyDataset, mirror: AnyPath | None) -> Fetched:
    """The same, but clips that didn't arrive are listed, and raise nothing."""
    place = os.path.expanduser(mirror) if mirror else None
    if isinstance(dataset, str):
        return fetch_named(Workspace(), dataset, place)
    opened = open_dataset(dataset)
    return fetch_audio(opened.workspace, opened.manifest, place)
