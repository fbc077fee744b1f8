"""What a new version would lose. An unplugged drive or a forgotten option is the usual cause."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from instbench.data.clip import Clip
from instbench.data.manifest import Manifest
from instbench.data.splits import count_regrouped, group_keys, possible_grouped_folds
from instbench.errors import InstbenchError, count, some

_LARGE_SHARE = 0.2


def check_losses(previous: Manifest, draft: Manifest, redefined: bool, cleared: bool) -> None:
    """Stop at a large loss, unless the user's options ask for it.

    Options were changed if the dataset is `redefined`, and some were dropped if `cleared`.
    """
    survivors = _survivors(previous.clips, draft.clips)
    losses = list(_lost_clips(previous, draft, survivors))
    losses += _lost_classes(previous, draft, survivors, redefined)
    if not cleared:
        losses += _lost_structure(previous, draft, survivors)
    if losses:
        lines = "".join(f"\n  {loss}" for loss in losses)
        raise InstbenchError(
            f"Nothing was written, as the next version of {previous} would lose:{lines}\n"
            "Restore what is missing or, if this is meant, add --allow-loss."
        )


Survivors = list[tuple[Clip, Clip | None]]


def _survivors(old: Sequence[Clip], new: Sequence[Clip]) -> Survivors:
    """Each old clip, with the new one of its name or sound, or else one from its file."""
    named = {clip.name: clip for clip in new}
    of_file = {clip.source.recording: clip for clip in new}
    at_path = {clip.path: clip for clip in new}
    return [
        (c, named.get(c.name) or of_file.get(c.source.recording) or at_path.get(c.path))
        for c in old
    ]


def _lost_clips(previous: Manifest, draft: Manifest, survivors: Survivors) -> Iterator[str]:
    lost = [old for old, new in survivors if not new]
    number = len(lost)
    if previous.header.options.get("window") == draft.header.options.get("window"):
        # Segments may go while their file stays.
        had = Counter(old.path for old, new in survivors if new and old.source.position)
        had.subtract(clip.path for clip in draft.clips)
        moved = {old.path for old, new in survivors if new and new.path != old.path}
        thinned = {path for path, fewer in had.items() if fewer > 0} - moved
        number += sum(had[path] for path in thinned)
        lost += [old for old, _ in survivors if old.path in thinned]
    if number > _LARGE_SHARE * len(survivors):
        paths = some(sorted({clip.path for clip in lost}), 3)
        yield f"{number:,} of its {count(len(survivors), 'clip')} (in {paths})"
    edited = sum(bool(n and o.source.recording != n.source.recording) for o, n in survivors)
    if edited > len(survivors) / 2:
        yield f"the audio of {count(edited, 'clip')}, whose files now hold something else"


def _lost_classes(
    previous: Manifest, draft: Manifest, survivors: Survivors, redefined: bool
) -> Iterator[str]:
    lost = previous.class_counts.keys() - draft.class_counts.keys()
    # A class whose clips are still here was renamed, or merged on request.
    if redefined or len(draft.class_counts) >= len(previous.class_counts):
        lost -= {
            name
            for old, new in survivors
            if new and new.source.recording == old.source.recording
            if new.labels != old.labels and new.source.position in ({}, old.source.position)
            for name in old.labels
        }
    if lost:
        yield f"{count(len(lost), 'class', 'classes')}: {some(sorted(lost))}"


def _lost_structure(previous: Manifest, draft: Manifest, survivors: Survivors) -> Iterator[str]:
    pairs = [(old, new) for old, new in survivors if new]
    groups = Counter((old.group, new.group) for old, new in pairs if old.group)
    ungrouped = sum(clips for (_, now), clips in groups.items() if not now)
    if ungrouped > _LARGE_SHARE * groups.total():
        yield f"the groups of {count(ungrouped, 'clip')} (see --pattern and --group-column)"
    elif _is_left_open("group", previous, draft):
        regrouped = count_regrouped(groups)
        if regrouped > _LARGE_SHARE * groups.total():
            yield f"the grouping of {count(regrouped, 'clip')} (see --pattern and --group-column)"
    if _is_left_open("label", previous, draft):
        labels = Counter((old.label, new.label) for old, new in pairs)
        is_merged_alike = draft.header.aliases == previous.header.aliases
        if is_merged_alike and count_regrouped(labels) > _LARGE_SHARE * len(pairs):
            yield "its labels, as others take their place (see --pattern and --label-column)"
    for split in previous.header.official:
        if all(getattr(clip, split) is None for clip in draft.clips):
            yield f"its official {split} split (see --fold-column)"


def _is_left_open(role: str, previous: Manifest, draft: Manifest) -> bool:
    """Whether nothing says where the labels, or the groups, came from, so that a default does."""
    options = draft.header.options
    is_chosen = f"{role}_column" in options or f"<{role}>" in options.get("pattern", "")
    return _forgot_its_options(previous) and not is_chosen


def _forgot_its_options(manifest: Manifest) -> bool:
    """Releases before 0.2 recorded neither the options nor the search for copies."""
    return not (manifest.header.copy_search or manifest.header.derived_from)


def check_groups_stay_apart(draft: Manifest, previous: Manifest | None) -> None:
    """Stop where recordings that several groups share would cost most of the grouped split."""
    if any(clip.grouped is not None for clip in draft.clips) or not _is_chained(draft):
        return
    # What was accepted once is not asked again.
    if previous and not _forgot_its_options(previous) and _is_chained(previous):
        return
    raise InstbenchError(
        f"Nothing was written. {describe_bridges(draft.clips)}, which leaves too few for a grouped "
        "split. Remove what they share or correct its group; or add --allow-loss to go on."
    )


def _is_chained(manifest: Manifest) -> bool:
    clips, most = manifest.clips, manifest.header.folds
    if not _bridges(clips):
        return False
    apart = [clip.group or clip.recording for clip in clips]
    possible = possible_grouped_folds(clips, apart, manifest.task, most)
    return 2 * possible_grouped_folds(clips, group_keys(clips), manifest.task, most) <= possible > 0


def _bridges(clips: Sequence[Clip]) -> list[list[Clip]]:
    """For each recording that is in several groups, a clip from each; the widest first."""
    first: dict[str, Clip] = {}
    shared: dict[str, dict[str, Clip]] = defaultdict(dict)
    for clip in clips:
        if clip.group and (other := first.setdefault(clip.recording, clip)).group != clip.group:
            shared[clip.recording] |= {other.group: other, clip.group: clip}
    bridges = [sorted(each.values(), key=lambda clip: clip.name) for each in shared.values()]
    return sorted(bridges, key=lambda bridge: (-len(bridge), bridge[0].name))


def describe_bridges(clips: Sequence[Clip]) -> str | None:
    """The start of a sentence on the recordings that join groups, if any do."""
    if not (bridges := _bridges(clips)):
        return None
    groups = {clip.group for bridge in bridges for clip in bridge}
    example = some((clip.name for clip in bridges[0]), 3)
    return (
        f"{count(len(groups), 'group')} share {count(len(bridges), 'recording')} (as in "
        f"{example}), and groups that share one must be held out together"
    )
