"""A dataset's clips as the columns of a table, for every export."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from instbench.data.clip import Clip
from instbench.data.rows import SPLITS

if TYPE_CHECKING:
    from instbench.data.dataset import Dataset

Columns = dict[str, list[Any]]


def place_columns(clips: Sequence[Clip]) -> Columns:
    """What names each clip: its path and, where any clip is a segment, its start and end."""
    positions = [clip.source.position for clip in clips]
    names = dict.fromkeys(name for position in positions for name in position)
    columns: Columns = {"path": [clip.path for clip in clips]}
    return columns | {name: [position.get(name) for position in positions] for name in names}


def attribute_columns(clips: Sequence[Clip], names: Sequence[str]) -> Columns:
    return {name: [clip.attributes.get(name) for clip in clips] for name in names}


def beside(columns: Columns, more: Mapping[str, list[Any]], prefix: str) -> Columns:
    """Both sets of columns. A user's name that is taken already gets the prefix."""
    joined = dict(columns)
    for name, cells in more.items():
        while name in joined:
            name = prefix + name
        joined[name] = cells
    return joined


def clip_columns(dataset: "Dataset") -> Columns:
    """Format 1's columns keep their order, and the rest follow. A gap is None."""
    clips, labels = dataset.clips, dataset.task.columns(dataset.targets, dataset.classes)
    place = place_columns(clips)
    columns: Columns = {"path": place.pop("path")}
    if labels.keys() != set(dataset.classes):
        columns["label"] = labels.pop("label")
    columns |= {"group": dataset.groups, "sha256": [clip.id for clip in clips]}
    columns |= {split: [getattr(clip, split) for clip in clips] for split in SPLITS} | place
    columns = beside(columns, labels, "label_")
    return beside(columns, attribute_columns(clips, dataset.manifest.attributes), "attribute_")
