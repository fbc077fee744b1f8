"""One clip's values, and whether two computations of them agree."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from instbench.arrays import Floats


class Layout(NamedTuple):
    shape: tuple[int, ...]
    # Empty if the values have no names of their own.
    names: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """A name for each value, in the order of a flattened row."""
        numbers = ("_".join(str(n + 1) for n in index) for index in np.ndindex(self.shape))
        return self.names or tuple(f"value_{number}" for number in numbers)

    def matches(self, other: "Layout") -> bool:
        return self == other or (self.shape == other.shape and self.columns == other.columns)


class Row(NamedTuple):
    values: Floats
    names: tuple[str, ...] = ()

    @property
    def layout(self) -> Layout:
        return Layout(self.values.shape, self.names)


def to_row(answer: Any) -> Row:
    """From a dict of numbers, or an array or a tensor of any shape."""
    if isinstance(answer, Row):
        return answer
    if isinstance(answer, Mapping):
        values = np.array(list(answer.values()), np.float32)
        if values.ndim != 1:
            raise ValueError("a dict must hold one number for each name")
        return Row(values, tuple(map(str, answer)))
    if hasattr(answer, "detach"):
        answer = answer.detach().float().cpu().numpy()
    return Row(np.array(answer, np.float32, ndmin=1))


def agree(one: Row, other: Row, peers: Sequence[Floats], tolerance: float = 1e-3) -> bool:
    """Whether they differ only by rounding, or by `tolerance` of how much `peers` differ."""
    if not one.layout.matches(other.layout):
        return False
    alike = [values for values in peers if values.shape == one.values.shape] or [one.values]
    size = np.abs(one.values)
    allowed = tolerance * np.std(alike, axis=0, dtype=float) + 1e-5 * (size + np.median(size))
    return bool((np.abs(one.values - other.values) <= allowed).all())
