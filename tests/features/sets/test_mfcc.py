import tracemalloc

import librosa
import numpy as np
import pytest
from support import SHARED, needs_shared

from instbench.audio import decode
from instbench.features.sets import mfcc

pytestmark = pytest.mark.filterwarnings("ignore:n_fft=.* is too large")


def pluck(rate, seconds):
    """A decaying tone over faint noise, then silence, so that the 80 dB floor matters."""
    time = np.arange(round(rate * seconds)) / rate
    noise = np.random.default_rng(0).normal(scale=1e-3, size=len(time))
    tone = np.sin(2 * np.pi * 220 * time) * np.exp(-4 * time)
    return ((tone + noise) * (time < 0.8 * seconds)).astype(np.float32)


def by_librosa(samples, rate, coefficients=20):
    samples = librosa.resample(samples, orig_sr=rate, target_sr=22_050)
    cepstra = librosa.feature.mfcc(y=samples, n_mfcc=coefficients)
    return np.concatenate([cepstra.mean(axis=1), cepstra.std(axis=1)])


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
@pytest.mark.parametrize("seconds", [0.001, 0.3, 512 * 20 / 22_050, 9])
def test_agrees_with_librosa(rate, seconds):
    samples = pluck(rate, seconds)
    values = list(mfcc.features(samples, rate).values())
    assert values == pytest.approx(by_librosa(samples, rate), abs=2e-3)


@needs_shared
def test_agrees_with_librosa_on_recordings():
    paths = sorted((SHARED / "rock8" / "clips").glob("*/*"))[::100]
    assert paths
    for path in paths:
        audio = decode(path.read_bytes())
        samples, rate = audio.samples, audio.rate
        values = list(mfcc.features(samples, rate).values())
        assert values == pytest.approx(by_librosa(samples, rate), abs=2e-3), path


def test_silence_sits_at_the_floor():
    silence = np.zeros(5000, np.float32)
    values = list(mfcc.features(silence, 22_050).values())
    assert values == pytest.approx([-100 * 128**0.5] + [0] * 39, abs=2e-3)


def test_names_follow_the_number_of_coefficients():
    samples = pluck(22_050, 0.5)
    values = mfcc.features(samples, 22_050, coefficients=2)
    assert list(values) == ["mean_1", "mean_2", "std_1", "std_2"]
    assert list(values.values()) == pytest.approx(by_librosa(samples, 22_050, 2), abs=2e-3)


@pytest.mark.parametrize("coefficients", [0, 129])
def test_impossible_numbers_of_coefficients_are_refused(coefficients):
    with pytest.raises(ValueError, match="between 1 and 128"):
        mfcc.features(pluck(22_050, 0.1), 22_050, coefficients)


@pytest.mark.parametrize(
    ("rate", "frame", "hop", "mels"), [(16_000, 512, 100, 40), (1600, 63, 8, 5)]
)
def test_mel_spectrogram_agrees_with_librosa_at_other_settings(rate, frame, hop, mels):
    samples = pluck(rate, 2)[:-1]
    expected = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_fft=frame, hop_length=hop, n_mels=mels
    )
    actual = mfcc.mel_spectrogram(samples, rate, frame, hop, mels)
    np.testing.assert_allclose(actual, expected.T, rtol=1e-3, atol=1e-8)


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
