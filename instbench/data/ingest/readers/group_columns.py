"""A table's groups: what a fair test holds out whole."""

from collections.abc import Hashable, Sequence

from instbench.data.ingest.readers.frame import NO_COLUMN, Frame, all_plain, equivalent
from instbench.data.ingest.table_formats import UNKNOWN
from instbench.data.ingest.tables import Role
from instbench.errors import UsageError
from instbench.progress import log

_GROUP = Role("group", "group groups groupid groupname", option="--group-column")
_MAKER = Role(
    "group",
    "instrumentid instrumentstr performer performerid player playerid musician session sessionid "
    "artist artistid",
)
_PERSON = Role(
    "group",
    "performername playername artistname "
    + " ".join(
        f"{who} {who}id {who}name"
        for who in ("musician", "singer", "vocalist", "speaker", "drummer", "guitarist", "pianist")
    ),
)
_ORIGINAL = Role("group", "trackid songid song recordingid srcfile sourcefile fsid freesoundid")
GROUP_ROLES = (_GROUP, _MAKER, _PERSON, _ORIGINAL)


def read_groups(
    frame: Frame, chosen: str | None, labels: Sequence[Hashable] | None
) -> tuple[Sequence[str], str] | None:
    """Each row's group, and an account of where they came from."""
    if frame.declined(chosen):
        return None
    if frame.exported and not chosen:
        cells = frame.take_named("group") or ()
        return (cells, "the column 'group'") if any(cells) else None
    column = frame.columns.find(_GROUP, chosen) if chosen else _likeliest(frame, labels)
    if column is None:
        return None
    if chosen and _repeats(frame.cells[column], labels):
        raise UsageError(
            f"{frame.source}: {frame.title(column)} only repeats the label, so no class would be "
            "left to train on. Give --group-column a column such as the player."
        )
    groups = all_plain(frame.take(column))
    blank = {group for group in set(groups) if group.casefold() in UNKNOWN}
    if blank:
        raise frame.refusal(
            column,
            [row for row, group in enumerate(groups) if group in blank],
            "A clip with no group would be tested beside its own kind. Fill in every row (merged "
            f"cells are saved blank), or add --group-column {NO_COLUMN}.",
        )
    return groups, frame.title(column)


def _likeliest(frame: Frame, labels: Sequence[Hashable] | None) -> int | None:
    for role in GROUP_ROLES:
        found: list[int] = []
        for column in role.candidates(frame.free):
            cells = frame.cells[column]
            if not any(cells) or (role is _ORIGINAL and len(set(cells)) == len(cells)):
                continue
            if _repeats(cells, labels):
                log.info("%s is no group: it only repeats the label.", repr(frame.names[column]))
            elif not any(equivalent(cells, frame.cells[other]) for other in found):
                found.append(column)
        if len(found) > 1:
            raise frame.columns.ambiguous(_GROUP, found)
        if found:
            return found[0]
    return None


def _repeats(cells: Sequence[str], labels: Sequence[Hashable] | None) -> bool:
    """With a single class, nothing shows that its one group is the label again."""
    return labels is not None and len(set(labels)) > 1 and equivalent(all_plain(cells), labels)
