"""Recipes, plugins, the feature store and the runner."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import GROUPS, read_csv, write_note, write_notes

import instbench
from instbench.evaluation.plan import Plan
from instbench.features.registry import BUILT_IN_FEATURES, load_features
from instbench.models.kmeans import MatchedKMeans
from instbench.workspace import Workspace

CROSSINGS = """
    import numpy as np

    def features(samples, rate, scale=1):
        print("chatter")
        return {"crossings": scale * np.mean(np.diff(np.sign(samples)) != 0)}
"""


def origins(bench, name):
    return bench.json(f"features {name} -d notes -o out.csv")["origins"]


@parametrize_with_checks([MatchedKMeans(n_init=2)])
def test_matched_kmeans_is_an_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", BUILT_IN_FEATURES)
@pytest.mark.parametrize(("frames", "rate"), [(32, 8000), (5000, 96_000), (30_000, 44_100)])
def test_every_feature_set_gives_the_same_finite_columns(name, frames, rate):
    function = load_features(Workspace(), name, {}).function
    noise = np.random.default_rng(0).uniform(-1, 1, 30_000).astype(np.float32)
    found = function(noise[:frames], rate)
    assert list(found) == list(function(noise, 22_050))
    assert np.isfinite(list(found.values())).all()


def test_the_store_is_keyed_by_content_and_code(bench, notes):
    bench.write("recipes/mine.py", "from helper import features")
    helper = bench.write("recipes/helper.py", CROSSINGS)
    assert origins(bench, "mine") == {"computed from the audio": 36}
    notes.rename(bench.root / "gone")
    assert origins(bench, "mine") == {"from the cache": 36}
    (bench.root / "gone").rename(notes)
    helper.write_text(helper.read_text().replace("scale=1", "scale=2"))
    assert origins(bench, "mine") == {"computed from the audio": 36}
    once, thrice = (instbench.compute_features("mine", "notes", scale=n).values for n in (1, 3))
    np.testing.assert_allclose(thrice, 3 * once, rtol=1e-6)
    assert list(read_csv(bench.root / "out.csv")[0]) == ["path", "crossings"]


def test_a_changed_file_is_never_used_and_the_rest_is_kept(bench, notes):
    last = instbench.open_dataset("notes").paths[-1]
    kept = (notes / last).read_bytes()
    write_note(notes / last, seed=99)
    assert f"{last} doesn't match" in bench("run recipe mfcc-svmrbf -d notes", status=1).err
    (notes / last).write_bytes(kept)
    assert origins(bench, "mfcc") == {"from the cache": 35, "computed from the audio": 1}


def test_plugins_work_and_a_broken_one_stops_only_itself(bench, notes):
    bench.write("recipes/mine.py", CROSSINGS)
    bench.write("recipes/tree.py", "from sklearn.tree import DecisionTreeClassifier as model")
    bench.write("recipes/broken.py", "features = 1 / 0")
    bench.write("recipes/a.toml", 'features = "broken"\nmodel = "svm"')
    bench.write("recipes/b.toml", 'features = "mine"\nmodel = "tree"\n[params]\nmax_depth = 3')
    bench.write("recipes/c.toml", 'features = "mfcc"\nmodel = "sklearn.naive_bayes.GaussianNB"')
    results = bench.json("run recipe a b c -d notes --split cv", status=1)
    assert [result["recipe"] for result in results] == ["b", "c"]
    assert "ZeroDivisionError" in bench("run recipe a -d notes", status=1).err
    listed = bench.json("list")
    assert {"mine", "broken"} <= {entry["name"] for entry in listed["features"]}


def test_entry_points_are_plugins(bench, notes, monkeypatch):
    bench.write("site/lab_features.py", CROSSINGS)
    bench.write("site/lab-1.dist-info/METADATA", "Name: lab\nVersion: 1")
    points = "[instbench.features]\nzcr = lab_features:features\n"
    points += "[instbench.models]\nbayes = sklearn.naive_bayes:GaussianNB"
    bench.write("site/lab-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(bench.root / "site")
    bench.write("recipes/lab.toml", 'features = "zcr"\nmodel = "bayes"')
    assert bench.json("run recipe lab -d notes --split cv")[0]["error"] < 2 / 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[float('nan')]", "NaN"),
        ("[[1, 2], [3, 4]]", "one row"),
        ("[1] * int(5 + 99 * abs(samples[9]))", "Every clip needs the same"),
        ("samples.missing", "odd.py, line 1"),
    ],
)
def test_a_faulty_feature_function_is_explained(bench, notes, body, message):
    bench.write("recipes/odd.py", f"def features(samples, rate): return {body}")
    assert message in bench("features odd -d notes -o x.csv", status=1).err


@pytest.mark.parametrize(
    ("recipe", "message", "status"),
    [
        ('feature = "mfcc"\nmodel = "svm"', "Did you mean 'features'", 1),
        ('features = "mfc"\nmodel = "svm"', "Did you mean 'mfcc'", 2),
        ('features = "mfcc"\nmodel = "smv"', "Did you mean 'svm'", 2),
        ('features = "mfcc"\nmodel = "svm"\n[params]\ngama = 1', "Did you mean 'gamma'", 2),
        ('features = "mfcc"\nmodel = "svm"\n[grid]\nc = [1]', "Did you mean 'C'", 2),
        ('features = "peaks10"\nmodel = "svm"\n[feature_params]\npeak = 1', "mean 'peaks'", 2),
        ('features = "mfcc"\nmodel = "svm"\n[params]\nC = -1', "'C' parameter", 1),
        ('features = "mfcc"\nmodel = "os.system"', "Unknown model", 2),
        ('features = "mfcc"\nmodel = "sklearn.utils.Bunch"', "Unknown classifier", 2),
        ('features = "mfcc"\nmodel = "svm"\nmax_training_rows = 9', "mfcc-logistic", 1),
        ('features = "mfcc"\nmodel = ', "mine.toml", 1),
    ],
)
def test_a_faulty_recipe_is_explained(bench, notes, recipe, message, status):
    bench.write("recipes/mine.toml", recipe)
    assert message in bench("run recipe mine -d notes", status=status).err


def test_misspelt_names_get_a_suggestion(bench):
    assert "mean 'peaks10-svmpoly'" in bench("run recipe peaks10-svmpol", status=2).err
    assert "mean 'rock8'" in bench("verify -d rock", status=2).err
    assert "mean 'hihat'" in bench("run recipe majority --classes hihatt,cymbal", status=2).err


def test_run_all_skips_what_does_not_fit(bench, notes):
    outcome = bench("run all -d notes --split holdout")
    ranked = {entry["recipe"] for entry in bench.json("leaderboard -d notes")}
    assert {"best", "majority", "mfcc-svmrbf"} <= ranked
    for name in ("peaks10-svmpoly-guitars", "peaks10-svmpoly-grid", "pairs-knn"):
        assert name not in ranked
        assert name in outcome.err
    bench("run recipe peaks10-svmpoly-guitars -d notes", status=1)


def test_a_split_is_a_cv_argument(bench):
    rock8 = instbench.open_dataset()
    X, folds = instbench.compute_features("mfcc").values.astype(float), rock8.split("grouped")
    scores = cross_val_score(make_pipeline(StandardScaler(), SVC(C=10)), X, rock8.labels, cv=folds)
    (scored,) = instbench.run("mfcc-svmrbf", splits=["grouped"])
    assert 1 - scored.error == pytest.approx(np.average(scores, weights=[len(f[1]) for f in folds]))


def test_training_takes_only_its_own_clips_variants(bench, notes):
    bench.write("recipes/more.toml", 'features = "mfcc"\nmodel = "knn"\naugment = 2')
    plan = Plan.named(instbench.open_dataset("notes"), "more")
    trainer, _ = plan.prepare()
    train, test = plan.dataset.split("cv")[0]
    seen = {tuple(row) for row in trainer.training_rows(train)[0]}
    assert len(seen) == 3 * len(train)
    for table in (trainer.values, *(extras.values for extras in trainer.extras)):
        assert not seen & {tuple(row) for row in table[test].astype(float)}


def test_inner_folds_respect_groups(bench):
    plan = Plan.named(instbench.open_dataset(), "peaks10-svmpoly-grid")
    train, _ = plan.dataset.split("grouped")[0]
    groups = np.array(plan.dataset.groups)
    inner = plan.inner_folds(train, by_group=True)
    assert len(inner) == 3
    assert all({*fit, *held} == set(train) for fit, held in inner)
    assert all(not set(groups[fit]) & set(groups[held]) for fit, held in inner)


def test_with_shuffled_labels_the_nested_error_stays_at_chance(bench):
    for seed, label in enumerate(np.random.default_rng(0).permutation(["a", "b"] * 40)):
        write_note(bench.root / "x" / label / f"{seed}.wav", seed=seed)
    bench("build-manifest x --folds 4")
    bench.write("recipes/greedy.toml", 'features = "mfcc"\nmodel = "svm"\nselect = "forward"')
    nested = bench.json("run recipe greedy -d x")[0]
    assert nested["ci95"][0] < 0.5 < nested["ci95"][1]
    assert bench.json("tune greedy -d x")["error"] < min(0.35, nested["error"] - 0.1)


def test_a_saved_tuning_is_marked_and_gives_the_tuned_error(bench, notes):
    tuned = bench.json("tune peaks10-svmrbf-grid -d notes --save chosen")
    assert "optimistic" in bench("tune peaks10-svmrbf-grid -d notes").out
    (result,) = bench.json("run recipe chosen -d notes --split cv")
    assert (result["error"], result["marks"]) == (tuned["error"], ["tuned on notes"])
    bench("tune peaks10-svmrbf-grid -d notes --save chosen", status=2)
    bench("tune majority -d notes", status=2)


def test_predict_answers_the_good_files_and_names_the_bad(bench, notes):
    write_notes(bench.root / "new", {"low": 1, "middle": 1}, first=50)
    bench.write("new/empty.wav", b"")
    for recipe in ("mfcc-svmrbf", "mfcc-logistic", "peaks10-svmrbf-grid"):
        answers = bench.json("predict ./new absent.wav -d notes --recipe", recipe, status=1)
        assert [a["path"] for a in answers] == ["./new/low/g2-0_50.wav", "./new/middle/g2-1_50.wav"]
        assert all(sum(answer["scores"].values()) == pytest.approx(1) for answer in answers)
        assert recipe.startswith("peaks") or [a["label"] for a in answers] == ["low", "middle"]
    assert "empty.wav: empty file" in bench("predict new -d notes", status=1).err


def test_predict_works_with_no_download(bench, rock8_audio):
    paths = sorted(rock8_audio.glob("*/*-003.*"))[::4]
    answers = bench.json("predict", *paths)
    assert [answer["label"] for answer in answers] == [path.parent.name for path in paths]
    assert not (bench.cache / "audio").exists()


def test_a_recipe_gives_a_fitted_estimator(bench):
    write_notes(bench.root / "x", {"a": 6, "b": 6})
    dataset = instbench.build_manifest("x", pattern=GROUPS, folds=3)
    model = instbench.fit("mfcc-logistic", dataset)
    assert model.score(instbench.compute_features("mfcc", dataset).values, dataset.labels) == 1
