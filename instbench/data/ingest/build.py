"""From a source of labelled audio to a new version of a dataset."""

from collections.abc import Callable
from pathlib import Path

from instbench.data import manifest_store
from instbench.data.ingest.clips import check_problems, make_clips, probe_listing
from instbench.data.ingest.copies import SKETCH_VERSION
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.mappings import read_aliases
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.recordings import copy_links, mark_recordings
from instbench.data.ingest.relabel import settle_labels
from instbench.data.manifest import Manifest
from instbench.data.rows import MAX_FOLDS, SPLITS, Header
from instbench.data.splits import assign_splits
from instbench.data.storage.locations import remember
from instbench.data.storage.outputs import protect
from instbench.data.versions import match_clips
from instbench.errors import UsageError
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
    probes = probe_listing(workspace, listing, bool(options.window))
    clips = make_clips(listing, probes, options.window)
    check_problems(sorted(set(listing.problems)), bool(clips), options.skip_bad)

    with manifest_store.exclusive(workspace):
        previous = manifest_store.newest_manifest(workspace, name)
        before = previous.header if previous else Header(name=name)
        old_clips = previous.clips if previous else ()
        clips, used_aliases = settle_labels(clips, alias_map, options.label_separator, old_clips)
        clips = mark_recordings(clips, copy_links(listing, probes, previous))
        most = max((len(clip.labels) for clip in clips), default=1)
        implied = {1: "single", 2: "pairs"}.get(most, "multilabel")
        header = Header(
            name=name,
            task=options.task or listing.task or implied,
            seed=before.seed if options.seed is None else options.seed,
            folds=options.folds or before.folds,
            official=tuple(s for s in SPLITS if any(getattr(c, s) is not None for c in clips)),
            fold_names=listing.fold_names,
            aliases=used_aliases,
            excluded=tuple(sorted(set(listing.problems))),
            copy_search=SKETCH_VERSION,
        )
        afresh = options.resplit or (header.seed, header.folds) != (before.seed, before.folds)
        earlier = match_clips(() if afresh else old_clips, clips)
        placed = assign_splits(clips, earlier, task_named(header.task), header.folds, header.seed)
        if before.aliases and not options.aliases:
            log.warning("%s merged labels with --aliases, and this build doesn't.", previous)
        manifest = manifest_store.publish(workspace, Manifest.of(header, placed), previous, afresh)
        if listing.root:
            here = (file for file in manifest.files if file.path in listing.files)
            remember(workspace, name, listing.root, {f.sha256: listing.files[f.path] for f in here})
        protect(workspace, listing.documents)
    for topic, source in listing.account.items():
        log.info("%s: %s", topic.capitalize(), source)
    log.info("Task: %s (%s)", manifest.task.name, manifest.task.description)
    return manifest
