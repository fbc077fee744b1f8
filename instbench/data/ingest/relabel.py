"""Settling a source's labels and groups: pairs, aliases, and one spelling for each."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from instbench.data.clip import Clip
from instbench.data.labels import label_key, one_spelling, tidy
from instbench.progress import log

_USUAL_SEPARATORS = r"[+,;|&]"


def settle_labels(
    clips: Sequence[Clip],
    aliases: Mapping[str, str],
    separator: str | None,
    old_clips: Sequence[Clip],
) -> tuple[list[Clip], dict[str, str]]:
    """The clips with their final labels and groups, and the aliases that applied."""
    parts = _split_pairs({name for clip in clips for name in clip.labels}, separator)
    written = [[part for name in clip.labels for part in parts[name]] for clip in clips]
    texts = {text for names in written for text in names}
    merged = {text: aliases[label_key(text)] for text in texts if label_key(text) in aliases}
    if aliases and not merged:
        log.warning("No alias matches a label. The alias comes first, then the label to use.")
    # The last version's spelling stays, so that new clips can't relabel the old ones.
    spelling = one_spelling(
        (merged.get(text, text) for names in written for text in names),
        [*{name for clip in old_clips for name in clip.labels}, *sorted(aliases.values())],
    )
    groups = one_spelling((clip.group for clip in clips), {clip.group for clip in old_clips})
    settled = []
    for clip, names in zip(clips, written, strict=True):
        labels = tuple(sorted({spelling[merged.get(text, text)] for text in names}))
        absent = clip.absent and tuple(sorted({spelling.get(n, n) for n in clip.absent}))
        settled.append(replace(clip, labels=labels, absent=absent, group=groups[clip.group]))
    return settled, {tidy(text): spelling[label] for text, label in sorted(merged.items())}


def _split_pairs(labels: set[str], separator: str | None) -> dict[str, list[str]]:
    """Each label's instruments. Unless told how, split only into classes that also occur alone."""
    pattern = re.escape(separator) if separator else _USUAL_SEPARATORS
    parts = {
        label: [part for part in re.split(pattern, label) if part.strip()] or [label]
        for label in labels
    }
    compound = sorted(label for label in labels if len(parts[label]) > 1)
    alone = {label_key(label) for label in labels.difference(compound)}
    if separator:
        return parts
    if compound and all(label_key(part) in alone for label in compound for part in parts[label]):
        log.info("Labels such as %r are read as two instruments.", compound[0])
        return parts
    if compound:
        log.info("%r is one class. If it names two, add --label-separator.", compound[0])
    return {label: [label] for label in labels}
