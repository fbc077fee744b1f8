"""Marking the clips that hold one recording: copies of a file, and pieces of a longer one."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from instbench.data.clip import Clip
from instbench.data.ingest.copies import SKETCH_VERSION, find_copies
from instbench.data.ingest.listing import Listing
from instbench.data.ingest.probes import Probe, load_for_comparison
from instbench.data.manifest import Manifest
from instbench.data.placement import connect

Link = tuple[str, str]


def copy_links(
    listing: Listing, probes: Mapping[str, Probe], previous: Manifest | None
) -> list[Link]:
    """Pairs of checksums whose files are copies, by their sound or as the last version found."""
    old_clips = previous.clips if previous else ()
    compared = set()
    if previous and previous.header.copy_search == SKETCH_VERSION:
        # Files that this search compared for the last version need no second look.
        compared = {c.source.recording for c in old_clips if not c.source.files[0].origin}
    paths = {probe.sha256: path for path, probe in probes.items()}
    checksums = sorted(paths)
    pairs = find_copies(
        [probes[paths[checksum]].sketch for checksum in checksums],
        [os.path.join(listing.root or "", listing.files[paths[key]]) for key in checksums],
        load_for_comparison,
        [checksum not in compared for checksum in checksums],
    )
    links = [(checksums[first], checksums[second]) for first, second in pairs]
    return links + [(clip.source.recording, clip.copy_set) for clip in old_clips if clip.copy_set]


def mark_recordings(clips: Sequence[Clip], links: Sequence[Link]) -> list[Clip]:
    """Name each set of copies by its lowest checksum, and spread `cut_from` to copies."""
    checksums = {clip.path: clip.source.recording for clip in clips}
    joined = connect(links)
    sizes = Counter(joined.get(checksum, checksum) for checksum in checksums.values())
    lowest: dict[str, str] = {}
    for checksum in checksums.values():
        if sizes[key := joined.get(checksum, checksum)] > 1:
            lowest[key] = min(lowest.get(key, checksum), checksum)
    sets = [lowest.get(joined.get(key := checksums[clip.path], key), "") for clip in clips]
    sounds = [name or checksums[clip.path] for name, clip in zip(sets, clips, strict=True)]
    wholes = _wholes(sounds, [clip.cut_from for clip in clips])
    return [
        replace(clip, copy_set=name, cut_from=wholes.get(sound, ""))
        if name or sound in wholes
        else clip
        for clip, name, sound in zip(clips, sets, sounds, strict=True)
    ]


def _wholes(sounds: Sequence[str], cut_from: Sequence[str]) -> dict[str, str]:
    """What each sound was cut from. Two recordings that have a piece in common are one."""
    wholes: dict[str, str] = {}
    joined = connect(
        (wholes.setdefault(sound, whole), whole)
        for sound, whole in zip(sounds, cut_from, strict=True)
        if whole
    )
    return {sound: joined.get(whole, whole) for sound, whole in wholes.items()}
