"""Features of any shape, on their way to a model."""

import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import read_csv

import instbench
from instbench.api.evaluating import plan_of
from instbench.features import table
from instbench.features.sets import spectrogram


class Keeper(DummyClassifier):
    def fit(self, X, y):
        self.seen_ = X
        return super().fit(X, y)


def grid(samples, rate):
    return np.abs(np.fft.rfft(samples, 1024))[:48].reshape(6, 8)


@pytest.fixture
def on_disk(monkeypatch):
    monkeypatch.setattr(table, "MOST_BYTES_IN_MEMORY", 1000)
    monkeypatch.setattr(table, "_VALUES_IN_A_BLOCK", 500)


@pytest.mark.parametrize("standardise", [True, False])
def test_a_model_gets_their_shape_in_float32(notes, on_disk, standardise):
    values = np.array(instbench.compute_features(grid, "notes").values)
    recipe = {"model": Keeper(), "standardise": standardise}
    seen = instbench.fit(recipe, "notes", features=grid)[-1].seen_
    assert (type(seen), seen.dtype, seen.shape) == (np.memmap, np.float32, (36, 6, 8))
    expected = (values - values.mean(axis=0)) / values.std(axis=0) if standardise else values
    np.testing.assert_allclose(seen, expected, atol=1e-5)


def test_plain_rows_need_not_be_standardised(notes):
    fitted = instbench.fit({"model": Keeper(), "standardise": False}, "notes", features="mfcc")
    assert (fitted[-1].seen_ == instbench.compute_features("mfcc", "notes").values).all()


def test_an_ordinary_classifier_gets_them_flattened(notes):
    features = instbench.compute_features(grid, "notes")
    labels = instbench.open_dataset("notes").labels
    expected = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(features.flat, labels)
    fitted = instbench.fit({"model": "knn"}, "notes", features=grid)
    assert (fitted.predict_proba(features.values) == expected.predict_proba(features.flat)).all()


def test_a_search_does_not_standardise_either(notes):
    def error(standardise):
        recipe = {"features": "peaks10", "model": "svm", "standardise": standardise}
        found = instbench.tune(recipe | {"grid": {"gamma": [0.02]}}, "notes")
        direct = recipe | {"params": {"gamma": 0.02}}
        assert found.error == pytest.approx(instbench.run(direct, "notes", "cv")[0].error)
        return found.error

    assert error(True) != error(False)


def test_a_run_holds_no_copy_of_large_features(notes, on_disk):
    def large(samples, rate):
        return np.resize(samples, (100, 200))

    recipe = {"model": Keeper(), "standardise": True}
    with instbench.workers(1):
        trainer, features = plan_of(instbench.open_dataset("notes"), recipe, large).prepare()
        trainer.fit(np.arange(2))
        tracemalloc.start()
        trainer.fit(np.tile(np.arange(36), 4)).answers(trainer.values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 4 * features.values.nbytes / 3


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_a_spectrogram_puts_a_tone_in_its_band_whatever_its_gain_and_delay(rate):
    seconds = np.arange(rate) / rate
    tone = (np.sin(2 * np.pi * 880 * seconds) * 10 ** (-seconds)).astype(np.float32)
    levels = spectrogram.features(tone, rate, seconds=0.8, frames=5, even=True)
    assert levels.shape == (2, 208, 5)
    assert spectrogram.BAND_HZ[levels[1, :, 2].argmax()] == pytest.approx(880)
    # It falls by 20 dB a second.
    np.testing.assert_allclose(np.diff(levels[1].max(axis=0)[1:]), -4, atol=0.05)
    other = spectrogram.features(np.pad(tone / 8, (rate, 0)), rate, 0.8, 5, True)
    np.testing.assert_allclose(other.clip(-50), levels.clip(-50), atol=0.5)
    assert np.isfinite(spectrogram.features(np.zeros(10, np.float32), rate)).all()


def test_the_network_names_the_extra_that_it_lacks(bench, notes, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[neural]"' in bench("run recipe cnn -d notes", status=1).err


def test_spectrograms_go_into_a_table_and_a_bundle(bench, colleague, notes):
    bench("features spectrogram -d notes --param frames=2 -o values.csv")
    assert list(read_csv(bench.root / "values.csv")[0])[-1] == "value_2_208_2"
    bench("export -d notes -o notes.zip --features spectrogram")
    values = instbench.compute_features("spectrogram", "notes").values
    colleague("import", bench.root / "notes.zip")
    assert np.array_equal(instbench.compute_features("spectrogram", "notes").values, values)
