import numpy as np
import pytest
from tones import RATE, TIME, blown, pluck

from instbench.features import augment as changes
from instbench.features.augment import augment, retune_and_filter, sweep
from instbench.features.sets import mfcc
from instbench.features.sets.timbre import features

IN_TIME = [c for c, _ in changes.PLAYING + changes.AMPLIFYING + changes.RECORDING + changes.EDITING]
FILTERS = [change for change, _ in changes.FILTERS]


def variants(samples, count=20):
    return [augment(samples, RATE, np.random.default_rng(seed)) for seed in range(count)]


def test_a_variant_depends_only_on_its_seed():
    note = pluck()
    first, again, other = (augment(note, RATE, np.random.default_rng(s)) for s in (1, 1, 2))
    assert first.dtype == np.float32
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(note, pluck())


def test_variants_keep_the_register_even_after_a_long_silence():
    late = np.pad(pluck(db_per_second=10), (2 * RATE, 0))
    pitches = [features(each, RATE)["pitch"] for each in variants(late)]
    assert 2 < 12 * np.abs(np.array(pitches) - np.log2(196)).max() < 3.4


def test_a_phrases_variants_have_all_of_it_at_its_own_level():
    phrase = 0.01 * np.concatenate([blown(pitch) for pitch in (220, 262, 330, 392)])
    for variant in variants(phrase, 8):
        assert len(variant) == pytest.approx(len(phrase), rel=0.22)
        assert variant.std() == pytest.approx(phrase.std(), rel=0.02)
        assert variant[-RATE:].std() > 0.3 * phrase.std()


def test_whole_clip_features_of_variants_lie_around_the_clips_own():
    hiss = np.random.default_rng(0).normal(0, 2e-4, 4 * RATE)
    clip = (np.pad(0.05 * pluck(seconds=3), (RATE, 0)) + hiss).astype(np.float32)
    own = mfcc.features(clip, RATE)["mean_1"]
    levels = [mfcc.features(each, RATE)["mean_1"] for each in variants(clip, 9)]
    assert min(levels) < own < max(levels)
    assert np.median(levels) == pytest.approx(own, rel=0.1)


@pytest.mark.parametrize("semitones", [-4, 0, 3])
def test_retuning_and_a_room_leave_the_silence_before_a_held_note(semitones):
    note, rng = np.pad(blown(), (RATE // 4, 0)), np.random.default_rng(4)
    changed = retune_and_filter(note, RATE, semitones, [changes.add_room, changes.equalise], rng)
    assert 12 * (features(changed, RATE)["pitch"] - np.log2(220)) == pytest.approx(
        semitones, abs=0.4
    )
    assert np.abs(changed[: RATE // 6]).max() < 1e-3 * np.abs(changed).max()


@pytest.mark.parametrize("change", [each for each in IN_TIME + FILTERS if each is not sweep])
def test_each_other_change_alters_the_sound_but_not_the_pitch(change):
    note, rng = pluck(392), np.random.default_rng(0)
    if change in FILTERS:
        # Less the most that the nearest quick size could retune it.
        changed = retune_and_filter(note, RATE, -0.18, [change], rng)
    else:
        changed = change(note, RATE, rng)
    before, after = features(note, RATE), features(changed, RATE)
    assert after["pitch"] == pytest.approx(before["pitch"], abs=0.01)
    assert max(abs(after[name] - before[name]) for name in before) > 0.5


def test_only_short_sounds_are_swept():
    drum = (np.sin(2 * np.pi * 80 * TIME) * np.exp(-TIME / 0.05)).astype(np.float32)
    swept = features(sweep(drum, RATE, np.random.default_rng(0)), RATE)
    assert swept["attack_power_centre"] > features(drum, RATE)["attack_power_centre"] + 0.2
    assert np.array_equal(sweep(pluck(), RATE, np.random.default_rng(0)), pluck())
