"""Times that say where each file was cut from, as UrbanSound8K's and AudioSet's do."""

from msgspec.structs import replace

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.probes import probe_files
from instbench.data.ingest.table_formats import cell_text
from instbench.workspace import Workspace

_SAMPLE = 16


def keep_excerpts_whole(workspace: Workspace, listing: Listing) -> None:
    """If files last as long as their times span, but end before those times, they are the clips."""
    late = [entry for entry in listing.entries if entry.start and entry.end]
    if not late or not listing.root or len({entry.path for entry in late}) < len(late):
        return
    sample, root = late[:: len(late) // _SAMPLE + 1], listing.root.resolve()
    probes = probe_files(workspace, [f"{root}/{listing.files[e.path]}" for e in sample], True)
    fitting = [
        _is_excerpt(entry, probe.frames / probe.sample_rate)
        for entry, probe in zip(sample, probes, strict=True)
        if not isinstance(probe, str)
    ]
    if 2 * sum(fitting) > len(fitting):
        listing.entries = list(map(_whole, listing.entries))
        listing.account["times"] = (
            f"none: {listing.account['times']} can't lie in the files, which are cut already"
        )


def _is_excerpt(entry: Entry, length: float) -> bool:
    start, end = entry.start or 0, entry.end or 0
    slack = 0.05 + 0.02 * length
    return abs(end - start - length) <= slack < end - length


def _whole(entry: Entry) -> Entry:
    times = {"source_start": entry.start, "source_end": entry.end}
    stated = {name: cell_text(time) for name, time in times.items() if time is not None}
    return replace(
        entry, start=None, end=None, attributes=(entry.attributes or {}) | stated or None
    )
