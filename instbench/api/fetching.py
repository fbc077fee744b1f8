"""Getting a dataset's audio."""

import os
from pathlib import Path

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, open_dataset
from instbench.data.storage import fetch as fetching
from instbench.workspace import DEFAULT_DATASET


def fetch(dataset: AnyDataset = DEFAULT_DATASET, mirror: AnyPath | None = None) -> Path:
    """Get the audio that is missing or corrupt, and return its folder."""
    fetched = try_fetching(dataset, mirror)
    fetched.check()
    return fetched.folder


def try_fetching(dataset: AnyDataset, mirror: AnyPath | None) -> fetching.Fetched:
    """The same, but clips that didn't arrive are listed, and raise nothing."""
    opened = open_dataset(dataset)
    return fetching.fetch(opened.workspace, opened.manifest, os.fspath(mirror) if mirror else None)
