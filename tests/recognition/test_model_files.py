"""`fit -o`, `predict --model` and `load_model`."""

import io
import json
import os
import shutil
import zipfile

import numpy as np
import pytest
import skops.io
import soundfile
from sklearn.preprocessing import FunctionTransformer
from support import write_note, write_notes

import instbench

PLUGIN = """
    from pathlib import Path
    from os import system

    import numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin

    def features(samples, rate):
        gain = float(Path(__file__).with_name("gain.txt").read_text())
        return [gain * np.abs(np.fft.rfft(samples, rate)).argmax()]

    class Means(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            self.means_ = np.array([X[y == name].mean() for name in self.classes_])
            return self

        def predict(self, X):
            return self.classes_[np.abs(X - self.means_).argmin(axis=1)]

    model = Means
"""


@pytest.fixture
def plugin(bench, notes):
    bench.write("recipes/mine.py", PLUGIN)
    bench.write("recipes/gain.txt", "1")
    bench.write("recipes/mine.toml", 'features = "mine"\nmodel = "mine"')
    bench("fit mine -d notes -o mine.model")
    return bench.root / "mine.model"


@pytest.mark.parametrize(
    "keys",
    [
        'model = "svm"\n[grid]\nC = [1, 10]',
        'model = "forest"\n[params]\nn_estimators = 5',
        'model = "knn"\ncolumns = ["mfcc_2_mean", "mfcc_3_mean"]',
        'model = "kmeans"',
        'model = "blend"',
    ],
)
def test_a_saved_model_answers_as_the_fitted_one(bench, notes, keys):
    columns = instbench.compute_features("mfcc", "notes").columns
    keys = keys.replace("mfcc_2_mean", columns[1]).replace("mfcc_3_mean", columns[2])
    bench.write("recipes/r.toml", f'features = "mfcc"\n{keys}')
    pipeline = instbench.fit("r", "notes", output="r.model")
    dataset, values = instbench.open_dataset("notes"), instbench.compute_features("mfcc", "notes")
    paths = [notes / path for path in dataset.paths[:6]]
    answers = bench.json("predict --model r.model", *paths)
    assert [each["label"] for each in answers] == list(pipeline.predict(values.values[:6]))
    assert not any("segments" in each or "family" in each for each in answers)
    answer = instbench.load_model("r.model").predict(*soundfile.read(paths[0]))
    assert answer.scores == pytest.approx(answers[0]["scores"])


def test_pairs_and_many_labels_are_saved_too(bench, notes):
    bench("mix -d notes --name pairs")
    rows = (f"{p.relative_to(bench.root)},{p.parent.name};any" for p in notes.glob("*/*.wav"))
    bench.write("tags.csv", "\n".join(["path,labels", *rows]))
    bench("build-manifest tags.csv --task multilabel --folds 3")
    for recipe in ("pairs-knn -d pairs", "mfcc-logistic -d tags"):
        bench(f"fit {recipe} -o saved")
        saved = bench.json("predict notes/low/g0-0_0.wav --model saved")
        assert saved == bench.json(f"predict notes/low/g0-0_0.wav --recipe {recipe}")
    assert saved[0]["label"] == "any,low"


def test_the_label_is_the_top_score_where_an_svm_votes_otherwise(bench):
    for number in range(60):
        write_note(bench.root / f"x/c{number % 6}/{number}.wav", seed=number)
    instbench.build_manifest("x", folds=2)
    write_notes(bench.root / "new", {"a": 20, "b": 20}, first=100)
    answers = bench.json("predict new -d x --recipe peaks10-svmlinear")
    assert all(each["scores"][each["label"]] == max(each["scores"].values()) for each in answers)


def test_a_plugins_model_reloads_in_a_new_process_and_folder(bench, colleague, plugin):
    shutil.copytree(bench.root / "recipes", colleague.root / "recipes")
    write_note(colleague.root / "new.wav", 440, seed=99)
    out, err = colleague.start("predict new.wav --json --model", plugin).communicate()
    assert json.loads(out)[0]["label"] == "high", err


@pytest.mark.parametrize(
    ("name", "content"), [("gain.txt", "2"), ("mine.py", PLUGIN.replace("argmax", "argmin"))]
)
def test_changed_features_are_noticed(bench, plugin, name, content):
    bench.write(f"recipes/{name}", content)
    assert "have changed" in bench("predict notes --model", plugin, status=1).err


def with_estimator(path, content):
    with zipfile.ZipFile(path) as archive:
        description = archive.read("model.json")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", description)
        archive.writestr("0.skops", content)


@pytest.mark.parametrize("function", [os.system, eval, np.save, shutil.rmtree])
def test_a_file_that_names_a_function_is_refused(bench, plugin, function):
    with_estimator(plugin, skops.io.dumps(FunctionTransformer(function)))
    assert "could run code" in bench("predict notes --model", plugin, status=1).err


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("instbench_plugin_0.mine", "Path"),
        ("instbench_plugin_0.mine", "system"),
        ("instbench_plugin_0.mine", "features"),
        ("instbench.models.registry", "import_module"),
        ("instbench.models.registry", "ModelMaker"),
    ],
)
def test_a_trusted_module_lends_no_trust_to_all_it_holds(bench, plugin, module, name):
    arguments = {"__class__": "tuple", "__module__": "builtins", "__loader__": "TupleNode"}
    schema = {"__class__": name, "__module__": module, "__loader__": "ConstructorFromReduceNode"}
    schema |= {"content": arguments | {"content": []}, "protocol": 2}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(schema))
    with_estimator(plugin, content.getvalue())
    assert "could run code" in bench("predict notes --model", plugin, status=1).err


def test_bad_models_and_requests_get_messages(bench, plugin):
    bench.write("cut.model", plugin.read_bytes()[:200])
    assert "cut.model is damaged" in bench("predict notes --model cut.model", status=1).err
    assert "absent: No such file" in bench("predict notes --model absent", status=1).err
    bench("predict notes -d notes --model", plugin, status=2)
    bench("fit mine -d notes -o recipes/mine.py", status=1)
    bench.write("recipes/mine.py", PLUGIN.replace("return self\n", "self.f = lambda: 0\n"))
    before = plugin.read_bytes()
    assert "can't be saved" in bench("fit mine -d notes -o", plugin, status=1).err
    assert plugin.read_bytes() == before


@pytest.mark.parametrize(
    "samples", [[], np.zeros(800), np.full(800, np.nan), np.ones((99, 99)), "take.wav"]
)
def test_unusable_samples_get_a_message(plugin, samples):
    with pytest.raises(instbench.InstbenchError, match="samples can't be named"):
        instbench.load_model(plugin).predict(samples, 16_000)


def test_samples_may_be_integers_or_channels(notes, plugin):
    model, (samples, rate) = instbench.load_model(plugin), soundfile.read(notes / "low/g0-0_0.wav")
    stereo = np.array([samples, samples])
    forms = [samples.tolist(), (samples * 2**15).astype(np.int16), stereo, stereo.T]
    assert {model.predict(each, rate).label for each in forms} == {"low"}


@pytest.fixture
def model_and_note(bench, notes):
    bench.write("recipes/r.toml", 'features = "mfcc"\nmodel = "logistic"')
    instbench.fit("r", "notes", output="r.model")
    path = notes / instbench.open_dataset("notes").paths[0]
    return instbench.load_model("r.model"), *soundfile.read(path, dtype="int16")


def test_silence_around_a_note_is_not_heard(model_and_note):
    model, samples, rate = model_and_note
    padded = model.predict(np.pad(samples, 5 * rate), rate)
    assert padded.scores == pytest.approx(model.predict(samples, rate).scores, abs=0.1)


def test_whole_numbers_are_scaled_in_any_type(model_and_note):
    model, samples, rate = model_and_note
    expected, wide = model.predict(samples / 2**15, rate).scores, samples.astype(np.int32)
    for same in (samples, samples.tolist(), samples.astype(float), wide, wide << 16):
        assert model.predict(same, rate).scores == pytest.approx(expected)
