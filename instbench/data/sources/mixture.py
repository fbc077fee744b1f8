"""Two other sources, played together."""

from collections.abc import Mapping
from typing import Any, Self

from instbench.audio import Audio
from instbench.audio.mixing import RATE, RENDERER_VERSION, render
from instbench.data.rows import Parent, Row
from instbench.data.sources.base import Disk, Source
from instbench.files import sha256


class Mixture(Source, frozen=True, gc=False):
    # Each with its gain, in tenths of a decibel.
    voices: tuple[tuple[Source, int], ...]

    @classmethod
    def from_row(cls, row: Row, parts: Mapping[str, Source]) -> Self:
        if len(row.parents) != 2 or any(parent.sha256 not in parts for parent in row.parents):
            raise ValueError("it is not a mixture of two rows that are listed")
        mixture = cls(tuple((parts[p.sha256], round(10 * p.gain_db)) for p in row.parents))
        if mixture.id != row.sha256 or mixture._parents != row.parents:
            raise ValueError("its sha256 is not that of its parents and gains")
        return mixture

    def row_keys(self) -> dict[str, Any]:
        return {"sha256": self.id, "sample_rate": RATE, "channels": 1, "parents": self._parents}

    @property
    def _parents(self) -> tuple[Parent, ...]:
        return tuple(Parent(part.id, gain / 10) for part, gain in self.voices)

    @property
    def id(self) -> str:
        voices = " ".join(f"{part.id} {gain}" for part, gain in self.voices)
        return sha256(f"mixture {RENDERER_VERSION} {voices}")

    @property
    def parts(self) -> tuple[Source, ...]:
        return tuple(part for part, _ in self.voices)

    def audio(self, disk: Disk) -> Audio:
        return render([p.audio(disk) for p in self.parts], [gain / 10 for _, gain in self.voices])


SOURCE = Mixture
