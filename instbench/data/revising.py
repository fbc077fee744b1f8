"""From settled clips to a stored version, with the folds that earlier versions gave them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

from msgspec.structs import replace

from instbench.data import manifest_store
from instbench.data.clip import Clip
from instbench.data.manifest import Manifest
from instbench.data.rows import MAX_FOLDS, SPLITS, Header, Side, Split
from instbench.data.splits import assign_splits
from instbench.data.versions import match_clips, version_key
from instbench.errors import UsageError, count
from instbench.progress import log
from instbench.tasks import task_named
from instbench.workspace import Workspace


def next_header(name: str, before: Header | None, folds: int | None, seed: int | None) -> Header:
    """A header with the settings of the splits: those given, or else as before."""
    if folds is not None and not 2 <= folds < MAX_FOLDS:
        raise UsageError(f"--folds must be from 2 to {MAX_FOLDS - 1}.")
    before = before or Header(name=name)
    return Header(
        name=name, seed=before.seed if seed is None else seed, folds=folds or before.folds
    )


def publish_clips(
    workspace: Workspace, draft: Manifest, previous: Manifest | None, resplit: bool
) -> Manifest:
    """Split the draft's clips, whose only folds are official, and store them. Needs `exclusive`."""
    header, clips = draft.header, draft.clips
    official = tuple(s for s in SPLITS if any(getattr(clip, s) is not None for clip in clips))
    afresh = resplit or not (previous and _same_settings(header, previous.header))
    earlier: Sequence[Clip | None] = [None] * len(clips)
    if previous and not afresh:
        earlier = _earlier_clips(workspace, previous, clips, official)
        header = replace(header, splits_since=previous.header.splits_since)
    placed = assign_splits(clips, earlier, task_named(header.task), header.folds, header.seed)
    manifest = Manifest.of(replace(header, official=official), placed)
    return manifest_store.publish(workspace, manifest, previous, afresh)


def _same_settings(first: Header, second: Header) -> bool:
    return (first.seed, first.folds) == (second.seed, second.folds)


def _earlier_clips(
    workspace: Workspace, previous: Manifest, clips: Sequence[Clip], official: Sequence[Split]
) -> list[Clip | None]:
    """For each clip, the one whose folds it takes, from the version most like this that has it."""
    present = set(_identities(clips))
    matches: list[Clip | None] = [None] * len(clips)
    likenesses = [-1] * len(clips)
    for version in _history(workspace, previous):
        likeness = len(present.intersection(_identities(version.clips)))
        old: Sequence[Clip] = version.clips
        # Folds that are no longer official would pass for random ones.
        if withdrawn := dict.fromkeys(set(version.header.official) - set(official)):
            old = [replace(clip, **withdrawn) for clip in old]
        for row, match in enumerate(_matches(old, clips)):
            if match and likeness > likenesses[row]:
                matches[row], likenesses[row] = match, likeness
        if likeness == len(present):
            break
    return matches


def _identities(clips: Sequence[Clip]) -> Iterator[tuple[object, ...]]:
    return ((clip.id, clip.group) for clip in clips)


def _matches(old: Sequence[Clip], new: Sequence[Clip]) -> list[Clip | None]:
    """A file that is cut in another way stays where it was, so that no test audio trains."""
    of_file = {clip.source.recording: clip for clip in old}
    return [
        match or of_file.get(clip.source.recording)
        for match, clip in zip(match_clips(old, new), new, strict=True)
    ]


def _history(workspace: Workspace, previous: Manifest) -> Iterator[Manifest]:
    """Newest first, back to the last fresh split. Only a major version loses or moves a clip."""
    yield previous
    header = previous.header
    paths = manifest_store.manifest_files(workspace)[header.name]
    last_of_major = {version_key(version)[0]: path for version, path in paths.items()}
    for major, path in reversed(last_of_major.items()):
        if version_key(header.splits_since)[0] <= major < version_key(header.version)[0]:
            if not _same_settings(manifest_store.read_header(path), header):
                return
            yield manifest_store.read_manifest(path)


def log_account(manifest: Manifest, sources: Mapping[str, str]) -> None:
    """Say in a few lines what a version took from where, and what was made of it."""
    lines = {"task": f"{manifest.task.name} ({manifest.task.description})", **sources}
    splits = ", ".join(_split_text(manifest, split) for split in manifest.splits)
    lines["splits"] = f"{sources['splits']}; {splits}" if "splits" in sources else splits
    for topic, text in lines.items():
        log.info("%-11s %s", topic.capitalize() + ":", text)


def _split_text(manifest: Manifest, split: Split) -> str:
    sizes = Counter(getattr(clip, split) for clip in manifest.clips)
    size = count(len(sizes.keys() - {None}), "fold")
    if split == "holdout":
        size = ", ".join(f"{sizes[side]:,} {side}" for side in get_args(Side) if sizes[side])
    return f"{split} ({'official: ' * (split in manifest.header.official)}{size})"
