"""Matching the rows of a submitted table with the clips that a split tests."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

from instbench.data.clip import Clip
from instbench.data.ingest.tables import PATH, Role, UserTable, named
from instbench.data.labels import label_key
from instbench.errors import InstbenchError, count, some
from instbench.evaluation.protocol import Protocol


def cells_of_tested_clips(protocol: Protocol, table: UserTable) -> list[list[str]]:
    """A row for each tested clip. Rows for the dataset's other clips are allowed, and ignored."""
    manifest = protocol.dataset.manifest
    clips = {_place(clip.path, clip.source.position): clip for clip in manifest.rows}
    places = _places(table, manifest.rows)
    tested = [protocol.dataset.clips[row] for row in protocol.rows]
    cells = {
        clips[p].name: row for p, (_, row) in zip(places, table.rows, strict=True) if p in clips
    }
    unknown = [" ".join(map(str, place)) for place in places if place not in clips]
    refuse(
        table.columns.source,
        {
            "no prediction": sorted(clip.name for clip in tested if clip.name not in cells),
            "repeated": [clips[p].name for p, n in Counter(places).items() if n > 1 and p in clips],
            f"unknown to {manifest}": list(map(repr, unknown)),
        },
    )
    rows = [cells[clip.name] for clip in tested]
    _check_version(protocol, table, tested, rows)
    return rows


def _place(path: str, position: Mapping[str, float]) -> tuple[Hashable, ...]:
    # To the millisecond, as other programs round times.
    return path, *(round(value + 1e-7, 3) for value in position.values())


def _places(table: UserTable, clips: Sequence[Clip]) -> list[tuple[Hashable, ...]]:
    exact = {clip.path for clip in clips}
    whole, by_name = _unambiguous(exact, label_key), _unambiguous(exact, _file_name)

    def resolve(written: str) -> str:
        """Another program may give a file's full path, or its name alone."""
        parts = written.replace("\\", "/").removeprefix("./").split("/")
        for ending in ("/".join(parts[start:]) for start in range(len(parts))):
            if path := ending if ending in exact else whole.get(label_key(ending)):
                return path
        return by_name.get(label_key("/".join(parts)), written)

    path_column = table.columns.require(PATH)
    keys = dict.fromkeys(key for clip in clips for key in clip.source.position)
    columns = {key: table.columns.require(Role(key, key, key)) for key in keys}
    return [
        _place(resolve(row[path_column]), {k: number(row[c]) for k, c in columns.items() if row[c]})
        for _, row in table.rows
    ]


def _file_name(path: str) -> str:
    return label_key(path.rpartition("/")[2])


def _unambiguous(paths: Collection[str], key: Callable[[str], str]) -> dict[str, str]:
    counts = Counter(keys := list(map(key, paths)))
    return {each: path for each, path in zip(keys, paths, strict=True) if counts[each] == 1}


def _check_version(
    protocol: Protocol, table: UserTable, clips: Sequence[Clip], rows: Sequence[list[str]]
) -> None:
    """A table that states checksums or folds must have those of this version."""
    header, folds = table.columns.names, protocol.fold_names
    faults = {}
    for column in named(header, "sha256"):
        pairs = zip(clips, rows, strict=True)
        faults["another sha256"] = [c.name for c, row in pairs if row[column].lower() != c.id]
    # An attribute called `fold` is the source's own column, not this split's.
    own = [] if named(protocol.dataset.manifest.attributes, "fold") else named(header, "fold")
    for column in named(header, protocol.split) or own:
        stated = [label_key(row[column]).removesuffix(".0") for row in rows]
        # Folds may be numbered from 1, or renamed: it is who shares a fold that counts.
        usual = dict(
            pair for pair, _ in Counter(zip(folds, stated, strict=True)).most_common()[::-1]
        )
        owner = {name: fold for fold, name in usual.items()}
        faults[f"another {protocol.split} fold"] = [
            clip.name
            for clip, fold, name in zip(clips, folds, stated, strict=True)
            if usual[fold] != name or owner[name] != fold or name == "train"
        ]
    refuse(
        table.columns.source,
        faults,
        f"\nIt was made on another split than {protocol.split}, or another version than "
        f"{protocol.dataset.manifest}, so its models may have trained on these test clips. Give "
        "its own to --split and --dataset.",
    )


def number(cell: str) -> float:
    """With a decimal point or comma, or true or false; otherwise NaN."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(cell.lower(), math.nan)


def refuse(source: object, faults: Mapping[str, Sequence[str]], ending: str = "") -> None:
    lines = [
        f"\n  {fault}: {count(len(c), 'clip')} ({some(c)})" for fault, c in faults.items() if c
    ]
    if lines:
        raise InstbenchError(f"{source} can't be scored:{''.join(lines[:20])}{ending}")
