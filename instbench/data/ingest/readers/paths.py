"""What a path says: its name in a manifest, its side, and what a pattern finds in it."""

import os
import re
import unicodedata
from collections.abc import Sequence

from msgspec.structs import replace

from instbench.data.ingest.listing import Entry
from instbench.data.labels import label_key
from instbench.data.rows import Exclusion, Side
from instbench.errors import UsageError

_TRAIN = {"train", "training"}
_TEST = {"test", "testing", "eval", "evaluation"}
_VALIDATION = {"val", "valid", "validation", "dev"}


def clip_path(relative: str) -> str:
    """A file's name as a manifest holds it: the same text on every system and in every locale."""
    if relative.isascii() and "\\" not in relative and ":" not in relative[:2]:
        return relative
    text = os.fsencode(relative).decode("utf-8", "backslashreplace").replace("\\", "%")
    return re.sub(r"\A(\w):", r"\1%", unicodedata.normalize("NFC", text))


def official_sides(names: set[str]) -> dict[str, Side]:
    """The hold-out side that each name like `train` stands for; none unless both sides occur.

    Validation data counts as training data, unless there is no test set.
    """
    keys = {name: label_key(name) for name in names}
    held_out = _TEST if _TEST & set(keys.values()) else _VALIDATION
    sides: dict[str, Side] = {
        name: "test" if key in held_out else "train"
        for name, key in keys.items()
        if key in _TRAIN | _TEST | _VALIDATION
    }
    return sides if len(set(sides.values())) == 2 else {}


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(unicodedata.normalize("NFC", pattern))
    except re.error as error:
        raise UsageError(f"--pattern is not a regular expression: {error}.") from None
    if not compiled.groupindex or set(compiled.groupindex) - {"label", "label2", "group"}:
        raise UsageError(
            "--pattern needs groups named label, label2 or group, and no other named group, "
            "as in '(?P<label>[^/]+)/(?P<group>[^_]+)_'."
        )
    return compiled


def gives_labels(pattern: str | None) -> bool:
    return pattern is not None and "label" in compile_pattern(pattern).groupindex


def apply_pattern(clips: Sequence[Entry], pattern: str) -> tuple[list[Entry], list[Exclusion]]:
    """Take labels and groups from each clip's path."""
    compiled = compile_pattern(pattern)
    matched, problems = [], []
    for clip in clips:
        if found := compiled.search(clip.path):
            parts = found.groupdict(default="")
            first, second, *_ = *clip.labels, "", ""
            labels = (parts.get("label", first), parts.get("label2", second))
            group = parts.get("group", clip.group)
            matched.append(replace(clip, labels=tuple(filter(None, labels)), group=group))
        else:
            problems.append(Exclusion(clip.path, "its path doesn't match --pattern"))
    return matched, problems
