"""Settling a source's labels and groups: separators, aliases, and one spelling for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from instbench.data.clip import Clip
from instbench.data.labels import case_key, finder, label_key, one_spelling, tidy
from instbench.errors import InstbenchError, UsageError, some, unknown_name
from instbench.progress import log

_KEYS = {"merge": label_key, "keep": case_key}
# A spelling is more than a slip if this many files have it, or a few that are this share of all.
_MANY_FILES, _FEW_FILES, _COMMON_SHARE = 10, 3, 0.1
# The first two are in no class's name. The others may be, as in "Clarinet, Bb".
_LIST_MARKS, _ANY_MARK = ";|", ";|+,&"


def spelling_key(letter_case: str | None) -> Callable[[str], str]:
    if (letter_case or "merge") not in _KEYS:
        raise UsageError(unknown_name("--letter-case", str(letter_case), _KEYS))
    return _KEYS[letter_case or "merge"]


def split_cells(
    clips: Sequence[Clip], separator: str | None, several: bool | None, classes: Collection[str]
) -> list[Clip]:
    """Split the labels that name several classes.

    `several` says if the task allows that, where it is known. None of `classes` is split.
    """
    cells = {name for clip in clips for name in clip.labels}
    if separator:
        parts = {cell: _split(cell, re.escape(separator)) for cell in cells}
    else:
        whole = set(map(label_key, classes))
        # Labels that come already apart are names, and may hold commas.
        are_names = any(len(clip.labels) > 1 or clip.absent is not None for clip in clips)
        unsure = {cell for cell in cells if label_key(cell) not in whole}
        parts = {} if several is False else _guess_parts(cells, unsure, several, are_names)
    parts = {cell: names for cell, names in parts.items() if names != [cell]}
    return [
        clip
        if parts.keys().isdisjoint(clip.labels)
        else replace(clip, labels=tuple(p for cell in clip.labels for p in parts.get(cell, [cell])))
        for clip in clips
    ]


def _split(cell: str, pattern: str) -> list[str]:
    return [part for part in re.split(pattern, cell) if part.strip()] or [cell]


def _guess_parts(
    cells: set[str], unsure: set[str], several: bool | None, are_names: bool
) -> dict[str, list[str]]:
    def by(marks: str) -> dict[str, list[str]]:
        split = {cell: _split(cell, f"[{marks}]") for cell in sorted(unsure)}
        return {cell: parts for cell, parts in split.items() if len(parts) > 1}

    if not (compound := by(_ANY_MARK)):
        return {}
    example, alone = next(iter(compound)), set(map(label_key, cells))
    of_classes = {c: parts for c, parts in compound.items() if set(map(label_key, parts)) <= alone}
    if len(of_classes) == len(compound):
        return compound
    lists = by(_LIST_MARKS)
    if several:
        return of_classes | (lists if are_names else lists or by("+") or by(","))
    if lists and _recurring_share(lists, alone) >= 0.5:
        return lists
    if not are_names and _recurring_share(compound, alone) >= 0.8:
        raise InstbenchError(
            f"Labels such as {example!r} may be one class or several. Add --label-separator with "
            "the mark between them, or --task single if each is one class."
        )
    log.info("%r is one class. If it names several, add --label-separator.", example)
    return {}


def _recurring_share(compound: Mapping[str, list[str]], alone: set[str]) -> float:
    """The share of the parts that are also found alone, or in another combination."""
    uses = Counter(label_key(part) for parts in compound.values() for part in parts)
    return sum(number > 1 or part in alone for part, number in uses.items()) / len(uses)


def settle_spellings(
    clips: Sequence[Clip],
    aliases: Mapping[str, str],
    letter_case: str | None,
    old_clips: Sequence[Clip],
) -> tuple[list[Clip], dict[str, str]]:
    """The clips with their final labels and groups, and the aliases that applied."""
    key = spelling_key(letter_case)
    written = Counter(name for clip in clips for name in clip.labels)
    texts = written.keys() | {name for clip in clips for name in clip.absent or ()}
    merged = _aliased(texts, aliases, letter_case == "keep")
    if not letter_case:
        _check_letter_case(clips, written, merged)
    # The last version's spelling stays, so that new clips can't relabel the old ones.
    preferred = sorted({name for clip in old_clips for name in clip.labels})
    spelling = one_spelling(
        (merged.get(text, text) for text in [*written.elements(), *texts - written.keys()]),
        [*preferred, *sorted(aliases.values())],
        key,
    )
    groups = one_spelling((clip.group for clip in clips), {clip.group for clip in old_clips})
    final = {text: spelling[merged.get(text, text)] for text in texts}
    # Many clips have the same labels, and share one tuple.
    settled = {
        (labels, absent): _settled(labels, absent, final)
        for labels, absent in {(clip.labels, clip.absent) for clip in clips}
    }
    relabelled = []
    for clip in clips:
        labels, absent = settled[clip.labels, clip.absent]
        relabelled.append(replace(clip, labels=labels, absent=absent, group=groups[clip.group]))
    return relabelled, {tidy(text): final[text] for text in sorted(merged)}


def _settled(
    labels: Sequence[str], absent: Sequence[str] | None, final: Mapping[str, str]
) -> tuple[tuple[str, ...], tuple[str, ...] | None]:
    """A merged class is present if any part of it is, and absent only if all of them are."""
    present = {final[name] for name in labels}
    if absent is None:
        return tuple(sorted(present)), None
    keys = set(map(label_key, absent))
    lacking = {final[name] for name in absent} - present
    lacking -= {
        name for text, name in final.items() if name in lacking and label_key(text) not in keys
    }
    return tuple(sorted(present)), tuple(sorted(lacking))


def _aliased(texts: Collection[str], aliases: Mapping[str, str], by_case: bool) -> dict[str, str]:
    if by_case:
        find = finder(texts)
        # An alias in neither spelling's case names neither.
        merged = {
            text: label
            for alias, label in aliases.items()
            if len(set(map(case_key, find(alias)))) == 1
            for text in find(alias)
        }
    else:
        known = {label_key(alias): label for alias, label in aliases.items()}
        merged = {text: known[label_key(text)] for text in texts if label_key(text) in known}
    if aliases and not merged:
        log.warning("No alias matches a label. The alias comes first, then the label to use.")
    return merged


def _check_letter_case(
    clips: Sequence[Clip], texts: Collection[str], merged: Mapping[str, str]
) -> None:
    """`Violin` among many `violin`s is a slip, but `CM7` and `Cm7` are two chords."""
    spellings = defaultdict(set)
    for text in texts:
        # An alias that only chooses the spelling has answered the question.
        if label_key(merged.get(text, "")) != label_key(text):
            spellings[label_key(text)].add(case_key(text))
    if not (doubtful := [each for each in spellings.values() if len(each) > 1]):
        return
    uses = {(name, clip.path) for clip in clips for name in clip.labels}
    files = Counter(case_key(name) for name, _ in uses)
    written = {case_key(text): tidy(text) for text in sorted(texts)}
    clashes = []
    for keys in doubtful:
        least = max(_FEW_FILES, min(_MANY_FILES, _COMMON_SHARE * sum(files[k] for k in keys)))
        if len(common := sorted(key for key in keys if files[key] >= least)) > 1:
            clashes.append(" and ".join(f"{written[k]!r} ({files[k]:,} files)" for k in common))
    if clashes:
        raise InstbenchError(
            f"Some common labels differ only in letter case: {some(sorted(clashes), 5)}. Add "
            "--letter-case keep if they are different classes, or --letter-case merge if not."
        )
