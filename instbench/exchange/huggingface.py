"""A dataset in the form that `datasets.load_dataset` opens, without torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from instbench.data import card
from instbench.data.dataset import Dataset
from instbench.data.splits import SIDES
from instbench.errors import InstbenchError
from instbench.exchange.arrow import ArrowView
from instbench.features.store import FeatureTable
from instbench.files import scratch_folder, write_file
from instbench.text_tables import Table, markdown_text

_SIGNATURE = "Exported by instbench."
_COLUMNS = (
    "`cv` and `grouped` are fold numbers from 0: test on one fold, and train on the others. A clip "
    "with no `grouped` fold is never tested. `sha256` is the checksum of the audio file. Audio, "
    "where included, is left undecoded: read its `bytes` with soundfile or PyAV."
)


def to_dataset(dataset: Dataset, with_audio: bool) -> Any:
    import datasets
    import pyarrow as pa

    view = ArrowView(dataset, (), with_audio, numbered_labels=True)
    return datasets.Dataset(pa.Table.from_batches(view.batches(range(len(dataset))), view.schema))


def write_huggingface(
    dataset: Dataset, tables: Sequence[FeatureTable], folder: Path, with_audio: bool
) -> None:
    readme = folder / "README.md"
    ours = readme.is_file() and _SIGNATURE.encode() in readme.read_bytes()
    if folder.exists() and not ours and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise InstbenchError(f"{folder} holds other files. Export to a new or empty folder.")
    view = ArrowView(dataset, tables, with_audio, numbered_labels=True)
    rows = {s: [row for row, clip in enumerate(dataset.clips) if clip.holdout == s] for s in SIDES}
    files = {side: f"data/{side}.parquet" for side in SIDES if rows[side]}
    with scratch_folder(folder.absolute().parent) as scratch:
        for side in files:
            view.write_parquet(rows[side], scratch / side)
        (folder / "data").mkdir(parents=True, exist_ok=True)
        for side, name in files.items():
            (scratch / side).replace(folder / name)
    write_file(readme, _card(dataset, {str(side): name for side, name in files.items()}))


def _card(dataset: Dataset, files: dict[str, str]) -> str:
    splits = [{"split": side, "path": name} for side, name in files.items()]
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
        f"{_SIGNATURE} {_COLUMNS}",
        Table(["class", "clips"], list(dataset.manifest.class_counts.items())).markdown(),
        "## Licences and credits",
        Table(["credit", "licence", "clips"], card.credits(dataset)).markdown(),
    ]
    return "\n\n".join(parts) + "\n"
