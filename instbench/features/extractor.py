"""What the store knows of a feature set, whether it is a function, a model or only a table."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from instbench.arrays import Floats
from instbench.errors import DoesNotFit, InstbenchError, Unavailable
from instbench.files import sha256
from instbench.parallel import new_ticket, once_per_worker
from instbench.plugins import explain

# Each clip's mono samples and their rate, to each clip's dict or array of numbers.
Batch = Sequence[tuple[Floats, int]]
Transform = Callable[[Batch], Sequence[Any]]


@dataclass(frozen=True)
class Variation:
    """A change to the audio before its features: (samples, rate, rng) to (samples, rate)."""

    name: str
    apply: Callable[..., Any]
    # If so, it needn't treat the clip as a file, and may start from a set's `opening`.
    for_training: bool = False


@dataclass(frozen=True)
class Extractor:
    """It is sent to workers, so it holds the way to load a model, and never the model."""

    name: str
    fingerprint: str
    # None if the set is known only as a table.
    loader: Callable[[], Transform] | None
    params: Mapping[str, Any] = field(default_factory=dict)
    variation: Variation | None = None
    # How many clips it is worth giving `transform` at once.
    batch_size: int = 1
    runs_on: Literal["threads", "threads if few", "processes", "this thread"] = "processes"
    # The only libraries that can move its values, or None if anything may, as with users' code.
    libraries: tuple[str, ...] | None = None
    # False if the fingerprint will never come up again.
    worth_storing: bool = True
    # Gives the `Layer` of a set that is a user's file, from a dataset and the clips wanted.
    table: Callable[..., Any] | None = None
    # The sets that it joins, which the store takes one by one.
    parts: tuple["Extractor", ...] = ()
    # From samples and rate, those of the part that decides the values. Varying that is quicker.
    opening: Callable[[Floats, int], tuple[Floats, int]] | None = None
    ticket: str = field(default_factory=new_ticket, compare=False)

    @property
    def is_built_in(self) -> bool:
        return self.libraries == ()

    @property
    def stored_sets(self) -> tuple["Extractor", ...]:
        return self.parts or (self,)

    def load(self) -> Transform:
        """The work is done once in each process."""
        if not self.loader:
            raise Unavailable(
                f"{self.name} came as a table, which has values only for its own clips. New audio "
                "needs the plugin or the model that made it."
            )
        try:
            return once_per_worker(f"features {self.name}", self.ticket, self.loader)
        except InstbenchError:
            raise
        except (Exception, SystemExit) as error:
            raise InstbenchError(f"Can't load {self.name}: {explain(error)}") from error

    def transform(self, batch: Batch) -> Sequence[Any]:
        return self.load()(batch)

    def varied(self, variation: Variation) -> "Extractor":
        if self.table:
            raise DoesNotFit("A table of embeddings has no variants, as they are made from audio.")
        return replace(
            self,
            fingerprint=fingerprint_of(self.fingerprint, variation.name),
            variation=variation,
            parts=tuple(part.varied(variation) for part in self.parts),
            runs_on="processes" if self.runs_on == "threads if few" else self.runs_on,
        )


def fingerprint_of(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str))[:20]
