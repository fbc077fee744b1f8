"""A dataset's clips as the columns of a table, for every export."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from instbench.data.clip import Clip
from instbench.data.ingest.flags import holds_flags
from instbench.data.labels import label_key
from instbench.data.rows import SPLITS

if TYPE_CHECKING:
    from instbench.data.dataset import Dataset

Columns = dict[str, list[Any]]
# A flag says whether a clip has one class: 1, 0, or a gap where nobody listened for it.
Kind = Literal["text", "class", "flag", "fold", "seconds"]

# Names with a meaning in some export, which a class or an attribute has in none.
_MEANINGFUL = ["label", "label2", "start", "end", "cut_from", "license", "credit", "audio"]
_MEANINGFUL += [f"{split}_name" for split in SPLITS]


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
    names = free_names(more, columns, prefix)
    return columns | {names[name]: cells for name, cells in more.items()}


def free_names(wanted: Collection[str], taken: Iterable[str], prefix: str) -> dict[str, str]:
    """What to call each column. Readers ignore letter case, so it tells none from a taken one."""
    keys, names = set(map(label_key, taken)), {}
    used = set(wanted)
    for name in wanted:
        free = name
        while label_key(free) in keys or (free != name and free in used):
            free = prefix + free
        used.add(free)
        names[name] = free
    return names


@dataclass(frozen=True)
class ClipTable:
    """A gap is None."""

    columns: Columns
    kinds: dict[str, Kind]


def clip_table(dataset: "Dataset", reserved: Iterable[str] = ()) -> ClipTable:
    """Format 1's columns keep their order, and the rest follow. None takes a `reserved` name."""
    clips, labels = dataset.clips, dataset.task.columns(dataset.targets, dataset.classes)
    # The other form of labels is a column for each class.
    named = any(isinstance(cell, str) for cell in labels.get("label", ()))
    table = ClipTable({}, {})

    def add(kind: Kind, columns: Columns) -> None:
        table.columns.update(columns)
        table.kinds.update(dict.fromkeys(columns, kind))

    def add_users(kind: Kind, columns: Columns, prefix: str) -> None:
        # A reader takes one prefix off, and takes a column of flags for a class.
        unclear = [name for name in columns if name.startswith(prefix)]
        if kind == "text" and not named:
            unclear += [name for name, cells in columns.items() if holds_flags(filter(None, cells))]
        names = free_names(columns, [*table.columns, *_MEANINGFUL, *reserved, *unclear], prefix)
        add(kind, {names[name]: cells for name, cells in columns.items()})

    place = place_columns(clips)
    add("text", {"path": place.pop("path")})
    add("class", {"label": labels.pop("label")} if named else {})
    add("text", {"group": dataset.groups, "sha256": [clip.id for clip in clips]})
    for split in SPLITS:
        add("text" if split == "holdout" else "fold", {split: [getattr(c, split) for c in clips]})
    add("class", labels if named else {})
    add("seconds", place)
    for split, names in dataset.manifest.header.fold_names.items():
        official = dict(enumerate(names))
        add("text", {f"{split}_name": [official.get(fold) for fold in table.columns[split]]})
    add_users("flag", {} if named else labels, "label_")
    add_users("text", attribute_columns(clips, dataset.manifest.attributes), "attribute_")
    return table


def clip_columns(dataset: "Dataset") -> Columns:
    return clip_table(dataset).columns
