"""Python as people write it: estimators, functions, dicts, pandas and notebooks."""

import numpy as np
import pytest
import soundfile
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import GROUPS, write_notes

import instbench


@pytest.fixture(autouse=True)
def one_core():
    with instbench.workers(1):
        yield


def by_hand(model, dataset, split):
    X = instbench.compute_features("mfcc", dataset).values.astype(float)
    pipeline = make_pipeline(StandardScaler(), model)
    return cross_val_predict(pipeline, X, dataset.labels, cv=dataset.split(split)).tolist()


@pytest.mark.parametrize(
    "model", [SVC(C=3), make_pipeline(GaussianNB())], ids=["plain", "pipeline"]
)
def test_an_estimator_is_a_recipe(bench, model):
    rock8 = instbench.open_dataset()
    result = instbench.run(model, rock8, features="mfcc", splits="grouped")
    assert result.to_pandas()["prediction"].tolist() == by_hand(model, rock8, "grouped")
    assert result.error == pytest.approx(result.to_pandas()["loss"].mean())
    assert result.result.recipe in [entry["recipe"] for entry in instbench.leaderboard(rock8)]
    assert not hasattr(model, "classes_")


def test_two_estimators_are_two_rows_and_a_plain_one_runs_again_by_name(bench, notes):
    first, second = (instbench.run(SVC(C=c), "notes", "cv", features="mfcc") for c in (1e-3, 9))
    assert len(instbench.leaderboard("notes")) == 2
    assert bench.json(f"run recipe {second.result.recipe} -d notes")[0]["error"] == second.error
    assert instbench.rerun(first.result.recipe, "notes")[0].reproduces


def test_a_function_gives_features_and_a_dict_is_a_recipe(bench, notes):
    def crossings(samples, rate):
        spectrum = np.abs(np.fft.rfft(samples))
        return [np.log(spectrum.argmax())]

    recipe = {"features": crossings, "model": "svm", "grid": {"C": np.logspace(0, 1, 2)}}
    assert instbench.run(recipe, "notes", "cv", name="pitch").error == 0
    assert "passed in Python" in bench("rerun pitch -d notes", status=1).err
    answers = instbench.predict(notes / "high", GaussianNB(), "notes", features=crossings).answers
    assert {answer.label for answer in answers} == {"high"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"recipe": SVC()}, "which features"),
        ({"recipe": 3, "features": "mfcc"}, "not int"),
        ({"recipe": {"features": "mfcc", "modle": "svm"}}, "Did you mean 'model'"),
        ({"recipe": "majority", "features": "mfcc"}, "its own name and features"),
        ({"recipe": SVC(), "features": "mfcc", "name": "best"}, "already a recipe"),
        ({"recipe": "majority", "dataset": [1, 2]}, "not list"),
        ({"recipe": "majority", "splits": "groupd"}, "Did you mean 'grouped'"),
    ],
)
def test_mistakes_are_explained(bench, arguments, message):
    with pytest.raises(instbench.InstbenchError, match=message):
        instbench.run(**arguments)


def test_datasets_and_results_suit_a_notebook(bench):
    write_notes(bench.root / "x", {"<b>low": 6, "high": 6})
    dataset = instbench.build_manifest("x", pattern=GROUPS, folds=2)
    frame = dataset.to_pandas()
    samples, rate = dataset.audio(frame.index[frame["label"] == "high"][0])
    expected = soundfile.read(bench.root / "x" / frame.query("label == 'high'")["path"].iloc[0])
    assert (samples.tolist(), rate) == (expected[0].tolist(), expected[1])
    results = instbench.run("majority", dataset)
    assert results.to_pandas().groupby("split").size().to_dict() == {"cv": 12, "grouped": 12}
    assert results[0].plot()._repr_png_().startswith(b"\x89PNG")
    for shown in (dataset, results, results[0], instbench.leaderboard(dataset)):
        assert "<table>" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()
    assert len(repr(dataset) + repr(results)) < 120
    with pytest.raises(AttributeError, match=r"results\[0\].error"):
        _ = results.error
