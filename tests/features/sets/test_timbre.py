import numpy as np
import pytest

from instbench.audio import resample, through_mp3
from instbench.features.augment import CHANGES, augment, retune, sweep
from instbench.features.sets.timbre import features

RATE = 44_100
NOISE = np.random.default_rng(0).normal(0, 0.1, 96_000).astype(np.float32)


def pluck(pitch=196.0, stiffness=1e-4, db_per_second=20.0, point=0.13, seconds=2.0):
    """An ideal stiff string, plucked at `point` of its length."""
    time = np.arange(int(seconds * RATE)) / RATE
    wave = np.zeros_like(time)
    for k in range(1, 25):
        if (hertz := k * pitch * np.sqrt(1 + stiffness * k**2)) < 10_000:
            wave += np.sin(np.pi * k * point) / k * np.sin(2 * np.pi * hertz * time)
    return (0.3 * wave * 10 ** (-db_per_second * time / 20)).astype(np.float32)


def vector(samples, rate=RATE):
    return np.array(list(features(samples, rate).values()))


@pytest.mark.parametrize(
    ("pitch", "stiffness"), [(41.2, 2e-4), (110.0, 3e-5), (329.6, 5e-4), (880.0, 1e-4)]
)
def test_measures_the_pitch_and_stiffness_of_a_string(pitch, stiffness):
    values = features(pluck(pitch, stiffness), RATE)
    assert 2 ** values["pitch"] == pytest.approx(pitch, rel=0.005)
    assert 10 ** values["stiffness"] == pytest.approx(stiffness, rel=0.25)


def test_finds_the_pitch_when_the_fundamental_is_weak():
    time = np.arange(RATE) / RATE
    wave = sum((0.02 if k == 1 else 1 / k) * np.sin(2 * np.pi * 55 * k * time) for k in range(1, 9))
    assert 2 ** features(wave, RATE)["pitch"] == pytest.approx(55, rel=0.01)


@pytest.mark.parametrize("db_per_second", [10, 40])
def test_measures_the_decay(db_per_second):
    values = features(pluck(db_per_second=db_per_second), RATE)
    assert 8 * np.sinh(values["fade_of_1"]) == pytest.approx(db_per_second, rel=0.05)
    # These two stretches are centred 200 ms apart.
    drop = values["level_150ms"] - values["level_320ms"]
    assert drop == pytest.approx(0.2 * db_per_second, abs=0.4)


@pytest.mark.parametrize("point", [0.2, 0.25, 0.33])
def test_finds_the_plucking_point(point):
    values = features(pluck(point=point), RATE)
    assert 2 ** values["comb_position"] == pytest.approx(point, rel=0.1)


def test_hears_a_body_resonance_below_the_note():
    string = pluck(440)
    time = np.arange(len(string)) / RATE
    body = 0.05 * np.sin(2 * np.pi * 100 * time) * np.exp(-time / 0.08)
    without, with_body = features(string, RATE), features(string + body, RATE)
    assert with_body["start_residual_75hz"] > without["start_residual_75hz"] + 20
    assert with_body["pitch"] == pytest.approx(without["pitch"], abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda x: (x * 1e-4, RATE), id="gain"),
        pytest.param(lambda x: (-x, RATE), id="polarity"),
        pytest.param(lambda x: (x + 0.2, RATE), id="dc"),
        pytest.param(lambda x: (np.pad(x, (RATE * 3, 0)), RATE), id="leading silence"),
        pytest.param(lambda x: (np.r_[x[: RATE * 3 // 2], NOISE / 10], RATE), id="later sound"),
        pytest.param(lambda x: (resample(x, RATE, 22_050), 22_050), id="22 kHz"),
        pytest.param(lambda x: (resample(x, RATE, 96_000), 96_000), id="96 kHz"),
    ],
)
def test_ignores_how_a_note_was_stored(change):
    assert vector(*change(pluck())) == pytest.approx(vector(pluck()), abs=0.3)


def test_mp3_barely_moves_most_columns():
    moved = np.abs(vector(*through_mp3(pluck(), RATE, 128)) - vector(pluck()))
    assert np.quantile(moved, 0.75) < 0.3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [8_000, 96_000])
@pytest.mark.parametrize(
    "samples",
    [NOISE[:0], NOISE[:1], NOISE[:80], NOISE * 0, NOISE * 0 + 1, NOISE * 1e-30, NOISE * 1e30],
    ids=["empty", "one sample", "a click", "silence", "constant", "faint", "huge"],
)
def test_odd_clips_and_their_variants_give_the_same_finite_columns(samples, rate):
    columns = list(features(pluck(), RATE))
    variants = [augment(samples, rate, np.random.default_rng(seed)) for seed in range(6)]
    for clip in [samples, *variants]:
        values = features(clip, rate)
        assert list(values) == columns
        assert np.isfinite(list(values.values())).all()


def test_a_variant_depends_only_on_its_seed():
    note = pluck()
    first, again, other = (augment(note, RATE, np.random.default_rng(s)) for s in (1, 1, 2))
    assert first.dtype == np.float32
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(note, pluck())


def test_variants_keep_the_register_even_after_a_long_silence():
    late = np.pad(pluck(db_per_second=10), (5 * RATE, 0))
    pitches = [
        features(augment(late, RATE, np.random.default_rng(seed)), RATE)["pitch"]
        for seed in range(20)
    ]
    semitones = 12 * (np.array(pitches) - np.log2(196))
    assert 1 < np.abs(semitones).max() < 2.3


@pytest.mark.parametrize("change", [step for step, _ in CHANGES if step not in (retune, sweep)])
def test_each_other_change_alters_the_sound_but_not_the_pitch(change):
    changed = features(change(pluck(), RATE, np.random.default_rng(0)), RATE)
    assert 2 ** changed["pitch"] == pytest.approx(196, rel=0.01)
    assert np.abs(list(changed.values()) - vector(pluck())).max() > 0.5


def test_only_short_sounds_are_swept():
    time = np.arange(RATE) / RATE
    drum = np.sin(2 * np.pi * 80 * time) * np.exp(-time / 0.05)
    swept = features(sweep(drum, RATE, np.random.default_rng(0)), RATE)
    assert swept["attack_power_centre"] > features(drum, RATE)["attack_power_centre"] + 0.2
    assert np.array_equal(sweep(pluck(), RATE, np.random.default_rng(0)), pluck())
