"""From a source of labelled audio to a new version of a dataset."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from instbench.audio import decode, read_file
from instbench.data import manifest_store
from instbench.data.clip import NO_ATTRIBUTES, Clip
from instbench.data.ingest.copies import find_copies
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.mappings import read_aliases
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.probes import Probe, probe_files
from instbench.data.ingest.relabel import settle_labels
from instbench.data.manifest import Manifest
from instbench.data.placement import connect
from instbench.data.rows import MAX_FOLDS, SPLITS, Exclusion, Header
from instbench.data.sources import File
from instbench.data.splits import assign_splits
from instbench.data.storage.locations import remember
from instbench.data.versions import match_clips
from instbench.errors import InstbenchError, UsageError, count, some
from instbench.progress import log
from instbench.tasks import task_named
from instbench.workspace import Workspace, check_name


def build_manifest(
    workspace: Workspace, name: str, read: Callable[[BuildOptions], Listing], options: BuildOptions
) -> Manifest:
    """Build a dataset's next version, or return its newest if nothing has changed."""
    if options.folds is not None and not 2 <= options.folds < MAX_FOLDS:
        raise UsageError(f"--folds must be from 2 to {MAX_FOLDS - 1}.")
    check_name(name, "dataset")
    alias_map = read_aliases(Path(options.aliases)) if options.aliases else {}
    listing = read(options)
    probes = _read_audio(listing, workspace)
    _check_problems(listing, options.skip_bad)

    with manifest_store.exclusive(workspace):
        previous = manifest_store.newest_manifest(workspace, name)
        before = previous.header if previous else Header(name=name)
        old_clips = previous.clips if previous else ()
        entries, used_aliases = settle_labels(
            listing.entries, alias_map, options.label_separator, old_clips
        )
        clips = _mark_copies(list(map(_clip, entries)), listing, probes, old_clips)
        implied = "pairs" if any(len(clip.labels) > 1 for clip in clips) else "single"
        header = Header(
            name=name,
            task=options.task or listing.task or implied,
            seed=before.seed if options.seed is None else options.seed,
            folds=options.folds or before.folds,
            official=tuple(s for s in SPLITS if any(getattr(c, s) is not None for c in clips)),
            fold_names=listing.fold_names,
            aliases=used_aliases,
            excluded=tuple(sorted(set(listing.problems))),
        )
        afresh = options.resplit or (header.seed, header.folds) != (before.seed, before.folds)
        earlier = match_clips(() if afresh else old_clips, clips)
        placed = assign_splits(clips, earlier, task_named(header.task), header.folds, header.seed)
        if before.aliases and not options.aliases:
            log.warning("%s merged labels with --aliases, and this build doesn't.", previous)
        manifest = manifest_store.publish(workspace, Manifest.of(header, placed), previous, afresh)
        if listing.root:
            files = {file.sha256: listing.files[file.path] for file in manifest.files}
            remember(workspace, name, listing.root, files)
    return manifest


def _clip(entry: Entry) -> Clip:
    assert entry.file
    shared = ("absent", "group", *SPLITS, "license", "credit")
    return Clip(
        entry.path,
        entry.file,
        entry.labels,
        attributes=entry.attributes or NO_ATTRIBUTES,
        **{key: getattr(entry, key) for key in shared},
    )


def _read_audio(listing: Listing, workspace: Workspace) -> dict[str, Probe]:
    """Complete the listing's entries with their files' facts; return the probes by checksum."""
    if listing.root is None:
        return {}
    # Resolved, as the remembered folder is, so that `audit` finds these probes again.
    root = listing.root.resolve()
    files = [f"{root}/{listing.files[entry.path]}" for entry in listing.entries]
    probes, entries, warned = {}, [], defaultdict(list)
    for entry, probe in zip(listing.entries, probe_files(workspace, files), strict=True):
        if isinstance(probe, str):
            listing.problems.append(Exclusion(entry.path, probe))
            continue
        probes[probe.sha256] = probe
        for warning in probe.warnings:
            warned[warning].append(entry.path)
        facts = probe.size, probe.format, probe.sample_rate, probe.channels, probe.frames
        entries.append(replace(entry, file=File(entry.path, probe.sha256, *facts)))
    for warning, paths in warned.items():
        log.warning("%s: %s", some(paths, 5), warning)
    listing.entries = entries
    return probes


def _check_problems(listing: Listing, skip_bad: bool) -> None:
    if not listing.problems:
        return
    problems = sorted(set(listing.problems))
    lines = "".join(f"\n  {problem.path}: {problem.reason}" for problem in problems)
    if not listing.entries:
        raise InstbenchError(f"No file can be used, so nothing was written:{lines}")
    if not skip_bad:
        raise InstbenchError(
            f"{count(len(problems), 'file')} can't be used, so nothing was written:{lines}\n"
            "Mend or remove them, or add --skip-bad to record them as excluded."
        )
    log.warning("Excluded %s:%s", count(len(problems), "file"), lines)


def _mark_copies(
    clips: Sequence[Clip], listing: Listing, probes: Mapping[str, Probe], old_clips: Sequence[Clip]
) -> list[Clip]:
    """Give every set of copies its lowest checksum as a name."""
    checksums = sorted(probes)
    paths = {clip.id: clip.path for clip in clips}
    # Pairs of clips that were read together in the last version need no second look.
    compared = {clip.id for clip in old_clips if not clip.source.files[0].origin}
    pairs = find_copies(
        [probes[checksum].sketch for checksum in checksums],
        lambda row: decode(
            read_file(Path(listing.root or "", listing.files[paths[checksums[row]]]))
        ),
        [checksum not in compared for checksum in checksums],
    )
    links = [(checksums[first], checksums[second]) for first, second in pairs]
    links += [(clip.id, clip.copy_set) for clip in old_clips if clip.copy_set]
    joined = connect(links)
    sets = [joined.get(clip.id, clip.id) for clip in clips]
    sizes = Counter(sets)
    names: dict[str, str] = {}
    for key, clip in zip(sets, clips, strict=True):
        if sizes[key] > 1:
            names[key] = min(names.get(key, clip.id), clip.id)
    return [
        replace(clip, copy_set=names[key]) if key in names else clip
        for key, clip in zip(sets, clips, strict=True)
    ]
