from collections import Counter, defaultdict
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from instbench.data.clip import Clip
from instbench.data.manifest import Manifest
from instbench.data.rows import SPLITS, Header
from instbench.data.sources import File
from instbench.data.sources.span import Span
from instbench.data.splits import assign_splits
from instbench.data.versions import match_clips
from instbench.files import sha256
from instbench.tasks import task_named


def clip(number, label, group="", copy_set=""):
    checksum = sha256(str(number))
    return Clip(
        f"{number}.wav", File(f"{number}.wav", checksum), (label,), group=group, copy_set=copy_set
    )


def split(clips, old=(), folds=5, seed=0):
    return assign_splits(clips, match_clips(old, clips), task_named("single"), folds, seed)


def folds_by(clips, name, key):
    found = defaultdict(set)
    for each in clips:
        found[key(each)].add(getattr(each, name))
    return found


labels = st.lists(st.sampled_from("abcd"), min_size=5, max_size=120)
plain = labels.map(lambda names: [clip(n, name) for n, name in enumerate(names)])
tangled = st.lists(
    st.tuples(
        st.sampled_from("abcd"),
        st.sampled_from(["", *"ghijklmnop"]),
        st.sampled_from([""] * 12 + ["x", "y", "z"]),
    ),
    min_size=2,
    max_size=60,
).map(lambda rows: [clip(n, *row) for n, row in enumerate(rows)])


@given(plain, st.integers(0, 99))
def test_every_class_is_spread_evenly(clips, seed):
    placed = split(clips, seed=seed)
    assert {each.cv for each in placed} == set(range(5))
    for label, total in Counter(each.label for each in clips).items():
        counts = [sum((c.label, c.cv) == (label, fold) for c in placed) for fold in range(5)]
        assert sum(counts) == total
        assert max(counts) - min(counts) <= 1
        tested = sum((each.label, each.holdout) == (label, "test") for each in placed)
        assert abs(tested - total / 5) < 1
        assert 0 < tested < total or total == 1


@given(tangled, st.randoms())
def test_the_order_of_rows_changes_no_byte(clips, random):
    shuffled = random.sample(clips, len(clips))
    first, second = (Manifest.of(Header(name="x"), split(rows)) for rows in (clips, shuffled))
    assert first.encode() == second.encode()


@given(tangled, st.integers(1, 59))
def test_no_copy_or_group_is_on_both_sides_even_after_growth(clips, earlier):
    for placed in (split(clips), split(clips, split(clips[:earlier]))):
        assert all(each.cv is not None and each.holdout for each in placed)
        for name in SPLITS:
            assert all(len(f) == 1 for f in folds_by(placed, name, lambda c: c.recording).values())
        groups = folds_by(placed, "grouped", lambda c: c.group or c.path)
        assert all(len(folds) == 1 for folds in groups.values())


@given(tangled)
def test_every_class_is_in_every_grouped_training_set(clips):
    placed = split(clips)
    for fold in {each.grouped for each in placed} - {None}:
        assert {c.label for c in placed if c.grouped != fold} == {c.label for c in clips}


@given(labels, st.integers(5, 100))
def test_growth_moves_nothing_and_fills_the_thinnest_folds(names, earlier):
    clips = [clip(n, name, f"{name}{n % 4}") for n, name in enumerate(names)]
    before = split(clips[:earlier])
    after = split(clips, before)
    for old, new in zip(before, after, strict=False):
        assert (old.cv, old.holdout) == (new.cv, new.holdout)
        assert old.grouped in (None, new.grouped)
    for label in set(names):
        counts = [sum((c.label, c.cv) == (label, fold) for c in after) for fold in range(5)]
        assert max(counts) - min(counts) <= 1


@given(tangled)
def test_splitting_again_changes_nothing(clips):
    once = split(clips)
    assert split(clips, once) == once


def test_a_bridge_between_folds_moves_the_fewest_clips():
    sizes = {"big": 6, "small": 2, "b1": 3, "b2": 3}
    rows = [(group, n) for group, size in sizes.items() for n in range(size)]
    clips = [clip(row, "b" if row[0] in ("b1", "b2") else "a", row[0]) for row in rows]
    before = {each.path: each for each in split(clips)}
    small = next(each for each in clips if each.group == "small")
    copy = clip("copy", "a", "big", copy_set=small.sha256)
    after = split([*clips, copy], list(before.values()))[:-1]
    assert {each.group for each in after if each.grouped != before[each.path].grouped} == {"small"}


def segment(number, file, labels, absent=None, group="", cut_from=""):
    source = Span.of(File(f"{file}.wav", sha256(str(file))), number, number + 1)
    return Clip(f"{file}.wav", source, tuple(sorted(labels)), absent, group, cut_from=cut_from)


def split_many(clips, old=()):
    return assign_splits(clips, match_clips(old, clips), task_named("multilabel"), 5, 0)


segments = st.lists(
    st.tuples(
        st.integers(0, 15),
        st.sets(st.sampled_from("abcd")),
        st.sampled_from([None, (), ("e",)]),
        st.sampled_from(["", *"ghijklmnop"]),
    ),
    min_size=2,
    max_size=40,
).map(lambda rows: [segment(n, *r, cut_from="live" * (r[0] > 12)) for n, r in enumerate(rows)])


@given(segments, st.integers(1, 39))
def test_segments_with_many_labels_stay_with_their_recording(clips, earlier):
    once = split_many(clips)
    assert split_many(clips[::-1])[::-1] == once == split_many(clips, once)
    for placed in (once, split_many(clips, split_many(clips[:earlier]))):
        assert all(each.cv is not None and each.holdout for each in placed)
        for name in SPLITS:
            wholes = folds_by(placed, name, lambda c: c.cut_from or c.path)
            assert all(len(folds) == 1 for folds in wholes.values())
        groups = folds_by(placed, "grouped", lambda c: c.group or c.name)
        assert all(len(folds) == 1 for folds in groups.values())


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_many_labels_are_balanced_however_rare(seed):
    random = Random(seed)
    totals = {"a": 120, "b": 60, "c": 25, "d": 10, "e": 5, "f": 2}
    having = {name: set(random.sample(range(200), total)) for name, total in totals.items()}
    placed = split_many([segment(0, n, [k for k in totals if n in having[k]]) for n in range(200)])
    for name, total in totals.items():
        counts = [sum(placed[n].cv == fold for n in having[name]) for fold in range(5)]
        assert max(counts) - min(counts) <= 1 + total // 25
        tested = sum(placed[n].holdout == "test" for n in having[name])
        assert 0 < tested < total
        assert abs(tested - total / 5) <= 1
