"""Making a dataset from another, without reading audio."""

from collections.abc import Mapping, Sequence
from typing import Any

from instbench.api.describing import built
from instbench.api.opening import AnyDataset, open_dataset
from instbench.data import deriving, mixing
from instbench.data.dataset import Dataset
from instbench.workspace import DEFAULT_DATASET

Conditions = str | Sequence[str] | Mapping[str, Any] | None


def mix(name: str, dataset: AnyDataset = DEFAULT_DATASET, **options: Any) -> Dataset:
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
