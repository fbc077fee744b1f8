"""What every function does with its `dataset`, `splits` and output arguments."""

from collections.abc import Iterable
from pathlib import Path

from instbench.api import AnyPath
from instbench.data.dataset import Dataset
from instbench.errors import UsageError
from instbench.workspace import DEFAULT_DATASET, Workspace

AnyDataset = str | Dataset
Names = str | Iterable[str]


def open_dataset(dataset: AnyDataset = DEFAULT_DATASET, classes: Names = ()) -> Dataset:
    """The dataset `name` (its newest version) or `name@version`, or some of its classes."""
    if isinstance(dataset, str):
        dataset = Dataset.open(Workspace(), dataset)
    elif not isinstance(dataset, Dataset):
        raise UsageError(
            f"A dataset is a name or a Dataset, not {type(dataset).__name__}. Make one from a "
            "folder, a table or a DataFrame with instbench.build_manifest."
        )
    return dataset.only(classes)


def listed(names: Names | None) -> list[str]:
    """One name stands for a list of it."""
    return [names] if isinstance(names, str) else list(names or ())


def writable(dataset: Dataset, path: AnyPath) -> Path:
    from instbench.data.storage.outputs import check_output

    return check_output(dataset.workspace, Path(path))


def identity(dataset: Dataset) -> dict[str, object]:
    header = dataset.manifest.header
    return {key: getattr(header, key) for key in ("name", "version", "digest", "clips")}
