"""From a source of labelled audio to a new version of a dataset."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace as replace_field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from instbench.audio import MAX_SECONDS
from instbench.audio.recordings import MIN_SILENCE_SECONDS
from instbench.data import manifest_store
from instbench.data.clip import Clip
from instbench.data.ingest import clips as listed_clips
from instbench.data.ingest.copies import SKETCH_VERSION
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.mappings import read_aliases
from instbench.data.ingest.options import CLEARABLE, RECORDED, BuildOptions
from instbench.data.ingest.recordings import copy_links, mark_recordings
from instbench.data.ingest.relabel import settle_spellings, spelling_key, split_cells
from instbench.data.ingest.task_choice import fit_to_task, implied_task
from instbench.data.inheriting import cleared_options, inherited_options, inheriting
from instbench.data.labels import tidy
from instbench.data.losses import check_groups_stay_apart, check_losses
from instbench.data.manifest import Manifest
from instbench.data.revising import log_account, next_header, publish_clips
from instbench.data.rows import Exclusion, Header
from instbench.data.storage.locations import Locator, embedded_folder, remember
from instbench.data.storage.outputs import protect
from instbench.data.versions import check_continues
from instbench.errors import UsageError
from instbench.progress import log
from instbench.tasks import task_named
from instbench.workspace import Workspace, check_name

# The header keeps these in fields of their own.
_DEFAULTS: dict[str, Any] = {"folds": 10, "seed": 0}


def build_manifest(
    workspace: Workspace, name: str, read: Callable[[BuildOptions], Listing], options: BuildOptions
) -> Manifest:
    """Build a dataset's next version, or return its newest if nothing has changed."""
    manifest_store.check_name_is_free(workspace, check_name(name, "dataset"))
    before = manifest_store.newest_header(workspace, name) or Header(name=name)
    cleared, inherited = _inheritance(before, options)
    defaults = {k: v for k, v in _DEFAULTS.items() if k in cleared and getattr(options, k) is None}
    options = replace_field(options, **inherited | defaults)
    alias_files = [Path(options.aliases)] if isinstance(options.aliases, str | Path) else []
    options = _checked(options)
    header = replace(
        next_header(name, before, options.folds, options.seed),
        options=options.recorded(),
        copy_search=SKETCH_VERSION,
    )
    with inheriting(before, inherited):
        listing = read(options)
        manifest = _build(workspace, header, listing, options, cleared)
    protect(workspace, [*listing.documents, *alias_files])
    log_account(manifest, listing.account)
    return manifest


def with_inherited(workspace: Workspace, name: str, options: BuildOptions) -> BuildOptions:
    """The options, and those that the dataset's next version would inherit."""
    before = manifest_store.newest_header(workspace, name) or Header(name=name)
    return replace_field(options, **_inheritance(before, options)[1])


def _inheritance(before: Header, options: BuildOptions) -> tuple[set[str], dict[str, Any]]:
    """The options that are cleared, and those that are inherited."""
    cleared = cleared_options(options.clear, CLEARABLE)
    cleared |= {option for option, value in options.recorded().items() if value == ""}
    return cleared, _inherited(before, {*options.recorded(), *cleared})


def _inherited(before: Header, overridden: Collection[str]) -> dict[str, Any]:
    if before.aliases:
        # Before options were recorded, the aliases that applied were.
        before = replace(before, options={"aliases": before.aliases} | before.options)
    return inherited_options(before, RECORDED, overridden)


def _checked(options: BuildOptions) -> BuildOptions:
    """Refuse a wrong option before any audio is read, and put the aliases in their file's place."""
    if options.window is not None and not MIN_SILENCE_SECONDS <= options.window <= MAX_SECONDS:
        raise UsageError(f"--window must be from {MIN_SILENCE_SECONDS} to {MAX_SECONDS} seconds.")
    if options.task:
        task_named(options.task)
    key = spelling_key(options.letter_case)
    if isinstance(options.aliases, Mapping):
        aliases = {key(alias): tidy(label) for alias, label in options.aliases.items()}
    else:
        aliases = read_aliases(Path(options.aliases), key) if options.aliases else {}
    return replace_field(options, aliases=dict(sorted(aliases.items())) or None)


def _build(
    workspace: Workspace, header: Header, listing: Listing, options: BuildOptions, cleared: set[str]
) -> Manifest:
    probes = listed_clips.probe_listing(workspace, listing, bool(options.window))
    clips = listed_clips.make_clips(listing, probes, options.window)
    listed_clips.check_problems(sorted(set(listing.problems)), bool(clips), skip_bad=True)
    with manifest_store.exclusive(workspace):
        previous = manifest_store.newest_manifest(workspace, header.name)
        if previous:
            same_place = _was_built_from(workspace, previous.header, listing.root)
            check_continues(previous, Manifest(header, tuple(clips)), same_place)
        header, clips, odd = _labelled(header, clips, listing, options, previous, cleared)
        problems = sorted({*listing.problems, *odd})
        # What the last version excluded needs no second --skip-bad. Anything new does.
        accepted = previous.header.excluded if previous and "skip_bad" not in cleared else ()
        paths = {problem.path for problem in accepted}
        new_problems = [problem for problem in problems if problem.path not in paths]
        listed_clips.check_problems(
            new_problems if clips else problems, bool(clips), options.skip_bad
        )
        draft = Manifest(
            replace(header, fold_names=listing.fold_names, excluded=tuple(problems)),
            tuple(mark_recordings(clips, copy_links(listing, probes, previous))),
        )
        # Sketches are most of a large build's memory.
        del probes, clips
        if not options.allow_loss:
            _check_nothing_is_lost(draft, previous, cleared)
        if problems:
            log.warning(
                "Excluded %s:%s", listed_clips.counted(problems), listed_clips.listed(problems)
            )
        manifest = publish_clips(workspace, draft, previous, options.resplit)
        if listing.root:
            here = (file for file in manifest.files if file.path in listing.files)
            files = {file.sha256: listing.files[file.path] for file in here}
            remember(workspace, header.name, listing.root, files)
    return manifest


def _was_built_from(workspace: Workspace, header: Header, root: Path | None) -> bool:
    if not root or root.resolve() == embedded_folder(workspace).resolve():
        return False
    known = Locator.of(workspace, header).remembered
    return root.resolve() in (Path(folder).resolve() for folder in known)


def _labelled(
    header: Header,
    clips: Sequence[Clip],
    listing: Listing,
    options: BuildOptions,
    previous: Manifest | None,
    cleared: set[str],
) -> tuple[Header, list[Clip], list[Exclusion]]:
    """Settle the labels and the task. The clips that don't fit the task are returned apart."""
    kept = previous if not (options.task or "task" in cleared) else None
    task = options.task or (kept and kept.header.task) or listing.task
    several = task_named(task).label_counts[-1] > 1 if task else None
    if not (several or options.task):
        # Only the user can say that `a+b` is one class.
        several = None
    clips = split_cells(clips, options.label_separator, several, kept.class_counts if kept else ())
    clips, used_aliases = settle_spellings(
        clips,
        header.options.get("aliases", {}),
        options.letter_case,
        previous.clips if previous else (),
    )
    task = task or implied_task(clips)
    return replace(header, task=task, aliases=used_aliases), *fit_to_task(clips, task)


def _check_nothing_is_lost(draft: Manifest, previous: Manifest | None, cleared: set[str]) -> None:
    if previous:
        options = draft.header.options
        redefined = options != _inherited(previous.header, ())
        check_losses(previous, draft, redefined, bool(cleared))
    check_groups_stay_apart(draft, previous)
