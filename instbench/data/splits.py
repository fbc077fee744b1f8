"""Making the three stored splits, and finding leaks in splits made by others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from statistics import median_low

from msgspec.structs import replace

from instbench.data.clip import Clip
from instbench.data.placement import Unit, connect, place
from instbench.data.rows import Side, Split
from instbench.progress import log
from instbench.tasks import Task

SIDES: tuple[Side, Side] = ("train", "test")
_HOLDOUT_WEIGHTS = (1, 4)
# Past this share of the clips, the groups are new ones, and their old folds mean nothing.
_MOST_REGROUPED = 0.1

Folds = list[int | None]


def fold_numbers(clips: Sequence[Clip | None], split: Split) -> Folds:
    """Each clip's fold. In the hold-out, training is 0 and test is 1."""
    values = [getattr(clip, split, None) for clip in clips]
    return [value and int(value == SIDES[1]) for value in values] if split == "holdout" else values


def assign_splits(
    clips: Sequence[Clip], earlier: Sequence[Clip | None], task: Task, folds: int, seed: int
) -> list[Clip]:
    """Fill in the folds that `clips` lack. `earlier[i]` is what `clips[i]` was last version."""

    def fill(split: Split, keys: Sequence[Hashable], before: Folds) -> Folds:
        given = fold_numbers(clips, split)
        if None not in given:
            return given
        known = [old if fold is None else fold for fold, old in zip(given, before, strict=True)]
        units = _units(clips, keys, known, task)
        if split == "grouped":
            placeable = _testable_groups(clips, keys, units)
            wanted = _grouped_fold_count(placeable, folds)
        else:
            placeable = list(units.values())
            wanted = min(folds, len(units))
        # Official folds set their own count.
        is_official = set(given) != {None}
        weights = [1] * max(0 if is_official else wanted, _folds_in_use(placeable))
        place(placeable, _HOLDOUT_WEIGHTS if split == "holdout" else weights, f"{seed}/{split}/")
        inherited = not is_official and set(before) != {None}
        if split == "grouped" and inherited and _outgrown(clips, earlier, placeable, wanted):
            log.info("The grouped folds no longer fit the groups, so they are made afresh.")
            return fill(split, keys, given)
        return [
            units[k].fold if fold is None else fold for fold, k in zip(given, keys, strict=True)
        ]

    recordings = [clip.recording for clip in clips]
    cv = fill("cv", recordings, fold_numbers(earlier, "cv"))
    holdout = fill("holdout", recordings, fold_numbers(earlier, "holdout"))
    if any(clip.group for clip in clips):
        grouped = fill("grouped", group_keys(clips), fold_numbers(earlier, "grouped"))
    else:
        grouped = fold_numbers(clips, "grouped")
    return [
        replace(
            clip, cv=cv[row], holdout=clip.holdout or SIDES[holdout[row] or 0], grouped=grouped[row]
        )
        for row, clip in enumerate(clips)
    ]


def group_keys(clips: Sequence[Clip]) -> list[str]:
    """A key per clip, shared within a group and between groups that share a recording."""
    recordings = [clip.recording for clip in clips]
    groups: dict[str, str] = {}
    joined = connect(
        (groups.setdefault(recording, clip.group), clip.group)
        for recording, clip in zip(recordings, clips, strict=True)
        if clip.group
    )
    # No group or recording has a line break in its name.
    keys = {group: "\n" + joined.get(group, group) for group in set(groups.values())}
    return [keys[groups[each]] if each in groups else each for each in recordings]


def fresh_folds(clips: Sequence[Clip], keys: Sequence[Hashable], task: Task, folds: int) -> Folds:
    """Fresh stratified folds that keep clips with the same key together."""
    units = _units(clips, keys, [None] * len(clips), task)
    place(list(units.values()), [1] * min(folds, len(units)), "inner/")
    return [units[key].fold for key in keys]


def _units(
    clips: Sequence[Clip], keys: Sequence[Hashable], known: Folds, task: Task
) -> dict[Hashable, Unit]:
    units: dict[Hashable, Unit] = {}
    votes: dict[Hashable, list[int]] = defaultdict(list)
    for clip, key, fold in zip(clips, keys, known, strict=True):
        unit = units.get(key) or units.setdefault(key, Unit(clip.id, {}))
        unit.key = min(unit.key, clip.id)
        for stratum in task.strata(clip):
            unit.counts[stratum] = unit.counts.get(stratum, 0) + 1
        if fold is not None:
            votes[key].append(fold)
    for key, held in votes.items():
        # A unit that bridges folds goes where most of it is, which moves the fewest clips.
        units[key].fold = max(sorted(set(held)), key=held.count)
    return units


def _testable_groups(
    clips: Sequence[Clip], keys: Sequence[Hashable], units: dict[Hashable, Unit]
) -> list[Unit]:
    """A class's only group gets no fold: testing it would leave training without the class."""
    holders = defaultdict(set)
    for clip, key in zip(clips, keys, strict=True):
        for name in clip.labels:
            holders[name].add(key)
    sole = {key for held in holders.values() if len(held) == 1 for key in held}
    testable = [unit for key, unit in units.items() if key not in sole or unit.fold is not None]
    classes = {name for unit in testable for name in unit.counts}
    return testable if len(testable) > 1 and len(classes) > 1 else []


def _grouped_fold_count(units: Sequence[Unit], most: int) -> int:
    """As many folds as the median class has groups, so that most folds hold most classes."""
    groups_per_class = Counter(name for unit in units for name in unit.counts)
    typical = median_low(groups_per_class.values()) if units else 0
    return max(2, min(most, typical))


def possible_grouped_folds(
    clips: Sequence[Clip], keys: Sequence[str], task: Task, most: int
) -> int:
    """How many folds a fresh split by these keys would have; 0 if there could be none."""
    testable = _testable_groups(clips, keys, _units(clips, keys, [None] * len(clips), task))
    return _grouped_fold_count(testable, most) if testable else 0


def _outgrown(
    clips: Sequence[Clip], earlier: Sequence[Clip | None], units: Sequence[Unit], wanted: int
) -> bool:
    """Whether keeping the earlier grouped folds has left a far worse split than a fresh one."""
    if units and 2 * len({unit.fold for unit in units}) <= wanted:
        return True
    moves = Counter((old.group, new.group) for old, new in zip(earlier, clips, strict=True) if old)
    regrouped = count_regrouped(moves)
    if not regrouped or regrouped > _MOST_REGROUPED * moves.total():
        return bool(regrouped)
    held = defaultdict(list)
    for unit in units:
        for name in unit.counts:
            held[name].append(unit.fold)
    return any(len(folds) > 1 and len(set(folds)) == 1 for folds in held.values())


def count_regrouped(moves: Counter[tuple[str, str]]) -> int:
    """How many clips keep other company, given their old and new groups. Renaming changes none."""
    ascending = moves.most_common()[::-1]
    largest = ({pair[end]: clips for pair, clips in ascending} for end in (0, 1))
    return moves.total() - min(sum(parts.values()) for parts in largest)


def _folds_in_use(units: Sequence[Unit]) -> int:
    return max((unit.fold + 1 for unit in units if unit.fold is not None), default=0)


def straddling(clips: Sequence[Clip], split: Split, key: Callable[[Clip], str]) -> list[str]:
    """The keys, such as groups, whose clips lie in more than one fold of a split."""
    seen = {(name, getattr(clip, split)) for clip in clips if (name := key(clip))}
    return sorted(name for name, folds in Counter(name for name, _ in seen).items() if folds > 1)
