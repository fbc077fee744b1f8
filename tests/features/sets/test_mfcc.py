import json
import tracemalloc

import numpy as np
import pytest
from features.sets import librosa_answers
from features.sets.librosa_answers import pluck, spread_over
from support import needs_shared

from instbench.audio import decode, resample
from instbench.features.sets import mfcc

LIBROSA = json.loads(librosa_answers.ANSWERS.read_text())


@pytest.mark.parametrize("target", librosa_answers.TARGET_RATES)
def test_resampling_agrees_with_librosa(target):
    resampled = resample(pluck(48_000, 0.20835), 48_000, target)
    assert spread_over(resampled) == pytest.approx(LIBROSA[f"resample {target}"], abs=1e-6)


@pytest.mark.parametrize(("rate", "seconds"), librosa_answers.RATES_AND_SECONDS)
def test_agrees_with_librosa(rate, seconds):
    values = list(mfcc.features(pluck(rate, seconds), rate).values())
    assert values == pytest.approx(LIBROSA[f"mfcc {rate} {seconds}"], abs=2e-3)


@needs_shared
@pytest.mark.parametrize("name", [name for name in LIBROSA if name.startswith("recording ")])
def test_agrees_with_librosa_on_recordings(name):
    audio = decode((librosa_answers.RECORDINGS / name.removeprefix("recording ")).read_bytes())
    values = list(mfcc.features(audio.samples, audio.rate).values())
    assert values == pytest.approx(LIBROSA[name], abs=2e-3)


def test_silence_sits_at_the_floor():
    silence = np.zeros(5000, np.float32)
    values = list(mfcc.features(silence, 22_050).values())
    assert values == pytest.approx([-100 * 128**0.5] + [0] * 39, abs=2e-3)


def test_names_follow_the_number_of_coefficients():
    values = mfcc.features(pluck(22_050, 0.3), 22_050, coefficients=2)
    assert list(values) == ["mean_1", "mean_2", "std_1", "std_2"]
    expected = np.take(LIBROSA["mfcc 22050 0.3"], [0, 1, 20, 21])
    assert list(values.values()) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("coefficients", [0, 129])
def test_impossible_numbers_of_coefficients_are_refused(coefficients):
    with pytest.raises(ValueError, match="between 1 and 128"):
        mfcc.features(pluck(22_050, 0.1), 22_050, coefficients)


@pytest.mark.parametrize(("rate", "frame", "hop", "mels"), librosa_answers.MEL_SETTINGS)
def test_mel_spectrogram_agrees_with_librosa_at_other_settings(rate, frame, hop, mels):
    power = mfcc.mel_spectrogram(pluck(rate, 2)[:-1], rate, frame, hop, mels)
    actual = [*power.mean(axis=0), *spread_over(power.mean(axis=1))]
    np.testing.assert_allclose(actual, LIBROSA[f"mel {rate}"], rtol=1e-3, atol=1e-8)


def test_a_long_clip_is_left_alone_and_its_spectra_are_not_kept():
    samples = pluck(22_050, 120)
    samples.flags.writeable = False
    tracemalloc.start()
    try:
        mfcc.features(samples, 22_050)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    # All the spectra at once would take four times the samples' size.
    assert peak < 2.5 * samples.nbytes
