"""Tables that describe the same files, such as one of labels and one of splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from instbench.data.ingest.readers.finding import Found
from instbench.data.ingest.readers.frame import Frame, all_plain
from instbench.data.ingest.tables import named


@dataclass
class InnerTable:
    # Relative to the source.
    name: str
    frame: Frame
    cells: list[str]
    found: Found

    @property
    def files(self) -> set[str]:
        return set(self.found.files.values())


class Mismatch(Exception):
    """Why two tables can't be read as one."""


def layers(tables: Sequence[InnerTable]) -> list[list[InnerTable]]:
    """Each table joins the first layer whose files it doesn't mostly repeat."""
    found: list[tuple[list[InnerTable], set[str]]] = []
    for table in tables:
        own = table.files
        for layer, files in found:
            if 2 * len(own & files) <= min(len(own), len(files)):
                layer.append(table)
                files |= own
                break
        else:
            found.append(([table], own))
    return [layer for layer, _ in found]


def join(frame: Frame, files: Sequence[str], others: Sequence[InnerTable], partial: bool) -> None:
    """Add the others' columns to a frame whose rows are these files. Shared columns must agree.

    With `partial`, the others may omit files, as long as they add no column.
    """
    other = Frame.stacked("", [table.frame for table in others])
    theirs = files_of(others)
    unshared = (set(theirs) - set(files) if partial else set(theirs) ^ set(files)) - {""}
    if unshared:
        raise Mismatch(f"only one names {min(unshared)}")
    for column, name in enumerate(other.free):
        if not name or name.startswith("Unnamed: "):
            continue
        values = _by_file(theirs, other.cells[column])
        if shared := named(frame.names, name):
            ours = _by_file(files, frame.cells[shared[0]])
            if differing := [file for file in values if values[file] != ours[file]]:
                raise Mismatch(f"they differ in {name!r} for {differing[0]}")
        elif odd := [file for file in files if file and len(values.get(file, ())) != 1]:
            raise Mismatch(f"{others[0].name} has no single {name!r} for {odd[0]}")
        else:
            frame.names.append(name)
            # A row with no file is refused later, and for that reason.
            anything = next(iter(values.values()), {""})
            frame.cells.append([min(values.get(file, anything)) for file in files])


def files_of(tables: Sequence[InnerTable]) -> list[str]:
    """Each row's file; blank if it has none."""
    return [table.found.files.get(cell, "") for table in tables for cell in table.cells]


def _by_file(files: Sequence[str], cells: Sequence[str]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for file, cell in zip(files, all_plain(cells), strict=True):
        if file:
            values[file].add(cell)
    return values
