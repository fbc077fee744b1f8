"""Stored results. A result holds predictions and their provenance, and no figure."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from instbench.data.manifest import Checksum, Header, Name, Split, Version, decode_versioned
from instbench.evaluation.recipes import Recipe
from instbench.files import sha256, write_file
from instbench.workspace import BUILT_IN, Workspace

FORMAT = 1

Origin = Literal["reference", "local", "imported"]
Prediction = str | tuple[str, str] | None


class FoldChoice(msgspec.Struct, frozen=True):
    """What a search chose within one training fold."""

    params: dict[str, Any]
    features: tuple[str, ...]


class Result(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    recipe: Name
    dataset: Name
    version: Version
    digest: Checksum
    split: Split
    # Empty for all of the dataset's classes.
    classes: tuple[str, ...] = ()
    # None for predictions submitted from another system.
    definition: Recipe | None = None
    feature_fingerprint: str = ""
    imported_features: bool = False
    model_checksum: str = ""
    libraries: dict[str, str] = field(default_factory=dict)
    seconds: Annotated[float, Meta(ge=0)] | None = None
    choices: tuple[FoldChoice, ...] = ()
    # One for each clip of those classes, in the manifest's order; None where it isn't tested.
    predictions: tuple[Prediction, ...]

    @property
    def method(self) -> bytes:
        """Equal for results of the very same recipe and code."""
        return msgspec.json.encode(
            (self.recipe, self.definition, self.feature_fingerprint, self.model_checksum),
            order="sorted",
        )

    @property
    def file_stem(self) -> str:
        subset = "." + sha256("\n".join(self.classes))[:8] if self.classes else ""
        return f"{self.recipe}.{self.split}{subset}{'' if self.definition else '.submitted'}"

    @property
    def unique_stem(self) -> str:
        return f"{self.file_stem}.{sha256(self.encode())[:8]}"

    def encode(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"


def decode_result(content: bytes, where: object) -> Result:
    return decode_versioned(content, Result, FORMAT, where)


def results_folder(workspace: Workspace, origin: Origin, name: str, digest: str) -> Path:
    root = BUILT_IN if origin == "reference" else workspace.root
    folder = "results" if origin == "local" else origin
    return root / "leaderboard" / folder / name / digest[:16]


def save_result(workspace: Workspace, result: Result, origin: Origin = "local") -> None:
    """A new run replaces the last. Imported results never replace anything."""
    stem = result.unique_stem if origin == "imported" else result.file_stem
    folder = results_folder(workspace, origin, result.dataset, result.digest)
    write_file(folder / f"{stem}.json", result.encode())


def result_files(workspace: Workspace, header: Header) -> Iterator[tuple[Origin, Path]]:
    """The results on a dataset's digest, whichever patch version they were made on."""
    origins: tuple[Origin, ...] = ("reference", "local", "imported")
    for origin in origins:
        folder = results_folder(workspace, origin, header.name, header.digest)
        yield from ((origin, path) for path in sorted(folder.glob("*.json")))
