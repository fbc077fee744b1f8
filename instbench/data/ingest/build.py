"""From a source of labelled audio to a new version of a dataset."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from instbench.audio import decode, read_file
from instbench.data import manifest_store
from instbench.data.ingest.copies import find_copies
from instbench.data.ingest.mappings import read_aliases
from instbench.data.ingest.probes import Probe, probe_files
from instbench.data.ingest.readers.folder import list_folder
from instbench.data.ingest.readers.huggingface import is_huggingface, list_huggingface
from instbench.data.ingest.readers.listing import BuildOptions, Listing, apply_pattern
from instbench.data.ingest.readers.table import list_table
from instbench.data.ingest.relabel import settle_labels
from instbench.data.labels import label_key
from instbench.data.manifest import MAX_FOLDS, SPLITS, Clip, Exclusion, Header, Manifest
from instbench.data.placement import connect
from instbench.data.splits import assign_splits
from instbench.data.storage.locations import known_roots, remember
from instbench.data.storage.walking import visible_files
from instbench.data.versions import match_clips
from instbench.errors import InstbenchError, UsageError, count, some
from instbench.progress import log
from instbench.workspace import BUILT_IN, DEFAULT_DATASET, Workspace, check_name


def build_manifest(
    workspace: Workspace, source: str | None, name: str | None, options: BuildOptions
) -> Manifest:
    """Build a dataset's next version, or return its newest if nothing has changed."""
    if options.folds is not None and not 2 <= options.folds < MAX_FOLDS:
        raise UsageError(f"--folds must be from 2 to {MAX_FOLDS - 1}.")
    if source is None:
        source = str(BUILT_IN / "manifests" / DEFAULT_DATASET / "sources.csv")
        name = name or DEFAULT_DATASET
    name = check_name(name or _name_of(source), "dataset")
    alias_map = read_aliases(Path(options.aliases)) if options.aliases else {}
    listing = _list_source(workspace, source, options)
    _drop_unlabelled(listing, options)
    probes = _read_audio(workspace, listing)
    _check_problems(listing, options.skip_bad)

    with manifest_store.exclusive(workspace):
        previous = manifest_store.newest_manifest(workspace, name)
        before = previous.header if previous else Header(name=name)
        old_clips = previous.clips if previous else ()
        clips, used_aliases = settle_labels(
            listing.clips, alias_map, options.label_separator, old_clips
        )
        clips = _mark_copies(clips, listing, probes, old_clips)
        header = Header(
            name=name,
            seed=before.seed if options.seed is None else options.seed,
            folds=options.folds or before.folds,
            official=tuple(s for s in SPLITS if any(getattr(c, s) is not None for c in clips)),
            aliases=used_aliases,
            excluded=tuple(sorted(set(listing.problems))),
        )
        afresh = options.resplit or (header.seed, header.folds) != (before.seed, before.folds)
        earlier = match_clips(() if afresh else old_clips, clips)
        draft = Manifest.of(header, assign_splits(clips, earlier, header.folds, header.seed))
        if before.aliases and not options.aliases:
            log.warning("%s merged labels with --aliases, and this build doesn't.", previous)
        manifest = manifest_store.publish(workspace, draft, previous, afresh)
        if listing.root:
            files = {clip.sha256: listing.files[clip.path] for clip in clips}
            remember(workspace, name, listing.root, files)
    return manifest


def _name_of(source: str) -> str:
    path = Path(source).resolve()
    return re.sub(r"[^\w.+-]+", "-", path.stem if path.is_file() else path.name).strip(".+-")


def _list_source(workspace: Workspace, source: str, options: BuildOptions) -> Listing:
    path = Path(source)
    if is_huggingface(source):
        return list_huggingface(workspace, source, options)
    if path.is_file():
        return list_table(path, options, known_roots(workspace))
    if not path.is_dir():
        raise InstbenchError(f"{source} doesn't exist. Give a folder, a table or a Hub dataset.")
    # The table of a Hugging Face audio folder.
    if (path / "metadata.csv").is_file() and not options.pattern:
        log.info("BuildOptions the labels from %s.", path / "metadata.csv")
        return list_table(path / "metadata.csv", options, [])
    if options.label_column or options.group_column or options.fold_column:
        tables = [path / f for f in visible_files(path) if f.lower().endswith((".csv", ".tsv"))]
        raise UsageError(
            f"A folder has no columns. Give the table as the source: {some(tables) or 'labels.csv'}"
        )
    return list_folder(path, options)


def _drop_unlabelled(listing: Listing, options: BuildOptions) -> None:
    """Apply the pattern, then move rows without one clear label among the problems."""
    if options.pattern:
        listing.clips, unmatched = apply_pattern(listing.clips, options.pattern)
        listing.problems += unmatched
    rows = defaultdict(list)
    for clip in listing.clips:
        rows[clip.path].append(clip)
    listing.clips = []
    for path, (clip, *repeats) in sorted(rows.items()):
        if any(_meaning(repeat) != _meaning(clip) for repeat in repeats):
            reason = "listed more than once, with different labels, groups or folds"
        elif not label_key(clip.label):
            reason = "no label: put it in a class folder, or fill in its row"
        else:
            listing.clips.append(clip)
            continue
        listing.problems.append(Exclusion(path, reason))


def _meaning(clip: Clip) -> tuple[object, ...]:
    return *map(label_key, (*clip.labels, clip.group)), clip.cv, clip.holdout, clip.grouped


def _read_audio(workspace: Workspace, listing: Listing) -> dict[str, Probe]:
    """Complete the listing's clips with their files' facts; return the probes by checksum."""
    if listing.root is None:
        return {}
    # Resolved, as the remembered folder is, so that `audit` finds these probes again.
    root = listing.root.resolve()
    files = [f"{root}/{listing.files[clip.path]}" for clip in listing.clips]
    probes, clips, warned = {}, [], defaultdict(list)
    for clip, probe in zip(listing.clips, probe_files(workspace, files), strict=True):
        if isinstance(probe, str):
            listing.problems.append(Exclusion(clip.path, probe))
            continue
        probes[probe.sha256] = probe
        for warning in probe.warnings:
            warned[warning].append(clip.path)
        clips.append(
            replace(
                clip,
                sha256=probe.sha256,
                bytes=probe.size,
                format=probe.format,
                sample_rate=probe.sample_rate,
                channels=probe.channels,
                frames=probe.frames,
            )
        )
    for warning, paths in warned.items():
        log.warning("%s: %s", some(paths, 5), warning)
    listing.clips = clips
    return probes


def _check_problems(listing: Listing, skip_bad: bool) -> None:
    if not listing.problems:
        return
    problems = sorted(set(listing.problems))
    lines = "".join(f"\n  {problem.path}: {problem.reason}" for problem in problems)
    if not listing.clips:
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
    paths = {clip.sha256: clip.path for clip in clips}
    # Pairs of clips that were read together in the last version need no second look.
    compared = {clip.sha256 for clip in old_clips if not clip.origin}
    pairs = find_copies(
        [probes[checksum].sketch for checksum in checksums],
        lambda row: decode(
            read_file(Path(listing.root or "", listing.files[paths[checksums[row]]]))
        ),
        [checksum not in compared for checksum in checksums],
    )
    links = [(checksums[first], checksums[second]) for first, second in pairs]
    links += [(clip.sha256, clip.copy_set) for clip in old_clips if clip.copy_set]
    joined = connect(links)
    sets = [joined.get(clip.sha256, clip.sha256) for clip in clips]
    sizes = Counter(sets)
    names: dict[str, str] = {}
    for key, clip in zip(sets, clips, strict=True):
        if sizes[key] > 1:
            names[key] = min(names.get(key, clip.sha256), clip.sha256)
    return [
        replace(clip, copy_set=names[key]) if key in names else clip
        for key, clip in zip(sets, clips, strict=True)
    ]
