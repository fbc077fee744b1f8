"""Choosing the reader for a source."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.folder import list_folder
from instbench.data.ingest.readers.huggingface import is_huggingface, list_huggingface
from instbench.data.ingest.readers.paths import apply_pattern
from instbench.data.ingest.readers.table import list_table
from instbench.data.labels import label_key
from instbench.data.rows import Exclusion
from instbench.data.storage.locations import known_roots
from instbench.data.storage.walking import visible_files
from instbench.errors import InstbenchError, UsageError, some
from instbench.progress import log
from instbench.workspace import Workspace


def read_source(workspace: Workspace, source: Any, options: BuildOptions) -> Listing:
    """`source` is a path, a Hub name or a DataFrame."""
    listing = _list_source(workspace, str(source), options)
    _drop_unlabelled(listing, options)
    return listing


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
        log.info("Taking the labels from %s.", path / "metadata.csv")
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
        listing.entries, unmatched = apply_pattern(listing.entries, options.pattern)
        listing.problems += unmatched
    rows = defaultdict(list)
    for clip in listing.entries:
        rows[clip.path].append(clip)
    listing.entries = []
    for path, (clip, *repeats) in sorted(rows.items()):
        if any(_meaning(repeat) != _meaning(clip) for repeat in repeats):
            reason = "listed more than once, with different labels, groups or folds"
        elif not any(map(label_key, clip.labels)):
            reason = "no label: put it in a class folder, or fill in its row"
        else:
            listing.entries.append(clip)
            continue
        listing.problems.append(Exclusion(path, reason))


def _meaning(clip: Entry) -> tuple[object, ...]:
    return *map(label_key, (*clip.labels, clip.group)), clip.cv, clip.holdout, clip.grouped
