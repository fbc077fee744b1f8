"""One entry for each clip, from the rows that name it."""

from collections.abc import Sequence

from msgspec.structs import replace

from instbench.data.ingest.listing import Entry, Listing
from instbench.data.labels import label_key
from instbench.data.rows import Exclusion

# Rows that differ in their label are slips, unless this many clips have them, and this share.
_FEWEST_CLIPS, _SMALLEST_SHARE = 3, 0.2
_NO_LABEL = "no label: put it in a class folder, or fill in its row"
_TWO_LABELS = "listed more than once, with different labels: if it has all, add --task multilabel"


def merge_rows(listing: Listing, task: str | None) -> None:
    """Merge a long table's rows, and move the clips without clear labels among the problems."""
    entries = sorted(listing.entries, key=lambda e: (e.path, e.start or 0, e.end or 0))
    clips: list[Entry] = []
    repeats: dict[int, list[Entry]] = {}
    for entry in entries:
        last = clips[-1] if clips else None
        if last and entry.path == last.path and (entry.start, entry.end) == (last.start, last.end):
            repeats.setdefault(len(clips) - 1, [last]).append(entry)
        else:
            clips.append(entry)
    differing = {n for n, rows in repeats.items() if len({_keys(e.labels) for e in rows}) > 1}
    if not listing.task and len(differing) >= max(_FEWEST_CLIPS, _SMALLEST_SHARE * len(clips)):
        listing.task = "multilabel"
    task = task or listing.task
    many = task == "multilabel"
    named = {text for entry in entries for text in entry.labels}
    blank = {text for text in named if not label_key(text)}
    classes = named.union(*{entry.absent or () for entry in entries}) - blank
    listing.entries = []
    for number, clip in enumerate(clips):
        reason = ""
        if rows := repeats.get(number):
            clip = _merged(rows, many)
            if len({_placing(row) for row in rows}) > 1:
                reason = "listed more than once, with different groups or folds"
            elif both := set(clip.labels).intersection(clip.absent or ()):
                reason = f"listed more than once, with {min(both)} both present and absent"
            elif number in differing and len(clip.labels) > 1 and task in (None, "single"):
                reason = _TWO_LABELS
        if blank:
            clip = replace(clip, labels=tuple(text for text in clip.labels if text not in blank))
        if clip.absent is not None and (not many or classes <= {*clip.labels, *clip.absent}):
            clip = replace(clip, absent=None)
        if reason or not (clip.labels or many):
            name = clip.path if clip.start is None else f"{clip.path}#{clip.start}-{clip.end}"
            listing.problems.append(Exclusion(name, reason or _NO_LABEL))
        else:
            listing.entries.append(clip)


def _keys(labels: Sequence[str]) -> frozenset[str]:
    return frozenset(map(label_key, labels))


def _placing(entry: Entry) -> tuple[object, ...]:
    return label_key(entry.group), entry.cv, entry.holdout, entry.grouped, entry.part


def _merged(rows: Sequence[Entry], many: bool) -> Entry:
    """An attribute that differs between a clip's rows describes those rows, not the clip."""
    # Among many labels, CM7 and Cm7 may be two.
    labels = {text if many else label_key(text): text for row in rows[::-1] for text in row.labels}
    stated = [row.absent for row in rows if row.absent is not None]
    attributes = {
        name: value
        for row in rows
        for name, value in (row.attributes or {}).items()
        if all((other.attributes or {}).get(name, value) == value for other in rows)
    }
    return replace(
        rows[0],
        labels=tuple(sorted(labels.values())),
        absent=tuple(sorted({text for names in stated for text in names})) if stated else None,
        attributes=attributes or None,
    )
