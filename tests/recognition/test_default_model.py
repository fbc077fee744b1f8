"""The model that ships."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from support import REPOSITORY, SHARED, needs_shared

import instbench
from instbench.features.store import feature_table
from instbench.models.evidence import squashed
from instbench.recognition.default import ARRAYS, EAR

RATE = 22_050
TIME = np.arange(2 * RATE) / RATE


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "default_model")
    return __import__("examples")


def test_it_is_small_and_was_fitted_on_todays_features():
    assert ARRAYS.stat().st_size < 6e6
    fingerprints = instbench.load_model().weights.fingerprints.tolist()
    assert fingerprints == [each.fingerprint for each in EAR.features], "run default_model/make.py"


def test_it_needs_no_scikit_learn_and_no_dataset(bench):
    soundfile.write("hum.wav", np.sign(np.sin(2 * np.pi * 50 * TIME)) / 4, RATE)
    code = (
        "import sys; from instbench.cli import invoke; invoke(['predict', 'hum.wav']); "
        "print({'scipy', 'sklearn', 'torch', 'pandas', 'skops'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "hum.wav  unknown" in out
    assert out.endswith("set()\n")


def test_noise_hum_a_siren_and_a_test_tone_are_unknown():
    noise = np.random.default_rng(0).normal(size=len(TIME))
    siren = np.sin(2 * np.pi * 900 * TIME + 100 * np.sin(2 * np.pi * 3 * TIME))
    tones = [np.sin(2 * np.pi * hertz * TIME) for hertz in (50, 60, 1000)]
    for samples in (noise, noise[::-1], np.cumsum(noise), siren, *tones):
        answer = instbench.load_model().predict(samples, RATE)
        assert (answer.label, answer.family) == ("unknown", "unknown")


@needs_shared
def test_another_publishers_bass_is_named_with_its_family(bench):
    notes = sorted(SHARED.glob("public/nsynth/*/audio/bass_electronic_025*"))
    answers = bench.json("predict", *notes)
    assert sum(each["family"] == "plucked" for each in answers) >= 3
    plucked = ("acoustic_guitar", "electric_guitar", "electric_bass", "harp", "banjo", "ukulele")
    for each in (each for each in answers if each["family"] == "plucked"):
        assert each["score"] == each["scores"][each["label"]] == max(each["scores"].values())
        assert each["family_score"] == pytest.approx(sum(map(each["scores"].get, plucked)))
        assert sum(each["scores"].values()) == pytest.approx(1)


def test_its_neighbours_are_the_published_features(bench):
    weights, dataset = instbench.load_model().weights, instbench.open_dataset("studio32")
    values = feature_table(dataset, EAR.features[0]).values
    in_order = values[dataset.targets[:, 0].argsort(kind="stable")]
    expected = squashed((in_order - weights.centre) / weights.scale) @ weights.whitening
    assert np.abs(weights.points[: len(dataset)] - expected).max() < 0.01


def test_channels_that_cancel_are_heard_as_in_a_file():
    note = np.sin(2 * np.pi * 220 * TIME) * np.exp(-3 * TIME)
    model = instbench.load_model()
    assert model.predict(np.c_[note, -note], RATE) == model.predict(note, RATE)


def test_it_names_drum_machines_that_it_has_not_heard(examples):
    rng, model = np.random.default_rng(99), instbench.load_model()
    drums = examples.DRUMS * 3
    assert sum(model.predict(drum(rng), RATE).label == drum.__name__ for drum in drums) >= 16


def test_the_other_sounds_are_those_that_it_learnt(examples):
    made = [examples.other_sound(None, number)[0] for number in range(len(examples.SYNTHETIC))]
    assert made[0] == examples.other_sound(None, 0)[0]
    assert (instbench.load_model().weights.opinions(np.concatenate(made)).other > 0).mean() > 0.8
