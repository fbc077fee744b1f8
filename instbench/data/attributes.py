"""Choosing clips by their attributes, which include their label and their group."""

import re
from collections import defaultdict
from collections.abc import Sequence

from instbench.data.clip import Clip
from instbench.data.labels import finder, only_one
from instbench.data.manifest import Manifest
from instbench.errors import InstbenchError, UsageError, count, unknown_name
from instbench.progress import log

# A source's column with one of these names, if another was chosen, is known as exports know it.
_OWN, _PREFIX = ("label", "group"), "attribute_"
_CONDITION = re.compile(r"([^=]+?)\s*(!=|==?)(.*)", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"\A\s*(-?\d+)\.0*\s*\Z")


def attribute_named(manifest: Manifest, text: str) -> str:
    names = {*_OWN, *(_PREFIX * (name in _OWN) + name for name in manifest.attributes)}
    return only_one(f"attribute of {manifest}", text, finder(names)(text), names)


def values_of(clip: Clip, attribute: str) -> tuple[str, ...]:
    """None, one or, for a clip's labels, several."""
    if attribute == "label":
        return clip.labels
    column = attribute if attribute in clip.attributes else attribute.removeprefix(_PREFIX)
    value = clip.group if attribute == "group" else clip.attributes.get(column, "")
    return (value,) if value.strip() else ()


def selected(
    manifest: Manifest, clips: Sequence[Clip], conditions: Sequence[str], option: str
) -> list[bool]:
    """Whether each clip has, for each attribute named, a value that is wanted and none refused."""
    wanted: dict[str, set[str]] = defaultdict(set)
    refused: dict[str, set[str]] = defaultdict(set)
    for condition in conditions:
        if not (parts := _CONDITION.fullmatch(condition)):
            raise UsageError(f"{option} takes ATTRIBUTE=VALUE, not {condition!r}.")
        attribute = attribute_named(manifest, parts[1])
        values = _values_meant(manifest, attribute, parts[3])
        (refused if parts[2] == "!=" else wanted)[attribute] |= values
    matches = [True] * len(clips)
    for attribute in sorted({*wanted, *refused}):
        yes, no = wanted[attribute], refused[attribute]
        held = [values_of(clip, attribute) or ("",) for clip in clips]
        if "" not in yes | no and (blank := held.count(("",))):
            outcome = "doesn't select" if yes else "selects"
            log.warning(
                "%s %s the %s with no %s.", option, outcome, count(blank, "clip"), attribute
            )
        matches = [
            so_far and not (yes and yes.isdisjoint(values)) and no.isdisjoint(values)
            for so_far, values in zip(matches, held, strict=True)
        ]
    if not any(matches):
        raise InstbenchError(
            f"No clip is left that meets {option} {' and '.join(conditions)}. Drop a condition."
        )
    return matches


def _values_meant(manifest: Manifest, attribute: str, text: str) -> set[str]:
    """Commas separate values, unless the whole text is one. Nothing at all means no value."""
    known = {value for clip in manifest.clips for value in values_of(clip, attribute)}
    spellings = defaultdict(set)
    for value in known:
        spellings[_plain(value)].add(value)
    find = finder(spellings)
    meant = set()
    for part in [text] if find(_plain(text)) else text.split(","):
        if not part.strip():
            meant.add("")
            continue
        if not (found := find(_plain(part))):
            raise UsageError(unknown_name(f"value of {attribute}", part.strip(), known))
        meant |= {value for plain in found for value in spellings[plain]}
    return meant


def _plain(value: str) -> str:
    """Spreadsheets and pandas write 60 as 60.0."""
    return _WHOLE_NUMBER.sub(r"\1", value)
