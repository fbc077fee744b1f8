"""`--pattern`: labels, groups, splits and attributes from each clip's path."""

import re
import unicodedata

from msgspec.structs import replace

from instbench.data.ingest.listing import Listing
from instbench.data.ingest.readers.official import note, number_folds, part_named
from instbench.data.rows import Exclusion
from instbench.errors import UsageError

_LABEL = re.compile("label[0-9]*")


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(unicodedata.normalize("NFC", pattern))
    except re.error as error:
        raise UsageError(f"--pattern is not a regular expression: {error}.") from None
    if not compiled.groupindex:
        raise UsageError(
            "--pattern needs named groups, as in '(?P<label>[^/]+)/(?P<group>[^_]+)_'."
        )
    return compiled


def pattern_gives(pattern: str | None, name: str) -> bool:
    return pattern is not None and pattern != "" and name in compile_pattern(pattern).groupindex


def apply_pattern(listing: Listing, pattern: str) -> None:
    compiled = compile_pattern(pattern)
    names = list(compiled.groupindex)
    label_names = sorted(filter(_LABEL.fullmatch, names))
    others = [name for name in names if name not in (*label_names, "group", "split", "fold")]
    matched, folds = [], []
    for entry in listing.entries:
        if not (found := compiled.search(entry.path)):
            listing.problems.append(Exclusion(entry.path, "its path doesn't match --pattern"))
            continue
        parts = found.groupdict(default="")
        if label_names:
            first = () if "label" in parts else entry.labels[:1]
            labels = (*first, *filter(None, map(parts.get, label_names)))
            entry = replace(entry, labels=labels, absent=None)
        if "group" in parts:
            entry = replace(entry, group=parts["group"])
        if others:
            stated = {name: parts[name] for name in others if parts[name]}
            entry = replace(entry, attributes=(entry.attributes or {}) | stated or None)
        if "split" in parts:
            if not (part := part_named(parts["split"])):
                reason = f"--pattern gives it the side {parts['split']!r}, not train or test"
                listing.problems.append(Exclusion(entry.path, reason))
                continue
            entry = replace(entry, part=part, holdout=None)
        matched.append(entry)
        folds.append(parts.get("fold", ""))
    if "fold" in names and matched:
        numbers, listing.fold_names["cv"] = number_folds(folds, "--pattern")
        matched = [replace(e, cv=number) for e, number in zip(matched, numbers, strict=True)]
    listing.entries = matched
    if label_names:
        listing.account["labels"] = "--pattern"
    if len(label_names) > 1 and any(len(entry.labels) > 1 for entry in matched):
        listing.task = "pairs" if len(label_names) == 2 else "multilabel"
    if "group" in names:
        listing.account["groups"] = "--pattern"
    if {"split", "fold"} & set(names):
        note(listing, "--pattern")
