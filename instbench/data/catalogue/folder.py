"""What an entry's reader is given: the files of a dataset, however they were nested."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from instbench.data.ingest.tables import find_table, named
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError, some

Value = TypeVar("Value")


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        # The tables that were found, which no output may replace.
        self.documents: list[Path] = []

    @cached_property
    def names(self) -> list[str]:
        """Every file, relative to `root`."""
        return visible_files(self.root)

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.names:
            index[name.rpartition("/")[2]].append(name)
        return dict(index)

    def find(self, path: str) -> str | None:
        """The file that the publisher has at `path`: the one whose path ends most like it."""
        found = self._by_file_name.get(path.rpartition("/")[2], [])
        if len(found) < 2:
            return found[0] if found else None
        parts = path.split("/")
        endings = ["/" + "/".join(parts[depth:]) for depth in range(len(parts))]
        likeness = [sum(map(f"/{name}".endswith, endings)) for name in found]
        best = [name for name, alike in zip(found, likeness, strict=True) if alike == max(likeness)]
        if len(best) > 1:
            raise InstbenchError(
                f"{self.root} holds {posixpath.basename(path)} more than once: {some(best, 3)}. "
                "Give a folder with one copy of the dataset."
            )
        return best[0]

    def tables(self, name: str) -> list[Path]:
        """The files of that name: in the folder or else beside it, as in mirdata's layout."""
        beside = [self.root.parent / name, self.root.parent / "annotation" / name]
        found = [self.root / path for path in self._by_file_name.get(name, [])]
        found = found or [path for path in beside if path.is_file()]
        self.documents += found
        return found

    def table(self, name: str) -> Path:
        if not (found := self.tables(name)):
            raise InstbenchError(f"{self.root} has no {name}. Put the publisher's file there.")
        return min(found, key=lambda path: len(path.parts))

    def rows(self, name: str, columns: Sequence[str]) -> list[list[str]]:
        """Some columns of a table. `a|b` is a column that goes by either name."""

        def places(header: Sequence[str]) -> list[list[int]]:
            return [[at for one in c.split("|") for at in named(header, one)] for c in columns]

        path = self.table(name)
        table = find_table(path, lambda header: int(all(places(header))))
        if not table:
            raise InstbenchError(
                f"{path} lacks one of the columns {some(columns)}. Restore the publisher's file."
            )
        chosen = [found[0] for found in places(table.columns.names)]
        return [[cells[column] for column in chosen] for _, cells in table.rows]


def one_of(choices: Mapping[str, Value], cell: str, where: object) -> Value:
    """What a cell of the publisher's stands for."""
    if cell not in choices:
        raise InstbenchError(
            f"{where}: {cell!r} is none of {some(choices, 20)}. Restore the publisher's file."
        )
    return choices[cell]
