"""A dataset in the form that `datasets.load_dataset` opens, without torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from instbench.data import card
from instbench.data.dataset import Dataset
from instbench.data.rows import Side
from instbench.exchange.arrow import ArrowView
from instbench.features.table import FeatureTable
from instbench.files import write_file
from instbench.text_tables import Table, markdown_text

_CARD = "README.md"
_COLUMNS = (
    "Exported by instbench. `cv` and `grouped` are fold numbers from 0: test on one fold, and "
    "train on the others. A clip with no `grouped` fold is never tested. `sha256` identifies the "
    "clip; for a whole file it is the file's checksum. Audio, where included, is left undecoded: "
    "read its `bytes` with soundfile or PyAV."
)
_KINDS = {
    "seconds": "`start` and `end` are seconds in the file `path`. `audio` is that stretch alone.",
    "flag": "Each class has a column: 1 for present, 0 for absent, and null for unobserved.",
}


def to_dataset(dataset: Dataset, with_audio: bool) -> Any:
    import datasets

    view = ArrowView(dataset, (), with_audio, numbered_labels=True)
    rows, batches = zip(*view.batches(), strict=True)
    table = datasets.Dataset(pa.Table.from_batches(batches, view.schema))
    order = np.concatenate(rows).argsort()
    return table if (np.diff(order) == 1).all() else table.select(order)


def huggingface_files(dataset: Dataset) -> list[str]:
    return [_CARD, *map(_file, _sides(dataset))]


def write_huggingface(
    dataset: Dataset, tables: Sequence[FeatureTable], folder: Path, with_audio: bool
) -> None:
    view = ArrowView(dataset, tables, with_audio, numbered_labels=True)
    view.write_parquet(folder, [_file(clip.holdout) for clip in dataset.clips])
    write_file(folder / _CARD, _card(view))


def _sides(dataset: Dataset) -> list[Side]:
    present = {clip.holdout or "train" for clip in dataset.clips}
    return [side for side in get_args(Side) if side in present]


def _file(side: Side | None) -> str:
    return f"data/{side or 'train'}.parquet"


def _card(view: ArrowView) -> str:
    dataset, kinds = view.dataset, set(view.clips.kinds.values())
    splits = [{"split": side, "path": _file(side)} for side in _sides(dataset)]
    metadata = {
        "pretty_name": str(dataset.manifest),
        "license": "other",
        "task_categories": ["audio-classification"],
        "configs": [{"config_name": "default", "data_files": splits}],
    }
    # JSON values are YAML values.
    front_matter = "".join(f"{key}: {json.dumps(value)}\n" for key, value in metadata.items())
    parts = [
        f"---\n{front_matter}---",
        f"# {markdown_text(str(dataset.manifest))}",
        *map(markdown_text, card.description(dataset)),
        " ".join([_COLUMNS, *(words for kind, words in _KINDS.items() if kind in kinds)]),
        Table(["class", "clips"], list(dataset.manifest.class_counts.items())).markdown(),
        "## Licences and credits",
        Table(["credit", "licence", "clips"], card.credits(dataset)).markdown(),
    ]
    return "\n\n".join(parts) + "\n"
