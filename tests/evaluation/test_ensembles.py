"""Recipes averaged by their scores."""

import numpy as np
import pytest
from support import GROUPS, write_notes

import instbench
from instbench.evaluation.training import Trainer

# Gives every clip the same scores, in the order high, low, middle.
FIXED = """
    import numpy as np
    from sklearn.base import BaseEstimator

    class model(BaseEstimator):
        def __init__(self, scores=()):
            self.scores = scores

        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict_proba(self, X):
            return np.tile(self.scores, (len(X), 1))

        def predict(self, X):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
"""
RUN = "run recipe both -d notes --split cv -j 1"


def fixed(scores, more=""):
    return f'features = "mfcc"\nmodel = "fixed"\n{more}\n[params]\nscores = {scores}'


@pytest.fixture
def members(bench, notes):
    bench.write("recipes/fixed.py", FIXED)
    bench.write("recipes/a.toml", fixed([0.6, 0.4, 0], 'designed_on = ["notes"]'))
    bench.write("recipes/b.toml", fixed([0, 0.4, 0.6], 'tuned_on = ["other"]'))
    bench.write("recipes/both.toml", 'ensemble = ["a", "b"]')


@pytest.mark.parametrize(
    ("recipe", "scores"),
    [
        ('ensemble = ["a", "b"]', [0.3, 0.4, 0.3]),
        ('ensemble = ["a", "b"]\nweights = [1, 3]', [0.15, 0.4, 0.45]),
        ('ensemble = ["a", "both"]', [0.45, 0.4, 0.15]),
    ],
)
def test_the_answer_has_the_highest_weighted_mean(bench, notes, members, recipe, scores):
    bench.write("recipes/mean.toml", recipe)
    expected = ["high", "low", "middle"][np.argmax(scores)]
    bench("run recipe mean -d notes --split cv -j 1")
    assert set(bench.predictions("mean", "notes").values()) == {expected}
    bench.write("empty.wav", b"")
    found = instbench.predict([next(notes.glob("low/*")), "empty.wav"], "mean", "notes")
    assert ([each.label for each in found.answers], [*found.failures]) == (
        [expected],
        ["empty.wav"],
    )
    assert list(found.answers[0].scores.values()) == pytest.approx(scores)


def test_it_has_its_members_marks_and_is_outdated_when_they_change(bench, members):
    def marks():
        return instbench.show("both", "notes")[0].marks

    bench(RUN)
    inherited = ["designed on notes", "tuned on other"]
    assert marks() == inherited
    bench.write("recipes/a.toml", fixed([0.6, 0.4, 0], 'description = "Other words"'))
    assert marks() == inherited
    bench.write("recipes/a.toml", fixed([0.7, 0.3, 0]))
    assert "outdated" in marks()[0]
    bench(RUN)
    assert marks() == ["tuned on other"]
    bench.write("recipes/fixed.py", FIXED + "\n    CHANGED = True")
    assert "outdated" in marks()[0]


def test_a_bundle_holds_all_that_a_rerun_needs(bench, colleague, notes):
    bench.write("recipes/near.toml", 'features = "peaks10"\nmodel = "knn"\naugment = 1')
    bench.write("recipes/both.toml", 'ensemble = ["near", "mfcc-logistic"]')
    bench(RUN)
    bench("export -d notes -o notes.zip --with-features --with-results -j 1")
    colleague("import", bench.root / "notes.zip")
    assert colleague.json("rerun both -d notes -j 1")[0]["reproduces"]
    assert colleague.json(RUN)[0]["error"] < 0.2


def test_a_slow_members_folds_are_not_fitted_again(bench, notes, monkeypatch):
    bench.write("recipes/near.toml", 'features = "mfcc"\nmodel = "knn"\nslow = true')
    bench.write("recipes/both.toml", 'ensemble = ["near", "majority"]')
    bench("run recipe near -d notes --split cv")
    fitted, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda own, *a: fitted.append(own.name) or fit(own, *a))
    bench(RUN)
    assert fitted == ["majority"] * 3


def test_a_second_test_set_and_many_labels(bench, notes):
    both = {"ensemble": ["mfcc-logistic", "mfcc-logistic"]}
    write_notes(bench.root / "more", {"low": 6, "middle": 6, "high": 6}, first=50)
    bench("build-manifest more --folds 3 --pattern", GROUPS)
    bench("build-manifest notes --name many --task multilabel --folds 3")
    for dataset, options in (("notes", {"test_on": "more"}), ("many", {"splits": "cv"})):
        alone, mean = (instbench.run(r, dataset, **options)[0] for r in ("mfcc-logistic", both))
        assert mean.result.predictions == alone.result.predictions
        assert mean.result.scores == alone.result.scores
    assert len(instbench.fit(both, "notes", output="both.model")) == 2
    (saved,) = instbench.predict(clip := next(notes.glob("low/*")), model="both.model").answers
    assert saved.scores == instbench.predict(clip, "mfcc-logistic", "notes").answers[0].scores


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ('ensemble = ["a", "both"]', "contain itself: both -> both"),
        ('ensemble = ["outer"]', "both -> outer -> both"),
        ('ensemble = ["a", "majorty"]', "Unknown member of both 'majorty'. Did you mean"),
        ('ensemble = ["a", "b"]\nweights = [1]', "`ensemble` names 2, and `weights` has 1"),
        ('ensemble = ["a", "b"]\nweights = [1, 0]', "weights"),
        ('ensemble = ["a", "b"]\nmodel = "svm"', "an ensemble takes no `model`"),
        ("ensemble = []", "needs `features` and `model`, or else `ensemble`"),
        ('ensemble = ["a", "pairs-knn"]', "The member pairs-knn can't run. It is for two labels"),
        ('ensemble = ["a", "two"]', "are for different classes"),
        (f"ensemble = {['a'] * 65}", "limit of 64 members"),
    ],
)
def test_a_faulty_ensemble_is_explained(bench, members, recipe, message):
    bench.write("recipes/outer.toml", 'ensemble = ["both"]')
    bench.write("recipes/two.toml", fixed([1, 0], 'classes = ["low", "high"]'))
    bench.write("recipes/both.toml", recipe)
    with pytest.raises(instbench.InstbenchError) as refusal:
        instbench.run("both", "notes")
    assert message in str(refusal.value)


def test_pairs_with_a_prior_and_features_of_several_axes(bench):
    write_notes(bench.root / "x", dict.fromkeys("abcd", 10), groups=2)
    bench("build-manifest x --folds 3")
    bench("mix -d x --name pairs --train-mixtures 12 --test-mixtures 6")
    bench.write("recipes/one.toml", 'task = "pairs"\nfeatures = "spectrogram"\nmodel = "logistic"')
    bench.write("recipes/both.toml", 'ensemble = ["one", "one"]')
    with instbench.workers(1):
        alone, mean = (instbench.run(r, "pairs", prior="estimated")[0] for r in ("one", "both"))
    assert mean.result.predictions == alone.result.predictions
    assert mean.marks == ["prior estimated from test features"]
