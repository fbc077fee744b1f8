"""The user's choices for a build: the options of `build-manifest`."""

from dataclasses import dataclass
from pathlib import Path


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
    aliases: Path | str | None = None
    label_separator: str | None = None
    # For labels that differ only in letter case: "merge" or "keep".
    letter_case: str | None = None
    folds: int | None = None
    seed: int | None = None
    resplit: bool = False
    skip_bad: bool = False
