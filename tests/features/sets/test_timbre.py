import numpy as np
import pytest
from tones import RATE, pluck

from instbench.audio import resample, through_mp3
from instbench.features.augment import augment
from instbench.features.sets import acoustics
from instbench.features.sets.timbre import features

NOISE = np.random.default_rng(0).normal(0, 0.1, 96_000).astype(np.float32)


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
@pytest.mark.parametrize("features", [features, acoustics.features], ids=["timbre", "acoustics"])
def test_odd_clips_and_their_variants_give_the_same_finite_columns(features, samples, rate):
    columns = list(features(pluck(), RATE))
    variants = [augment(samples, rate, np.random.default_rng(seed)) for seed in range(6)]
    for clip in [samples, *variants]:
        values = features(clip, rate)
        assert list(values) == columns
        assert np.isfinite(list(values.values())).all()
