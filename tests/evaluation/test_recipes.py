"""Recipes and the runner."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import GROUPS, write_note, write_notes

import instbench
from instbench.evaluation.plan import Plan
from instbench.models.kmeans import MatchedKMeans


@parametrize_with_checks([MatchedKMeans(n_init=2)])
def test_matched_kmeans_is_an_estimator(estimator, check):
    check(estimator)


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
    bench.write("recipes/best.toml", 'features = "timbre"\nmodel = "knn"\naugment = 1')
    outcome = bench("run all -d notes --split holdout")
    assert outcome.out.startswith("mfcc-")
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
    assert trainer.training_rows(train).clips.tolist() == 3 * train.tolist()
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
    assert "empty.wav: empty file" in bench("predict new -d notes --recipe majority", status=1).err


def test_predict_works_with_no_download(bench, rock8_audio):
    paths = sorted(rock8_audio.glob("*/*-003.*"))[::4]
    answers = bench.json("predict -d rock8", *paths)
    assert [answer["label"] for answer in answers] == [path.parent.name for path in paths]
    assert not (bench.cache / "audio").exists()


def test_a_recipe_gives_a_fitted_estimator(bench):
    write_notes(bench.root / "x", {"a": 6, "b": 6})
    dataset = instbench.build_manifest("x", pattern=GROUPS, folds=3)
    model = instbench.fit("mfcc-logistic", dataset)
    assert model.score(instbench.compute_features("mfcc", dataset).values, dataset.labels) == 1
