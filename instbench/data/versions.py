"""What changed between two versions of a dataset, and the version number that follows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from instbench.data.clip import Clip
from instbench.data.manifest import Manifest
from instbench.data.rows import SPLITS
from instbench.errors import InstbenchError, count

# Of the smaller dataset's files. A slate or a click in common is no relation.
_LEAST_SHARED = 0.1

# From the surest sign of being the same clip to the weakest.
_MATCH_KEYS: tuple[Callable[[Clip], Hashable], ...] = (
    lambda clip: (clip.id, clip.name),
    lambda clip: (clip.id, clip.labels, clip.group),
    lambda clip: clip.id,
    lambda clip: clip.name,
)


def match_clips(old: Sequence[Clip], new: Sequence[Clip]) -> list[Clip | None]:
    """For each new clip, the old one that it continues."""
    matches: list[Clip | None] = [None] * len(new)
    if not old:
        return matches
    waiting = sorted(range(len(new)), key=lambda row: new[row].name)
    unclaimed = sorted(old, key=lambda clip: clip.name)
    for key in _MATCH_KEYS:
        candidates: dict[Hashable, list[Clip]] = defaultdict(list)
        for clip in reversed(unclaimed):
            candidates[key(clip)].append(clip)
        for row in waiting:
            if found := candidates.get(key(new[row])):
                matches[row] = found.pop()
        waiting = [row for row in waiting if matches[row] is None]
        if not waiting:
            break
        unclaimed = [clip for rest in candidates.values() for clip in reversed(rest)]
    return matches


@dataclass
class Changes:
    """Each entry has the clip's `path`; where something changed, also `from` and `to`."""

    added: list[dict[str, object]] = field(default_factory=list)
    removed: list[dict[str, object]] = field(default_factory=list)
    relabelled: list[dict[str, object]] = field(default_factory=list)
    regrouped: list[dict[str, object]] = field(default_factory=list)
    renamed: list[dict[str, object]] = field(default_factory=list)
    changed: list[dict[str, object]] = field(default_factory=list)
    moved: list[dict[str, object]] = field(default_factory=list)
    # Each entry names an `attribute`.
    reannotated: list[dict[str, object]] = field(default_factory=list)

    @property
    def breaking(self) -> bool:
        return any((self.removed, self.relabelled, self.regrouped, self.changed, self.moved))

    def __str__(self) -> str:
        parts = [
            f"{count(len({entry['path'] for entry in entries}), 'clip')} {kind}"
            for kind, entries in vars(self).items()
            if entries
        ]
        return ", ".join(parts) or "no clip changed"


def compare(old: Manifest, new: Manifest) -> Changes:
    changes = Changes()
    clips = sorted(new.clips, key=lambda clip: clip.name)
    matches = match_clips(old.clips, clips)
    for before, after in zip(matches, clips, strict=True):
        if before is None:
            changes.added.append({"path": after.name})
        elif before != after:
            _record(changes, before, after)
    survivors = set(map(id, matches))
    removed = (clip.name for clip in old.clips if id(clip) not in survivors)
    changes.removed = [{"path": path} for path in sorted(removed)]
    return changes


def _record(changes: Changes, before: Clip, after: Clip) -> None:
    path = after.name
    if (before.labels, before.absent) != (after.labels, after.absent):
        texts = {"from": _labels_text(before), "to": _labels_text(after)}
        changes.relabelled.append({"path": path, **texts})
    for entries, was, now in (
        (changes.regrouped, before.group, after.group),
        (changes.renamed, before.path, after.path),
        (changes.changed, before.id, after.id),
    ):
        if was != now:
            entries.append({"path": path, "from": was, "to": now})
    for split in SPLITS:
        was, now = getattr(before, split), getattr(after, split)
        # Gaining a first fold, as when a split becomes possible, is not a move.
        if was is not None and was != now:
            changes.moved.append({"path": path, "split": split, "from": was, "to": now})
    if before.attributes == after.attributes:
        return
    for name in sorted({*before.attributes, *after.attributes}):
        old, new = before.attributes.get(name), after.attributes.get(name)
        if old != new:
            changes.reannotated.append({"path": path, "attribute": name, "from": old, "to": new})


def _labels_text(clip: Clip) -> str:
    text = " + ".join(clip.labels) or "no label"
    if clip.absent is None:
        return text
    return f"{text} (absent: {', '.join(clip.absent) or 'none'}; the rest unobserved)"


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))


def next_version(old: Manifest, new: Manifest, changes: Changes, afresh: bool) -> str:
    major, minor, patch = version_key(old.header.version)
    if afresh or changes.breaking or old.header.task != new.header.task:
        return f"{major + 1}.0.0"
    if old.header.digest != new.header.digest:
        return f"{major}.{minor + 1}.0"
    return f"{major}.{minor}.{patch + 1}"


def check_continues(previous: Manifest, draft: Manifest, same_place: bool = False) -> None:
    """Refuse a draft that is another dataset, as versions of one name are compared as such.

    If its audio is in the `same_place`, it may be the same files after editing.
    """
    if (was := _origin(previous)) != (now := _origin(draft)):
        reason = f"is {was}, and this one is {now}"
    else:
        old, new = ([c.source.files[0] for c in each.clips] for each in (previous, draft))
        if _overlap({f.sha256 for f in old}, {f.sha256 for f in new}) > _LEAST_SHARED:
            return
        if same_place and _overlap({f.path for f in old}, {f.path for f in new}) > 0.5:
            return
        reason = "has few or none of these recordings"
    raise InstbenchError(
        f"{previous} {reason}, so this is another dataset and not its next version. "
        "Nothing was written. Give it another name with --name."
    )


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / min(len(first), len(second))


def _origin(manifest: Manifest) -> str:
    if not (parent := manifest.header.derived_from):
        return "built from recordings"
    return f"{'mixed' if parent.renderer else 'derived'} from {parent.name}"
