"""The clips of one dataset that share a recording with another dataset's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.ingest.copies import find_copies
from instbench.data.ingest.probes import Probe, load_for_comparison, probe_files
from instbench.data.storage.locations import Locator


@dataclass(frozen=True)
class Overlap:
    rows: list[int]
    # False if some audio is not here, so that its copies show only by their checksums.
    audio_compared: bool


def shared_clips(first: Dataset, second: Dataset) -> Overlap:
    """The rows of `second` that have a file, or a copy of one, in common with `first`."""
    known = {checksum for clip in first.clips for checksum in _checksums(clip)}
    ours, all_ours = _probed(first, set())
    theirs, all_theirs = _probed(second, known)
    files = [*ours, *theirs]
    if ours and theirs:
        pairs = find_copies(
            [probe.sketch for _, probe in files],
            [place for place, _ in files],
            load_for_comparison,
            [row >= len(ours) for row in range(len(files))],
        )
        known |= {files[max(p)][1].sha256 for p in pairs if min(p) < len(ours) <= max(p)}
    # A copy of a copy, or another piece of the same recording, is no new test either.
    tainted = {clip.recording for clip in second.clips if not known.isdisjoint(_checksums(clip))}
    rows = [row for row, clip in enumerate(second.clips) if clip.recording in tainted]
    return Overlap(rows, all_ours and all_theirs)


def _checksums(clip: Clip) -> Iterator[str]:
    for file in clip.source.files:
        yield file.sha256
        if file.origin:
            yield file.origin.sha256


def _probed(dataset: Dataset, skipped: Iterable[str]) -> tuple[list[tuple[str, Probe]], bool]:
    """Each distinct file that is here and sound, with its probe; and whether that is all."""
    locator, skipped = Locator.of(dataset.workspace, dataset.manifest.header), set(skipped)
    files = {f.sha256: f for c in dataset.clips for f in c.source.files if f.sha256 not in skipped}
    places = [place for file in files.values() for place in locator.existing(file)]
    in_spans = any(clip.source.position for clip in dataset.manifest.rows)
    probes = probe_files(dataset.workspace, places, in_spans=in_spans)
    found = {
        probe.sha256: (place, probe)
        for place, probe in zip(places, probes, strict=True)
        if isinstance(probe, Probe) and probe.sha256 in files
    }
    return list(found.values()), len(found) == len(files)
