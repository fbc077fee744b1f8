import numpy as np
import pytest
from tones import RATE, TIME, blown, pluck

from instbench.audio import resample
from instbench.features.sets.acoustics import features


def noise(level):
    return np.random.default_rng(0).normal(0, level, len(TIME)).astype(np.float32)


@pytest.mark.parametrize("pitch", [41.2, 440, 2093, 3951])
def test_finds_the_pitch_up_to_the_top_of_the_piano_over_a_thump(pitch):
    thump = 0.1 * np.sin(2 * np.pi * 90 * TIME) * np.exp(-TIME / 0.03)
    values = features(pluck(pitch, seconds=1.5) + thump, RATE)
    assert 2 ** values["pitch"] == pytest.approx(pitch, rel=0.01)


@pytest.mark.parametrize("formant", [500, 1000])
@pytest.mark.parametrize("pitch", [147, 220])
def test_a_formant_stays_put_as_the_pitch_moves(pitch, formant):
    note = blown(pitch, lambda hertz, _: np.exp(-4 * np.log2(hertz / formant) ** 2))
    values = features(note, RATE)
    assert 2 ** values["formant_0"] == pytest.approx(formant, rel=0.1)
    curve = {name: value for name, value in values.items() if name.startswith("curve_")}
    assert int(max(curve, key=curve.get)[6:-2]) == pytest.approx(formant, rel=0.05)


def test_measures_a_clarinets_weak_even_partials():
    values = features(blown(gain=lambda _, k: 1 if k % 2 else 0.1), RATE)
    # A dip of 20 dB bends the curve by 40, less the pull towards zero of a single partial.
    assert values["even_dip_from_2"] == pytest.approx(40 / 1.3, rel=0.02)


@pytest.mark.parametrize(("hertz", "band"), [(6, "vibrato_4hz"), (11, "vibrato_8hz")])
def test_measures_a_vibratos_rate_and_depth(hertz, band):
    values = features(blown(cents=20 * np.sin(2 * np.pi * hertz * TIME)), RATE)
    assert max((name for name in values if name.startswith("vibrato")), key=values.get) == band
    assert np.sqrt(2 * np.exp(values[band])) == pytest.approx(20, rel=0.1)


def test_measures_a_scoop_into_the_note():
    values = features(blown(cents=-40.0 * (TIME < 0.07)), RATE)
    assert 6 * np.sinh(values["scoop_23ms"]) == pytest.approx(-40, rel=0.15)
    assert values["scoop_151ms"] == pytest.approx(0, abs=0.2)


def test_hears_breath_and_late_partials():
    quiet, loud = (features(blown() + noise(level), RATE) for level in (0.05, 0.5))
    assert quiet["clarity_from_4"] - loud["clarity_from_4"] == pytest.approx(20, abs=1.5)
    assert features(blown(delay=0.01), RATE)["delay_from_7"] > quiet["delay_from_7"] + 1


def test_a_stiff_strings_phases_drift_and_a_blown_notes_do_not():
    assert features(blown(), RATE)["phase_drift"] < -4
    assert features(pluck(stiffness=1e-3), RATE)["phase_drift"] > -1


def test_hears_a_free_bars_second_mode():
    bar = sum(gain * np.sin(2 * np.pi * 600 * n * TIME) for n, gain in ((1, 1), (2.76, 0.1)))
    values = features(bar * np.exp(-2 * TIME), RATE)
    assert 2 ** values["mode"] - 20 == pytest.approx(600, rel=0.01)
    assert values["mode_at_250"] == pytest.approx(-20, abs=0.5)
    assert values["mode_at_375"] < -45


def test_ignores_gain_polarity_rate_and_leading_silence():
    note = blown(cents=10 * np.sin(2 * np.pi * 5 * TIME)) + noise(0.02)
    stored = np.pad(resample(-note / 1000, RATE, 48_000), (48_000, 0))
    gaps = np.subtract(list(features(note, RATE).values()), list(features(stored, 48_000).values()))
    assert np.quantile(np.abs(gaps), 0.95) < 0.1
