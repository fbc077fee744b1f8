"""The user's choices for a build: the options of `build-manifest`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# What a version records and the next inherits, with its type there. None is a local path.
RECORDED: dict[str, Any] = {
    "task": str,
    "pattern": str,
    "path_column": str,
    "label_column": str,
    "group_column": str,
    "fold_column": str,
    "start_column": str,
    "end_column": str,
    "config": str,
    "window": float,
    "aliases": dict[str, str],
    "label_separator": str,
    "letter_case": str,
}
CLEARABLE = (*RECORDED, "folds", "seed", "skip_bad", "audio")


@dataclass(frozen=True)
class BuildOptions:
    task: str | None = None
    pattern: str | None = None
    path_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    fold_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    # A Hugging Face dataset's configuration, or a workbook's sheet.
    config: str | None = None
    window: float | None = None
    audio: Path | str | None = None
    # A file, or the label that each alias stands for.
    aliases: Path | str | Mapping[str, str] | None = None
    label_separator: str | None = None
    # For labels that differ only in letter case: "merge" or "keep".
    letter_case: str | None = None
    folds: int | None = None
    seed: int | None = None
    resplit: bool = False
    skip_bad: bool = False
    allow_loss: bool = False
    # Options of the last version that this one doesn't inherit.
    clear: str | Sequence[str] | None = None

    def recorded(self) -> dict[str, Any]:
        return {name: value for name in RECORDED if (value := getattr(self, name)) is not None}
