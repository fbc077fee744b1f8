"""A table of text by column, whatever it came from. Each column is taken for one purpose."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from instbench.data.ingest.table_formats import cell_text, plain
from instbench.data.ingest.tables import Columns, UserTable, named
from instbench.data.labels import label_key
from instbench.data.rows import SPLITS
from instbench.errors import InstbenchError, count

# Given for a column's name, it says that the table has no such column.
NO_COLUMN = "none"
# A column whose name starts so is an attribute, whatever else it looks like.
ATTRIBUTE_PREFIX = "attribute_"


@dataclass
class Frame:
    source: object
    names: list[str]
    cells: list[Sequence[str]]
    # Where a row is, for messages.
    place: Callable[[int], str]
    size: int
    taken: set[int] = field(default_factory=set)

    @classmethod
    def of_table(cls, table: UserTable) -> Self:
        lines, source = [line for line, _ in table.rows], table.columns.source
        names = list(table.columns.names)
        cells: list[Sequence[str]] = [
            [row[column] for _, row in table.rows] for column in range(len(names))
        ]
        return cls(source, names, cells, lambda row: f"{source}, line {lines[row]}", len(lines))

    @classmethod
    def of_columns(cls, source: object, columns: Sequence[tuple[Any, list[Any]]]) -> Self:
        names = [str(name) for name, _ in columns]
        cells: list[Sequence[str]] = [list(map(cell_text, values)) for _, values in columns]
        size = len(cells[0]) if cells else 0
        return cls(source, names, cells, lambda row: f"{source}, row {row}", size)

    @classmethod
    def stacked(cls, source: object, frames: Sequence[Self]) -> Self:
        """One below another, with the columns that aren't taken, matched by name."""
        if len(frames) == 1:
            return frames[0]
        names = {
            label_key(name): name
            for frame in frames
            for column, name in enumerate(frame.names)
            if column not in frame.taken
        }
        cells: list[Sequence[str]] = [
            [cell for frame in frames for cell in frame._column_or_blanks(name)]
            for name in names.values()
        ]

        def place(row: int) -> str:
            for frame in frames:
                if row < frame.size:
                    break
                row -= frame.size
            return frame.place(row)

        return cls(source, list(names.values()), cells, place, sum(f.size for f in frames))

    def _column_or_blanks(self, name: str) -> Sequence[str]:
        found = named(self.names, name)
        return self.cells[found[0]] if found else [""] * self.size

    @cached_property
    def exported(self) -> bool:
        """In our own export a column's name is its role, and all others are attributes."""
        return all(named(self.names, name) for name in ("sha256", *SPLITS))

    @property
    def columns(self) -> Columns:
        return Columns(self.source, self.names)

    @property
    def free(self) -> list[str]:
        """The header, blank where a column is taken or can only be an attribute."""
        return [
            "" if column in self.taken or name.startswith(ATTRIBUTE_PREFIX) else name
            for column, name in enumerate(self.names)
        ]

    def take(self, column: int) -> Sequence[str]:
        self.taken.add(column)
        return self.cells[column]

    def take_named(self, name: str) -> Sequence[str] | None:
        found = named(self.free, name)
        return self.take(found[0]) if found else None

    def declined(self, chosen: str | None) -> bool:
        return chosen == NO_COLUMN and not named(self.names, NO_COLUMN)

    def title(self, *columns: int) -> str:
        """`the column 'a'`, `the columns 'a' and 'b'`."""
        *others, last = (repr(self.names[column]) for column in columns)
        return f"the columns {', '.join(others)} and {last}" if others else f"the column {last}"

    def refusal(self, column: int, rows: Sequence[int], advice: str) -> InstbenchError:
        """An error that names the first of some faulty cells, and counts the others."""
        cell = self.cells[column][rows[0]]
        more = f" ({count(len(rows), 'such row')})" * (len(rows) > 1)
        fault = f"has {cell!r}" if cell else "is blank"
        return InstbenchError(
            f"{self.place(rows[0])}: {self.title(column)} {fault}{more}. {advice}"
        )

    def converted(self, column: int, convert: Callable[[str], Any], advice: str) -> list[Any]:
        """Take a column, converting each distinct cell once. ValueError marks a faulty one."""
        cells, values = self.take(column), {}
        for cell in set(cells):
            try:
                values[cell] = convert(cell)
            except ValueError:
                continue
        if faulty := [row for row, cell in enumerate(cells) if cell not in values]:
            raise self.refusal(column, faulty, advice)
        return [values[cell] for cell in cells]


def all_plain(cells: Sequence[str]) -> list[str]:
    texts = {cell: plain(cell) for cell in set(cells)}
    return [texts[cell] for cell in cells]


def equivalent(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether two columns divide the rows in the same way."""
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
