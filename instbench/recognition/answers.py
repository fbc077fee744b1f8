"""What `predict` says of a file, and of each sound in it."""

from dataclasses import dataclass, field

from msgspec import Struct

UNKNOWN = "unknown"


class Segment(Struct, frozen=True, omit_defaults=True):
    """Times are in seconds."""

    start: float
    end: float
    # Commas separate several labels.
    label: str
    score: float
    # Only if the model's classes have families.
    family: str | None = None
    family_score: float | None = None


class Answer(Segment, frozen=True, kw_only=True):
    """A whole file, from the start of its first sound to the end of its last."""

    path: str
    scores: dict[str, float]
    # Only if there are several.
    segments: tuple[Segment, ...] = ()

    @property
    def timeline(self) -> tuple[Segment, ...]:
        return self.segments or (self,)


@dataclass(frozen=True)
class Predictions:
    answers: list[Answer]
    # Why a file or folder has no answer, by path.
    failures: dict[str, str]
    # Where each file's link or copy is, by path.
    sorted: dict[str, str] = field(default_factory=dict)
