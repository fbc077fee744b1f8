"""From a listing's entries to clips: reading their files, and refusing what can't be used."""

from collections import defaultdict
from collections.abc import Sequence

from instbench.data.clip import NO_ATTRIBUTES, Clip
from instbench.data.ingest.listing import Entry, Listing
from instbench.data.ingest.probes import Probe, probe_files
from instbench.data.ingest.segments import (
    BadSegment,
    Silences,
    Windows,
    check_length,
    is_silent,
    stated_span,
)
from instbench.data.rows import Exclusion
from instbench.data.sources import File, Source
from instbench.errors import InstbenchError, count, some
from instbench.progress import log
from instbench.workspace import Workspace

_LISTED_FOR_A_REASON = 20


def probe_listing(workspace: Workspace, listing: Listing, in_windows: bool) -> dict[str, Probe]:
    """Read once each file that the listing doesn't state. The unusable join its problems."""
    unstated = [entry for entry in listing.entries if not entry.file]
    in_spans = {entry.path for entry in unstated if in_windows or _has_times(entry)}
    probes: dict[str, Probe] = {}
    warned = defaultdict(list)
    for paths in ({entry.path for entry in unstated} - in_spans, in_spans):
        if not paths or not listing.root:
            continue
        # Resolved, as the remembered folder is, so that `audit` finds these probes again.
        root, ordered = listing.root.resolve(), sorted(paths)
        places = [f"{root}/{listing.files[path]}" for path in ordered]
        answers = probe_files(workspace, places, in_spans=paths is in_spans)
        for path, probe in zip(ordered, answers, strict=True):
            if isinstance(probe, str):
                listing.problems.append(Exclusion(path, probe))
                continue
            probes[path] = probe
            for warning in probe.warnings:
                warned[warning].append(path)
    for warning, affected in warned.items():
        log.warning("%s: %s", some(affected, 5), warning)
    return probes


def make_clips(listing: Listing, probes: dict[str, Probe], window: float | None) -> list[Clip]:
    """The entries' clips, with labels as written. Bad segments join the listing's problems."""
    files = {
        path: File(path, p.sha256, p.size, p.format, p.sample_rate, p.channels, p.frames)
        for path, p in probes.items()
    }
    windows = Windows(window) if window else None
    clips = []
    for entry in listing.entries:
        if not (file := entry.file or files.get(entry.path)):
            continue
        if not (windows or _has_times(entry)):
            clips.append(_clip(entry, file))
            continue
        silences = probes[entry.path].silences if entry.path in probes else ()
        try:
            clips += [_clip(entry, part) for part in _parts(entry, file, silences, windows)]
        except BadSegment as fault:
            times = "-".join("" if t is None else str(t) for t in (entry.start, entry.end))
            name = f"{entry.path}#{times}" if _has_times(entry) else entry.path
            listing.problems.append(Exclusion(name, str(fault)))
    if windows:
        listing.account["windows"] = str(windows)
    return clips


def _has_times(entry: Entry) -> bool:
    return entry.start is not None or entry.end is not None


def _parts(entry: Entry, file: File, silences: Silences, windows: Windows | None) -> list[Source]:
    whole: Source = file
    if _has_times(entry):
        whole = span = stated_span(file, entry.start, entry.end)
        if is_silent(span, silences):
            raise BadSegment("the segment is digital silence; check its times")
    parts = windows.cut(whole, silences) if windows else [whole]
    if not parts:
        raise BadSegment("every whole window is digital silence; use a shorter --window")
    check_length(parts[0])
    return parts


def _clip(entry: Entry, source: Source) -> Clip:
    return Clip(
        entry.path,
        source,
        entry.labels,
        entry.absent,
        entry.group,
        entry.cv,
        entry.holdout,
        entry.grouped,
        cut_from=entry.cut_from,
        license=entry.license,
        credit=entry.credit,
        attributes=entry.attributes or NO_ATTRIBUTES,
    )


def check_problems(problems: Sequence[Exclusion], any_usable: bool, skip_bad: bool) -> None:
    """Stop at what can't be used, unless told to skip it."""
    if problems and not any_usable:
        raise InstbenchError(f"No file can be used, so nothing was written:{listed(problems)}")
    if problems and not skip_bad:
        raise InstbenchError(
            f"{counted(problems)} can't be used, so nothing was written:{listed(problems)}\n"
            "Mend or remove them, or add --skip-bad to record them as excluded."
        )


def counted(problems: Sequence[Exclusion]) -> str:
    return count(len(problems), "clip" if any("#" in p.path for p in problems) else "file")


def listed(problems: Sequence[Exclusion]) -> str:
    """A line for each of the first few with each reason, and the number of the others."""
    paths = defaultdict(list)
    for problem in problems:
        paths[problem.reason].append(problem.path)
    lines = ""
    for reason, affected in paths.items():
        lines += "".join(f"\n  {path}: {reason}" for path in affected[:_LISTED_FOR_A_REASON])
        if (rest := len(affected) - _LISTED_FOR_A_REASON) > 0:
            lines += f"\n  and {rest:,} more for the same reason"
    return lines
