"""Stored results. A result holds predictions and their provenance, and no figure."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, field

from instbench.data.documents import decode_versioned
from instbench.data.rows import Checksum, Header, Name, Version
from instbench.evaluation.recipes import Recipe, recipe_files
from instbench.files import sha256, write_file
from instbench.workspace import BUILT_IN, Workspace

FORMAT = 2

Provenance = Literal["reference", "local", "imported"]
# What stands in the place of a split when the training clips are another dataset's.
TRANSFER: Final = "transfer"


class TrainedOn(msgspec.Struct, frozen=True, kw_only=True):
    """The training side of a second test set, and how its clips and classes met the test's."""

    name: Name
    version: Version
    digest: Checksum
    # Empty for all of its classes.
    subset: tuple[str, ...] = ()
    # For each class of either dataset that takes part, what the model calls it.
    train_labels: dict[str, str]
    test_labels: dict[str, str]
    # The test dataset's rows that were dropped as copies of training clips.
    copies: tuple[Annotated[int, Meta(ge=0)], ...] = ()
    # False if, for want of audio, only checksums were compared.
    audio_compared: bool = True
    shared_groups: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.train_labels.values())))


class FoldChoice(msgspec.Struct, frozen=True):
    """What a search chose within one training fold."""

    params: dict[str, Any]
    features: tuple[str, ...]


class Result(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    recipe: Name
    dataset: Name
    version: Version
    digest: Checksum
    split: Literal["cv", "holdout", "grouped", "transfer"]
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
    predictions: tuple[str | tuple[str, ...] | None, ...]
    # For each tested clip, in that order, a score for each class; only if a figure needs them.
    scores: list[list[float]] | None = None
    trained_on: TrainedOn | None = None
    # Of the plugin or table that gave the features, if one did. An ensemble's checksums and
    # fingerprint are its members', with commas between.
    feature_checksum: str = ""

    @property
    def method(self) -> bytes:
        """Equal for results of the very same recipe and code."""
        recipe = self.definition and self.definition.method
        code = self.feature_fingerprint, self.model_checksum
        return msgspec.json.encode((self.recipe, recipe, *code))

    @property
    def file_stem(self) -> str:
        scope = self.classes
        if source := self.trained_on:
            scope = (source.name, source.digest, *source.subset)
        subset = "." + sha256("\n".join(scope))[:8] if scope else ""
        return f"{self.recipe}.{self.split}{subset}{'' if self.definition else '.submitted'}"

    @property
    def unique_stem(self) -> str:
        return f"{self.file_stem}.{sha256(self.encode())[:8]}"

    def encode(self) -> bytes:
        """In the lowest format that can hold it."""
        is_ensemble = self.definition and self.definition.ensemble
        format = FORMAT if self.scores or self.trained_on or is_ensemble else 1
        return msgspec.json.encode(msgspec.structs.replace(self, format=format)) + b"\n"


def decode_result(content: bytes, where: object) -> Result:
    return decode_versioned(content, Result, FORMAT, where)


def results_folder(workspace: Workspace, origin: Provenance, name: str, digest: str) -> Path:
    root = BUILT_IN if origin == "reference" else workspace.root
    folder = "results" if origin == "local" else origin
    return root / "leaderboard" / folder / name / digest[:16]


def save_result(workspace: Workspace, result: Result, origin: Provenance = "local") -> None:
    """A new run replaces the last. Imported results never replace anything."""
    stem = result.unique_stem if origin == "imported" else result.file_stem
    folder = results_folder(workspace, origin, result.dataset, result.digest)
    write_file(folder / f"{stem}.json", result.encode())
    if origin == "local" and result.definition and result.recipe not in recipe_files(workspace):
        write_file(_last_method_file(workspace, result), sha256(result.method))


def _last_method_file(workspace: Workspace, result: Result) -> Path:
    """A name that has no recipe's file stands for whatever last ran under it."""
    folder = results_folder(workspace, "local", result.dataset, result.digest)
    return folder / f"{result.recipe}.last"


def is_superseded(workspace: Workspace, result: Result) -> bool:
    last = _last_method_file(workspace, result)
    return last.exists() and last.read_bytes().strip() != sha256(result.method).encode()


def result_files(
    workspace: Workspace, header: Header, recipe: str = ""
) -> Iterator[tuple[Provenance, Path]]:
    """The results on a dataset's digest, whichever patch version they were made on."""
    origins: tuple[Provenance, ...] = ("reference", "local", "imported")
    for origin in origins:
        folder = results_folder(workspace, origin, header.name, header.digest)
        paths = sorted(folder.glob("*.json"))
        yield from ((origin, path) for path in paths if path.name.startswith(recipe))
