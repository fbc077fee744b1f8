"""A folder of audio, labelled by its tables, its label tracks or the folders within it."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from instbench.audio import AUDIO_SUFFIXES
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.file_lists import take_lists
from instbench.data.ingest.readers.finding import clip_path
from instbench.data.ingest.readers.frame import NO_COLUMN
from instbench.data.ingest.readers.inner_tables import list_inner_tables
from instbench.data.ingest.readers.official import read_folders
from instbench.data.ingest.readers.pattern import pattern_gives
from instbench.data.ingest.readers.tracks import take_tracks
from instbench.data.ingest.table_formats import is_audio
from instbench.data.ingest.tables import TABLE_SUFFIXES
from instbench.data.rows import Exclusion
from instbench.data.storage.walking import is_dangling, visible_files
from instbench.errors import InstbenchError, UsageError, count, some
from instbench.progress import log

# Alone, a folder of such a name holds the clips and is no class.
_HOLDERS = {"audio", "audios", "wav", "wavs", "data", "clips", "samples", "sounds", "recordings"}
_MIX = re.compile(r"(?:/mix|/mixture|_MIX)\.\w+\Z")


def audio_files(root: Path) -> list[str]:
    return list(filter(is_audio, visible_files(root)))


def list_folder(root: Path, options: BuildOptions) -> Listing:
    audio: list[str] = []
    others: list[str] = []
    for name in visible_files(root):
        (audio if is_audio(name) else others).append(name)
    broken = [name for name in others if is_dangling(f"{root}/{name}")]
    others = sorted(set(others).difference(broken))
    listing = list_inner_tables(root, audio, others, options)
    if listing is None:
        _refuse_columns(root, others, options)
        listing = _list_files(root, audio, broken)
    from_table = "labels" in listing.account
    if not from_table:
        _take_class_folders(listing)
    if "times" not in listing.account and options.start_column != NO_COLUMN:
        take_tracks(listing, root, others, from_table)
    if not pattern_gives(options.pattern, "label"):
        _check_labels(root, listing, others)
        if not from_table and "times" not in listing.account:
            _refuse_songs(listing)
    if options.fold_column != NO_COLUMN:
        take_lists(listing, root, others)
    # A link that stood for a folder has no suffix that could make it harmless.
    listing.problems += [
        Exclusion(clip_path(name), "a link whose target is missing: is its drive connected?")
        for name in broken
        if not name.lower().endswith((".txt", ".md", ".pdf", ".png", ".jpg"))
    ]
    _count_passed_over(listing, root, len(audio), others)
    return listing


def _list_files(root: Path, audio: Sequence[str], broken: Sequence[str]) -> Listing:
    files: dict[str, str] = {}
    for name in audio:
        if (other := files.setdefault(clip_path(name), name)) != name:
            raise InstbenchError(f"{other!a} and {name!a} differ only in spelling. Rename one.")
    if not files and not broken:
        raise InstbenchError(f"{root} holds no audio files ({' '.join(sorted(AUDIO_SUFFIXES))}).")
    return Listing([Entry(path=path) for path in files], root, files)


def _refuse_columns(root: Path, others: Sequence[str], options: BuildOptions) -> None:
    chosen = {options.label_column, options.group_column, options.fold_column, options.start_column}
    if chosen - {None, "", NO_COLUMN}:
        raise UsageError(
            f"No table in {root} names its audio, so it has no columns. Give the table as the "
            f"source: {some(_tables(root, others)) or 'labels.csv'}"
        )


def _tables(root: Path, others: Sequence[str]) -> list[Path]:
    return [root / name for name in others if name.lower().endswith(TABLE_SUFFIXES)]


def _take_class_folders(listing: Listing) -> None:
    folders = read_folders(entry.path for entry in listing.entries)
    # With no opposite anywhere, `train` is a class like any other.
    lone = len({folder.side.lower() for folder in folders.values()} - {""}) == 1
    chains = {
        path: list(filter(None, path.split("/"))) if lone and not folder.fold else folder.others
        for path, folder in folders.items()
    }
    depth = _class_depth(list(chains.values()))
    labels = {path: tuple(chain[depth : depth + 1]) for path, chain in chains.items()}
    names = {name.lower() for label in labels.values() for name in label}
    if not names or names <= _HOLDERS:
        return
    listing.entries = [
        replace(e, labels=labels[e.path.rpartition("/")[0]]) for e in listing.entries
    ]
    listing.account["labels"] = "the folders' names"
    if deeper := min((p for p, chain in chains.items() if len(chain) > depth + 1), default=None):
        listing.account["labels"] = (
            f"the outer folders' names: {deeper} is {labels[deeper][0]!r} (--pattern can take the "
            "class or the group from an inner one)"
        )


def _class_depth(folders: list[list[str]]) -> int:
    """Classes are the first level at which the folders differ; a lone folder only wraps them."""
    depth = 0
    while len({names[depth] for names in folders if len(names) > depth}) == 1:
        if not any(len(names) > depth + 1 for names in folders):
            break
        depth += 1
    return depth


def _check_labels(root: Path, listing: Listing, others: Sequence[str]) -> None:
    if "labels" in listing.account or not listing.entries:
        return
    table = next(iter(_tables(root, others)), "labels.csv")
    raise InstbenchError(
        f"The layout of {root} gives no labels: its clips, such as {listing.entries[0].path}, "
        "are not in class folders. Give labels in one of three ways:\n"
        "  a folder per class:  guitar/note1.wav, snare/hit1.wav\n"
        "  from the file names: --pattern '(?P<label>[a-z]+)[^/]*$'\n"
        f"  a label table:       instbench build-manifest {table} (columns path, label)"
    )


def _refuse_songs(listing: Listing) -> None:
    """In a multitrack collection, each folder is a song: its stems, and one mix of them."""
    mixes = [entry for entry in listing.entries if _MIX.search(entry.path)]
    folders = {entry.labels for entry in listing.entries}
    if 2 < len(folders) == len(mixes) == len({entry.labels for entry in mixes}):
        raise InstbenchError(
            f"Each folder holds one mix, such as {mixes[0].path}, so they look like songs and not "
            "classes. Give a table of the stems, or say where the labels are:\n"
            "  in the files' names:   --pattern '(?P<group>[^/]+)/(?P<label>[^/.]+)[^/]*$'\n"
            "  in the folders' names: --pattern '(?P<label>[^/]+)/[^/]*$'"
        )


def _count_passed_over(listing: Listing, root: Path, audio: int, others: Sequence[str]) -> None:
    read = set(map(str, listing.documents))
    kinds = Counter(
        os.path.splitext(name)[1].lower() or "no suffix"
        for name in others
        if str(root / name) not in read
    )
    notes = []
    if (unnamed := audio - len(listing.files)) > 0:
        notes.append(f"{count(unnamed, 'audio file')} that no row names")
        log.warning("%s has %s.", root, notes[0])
    if kinds:
        suffixes = some((suffix for suffix, _ in kinds.most_common()), 5)
        notes.append(f"{count(kinds.total(), 'other file')} ({suffixes})")
    if notes:
        listing.account["passed over"] = "; ".join(notes)
