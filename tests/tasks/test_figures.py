"""Every task's figures against scikit-learn's, and many labels from end to end."""

import numpy as np
import pytest
import soundfile
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from support import SHARED, needs_shared

import instbench
from instbench.evaluation.leaderboard import stored_results
from instbench.tasks import Answers, task_named

PITCHES = {"bass": 110, "flute": 880, "viola": 330}


def test_one_labels_figures_agree_with_scikit_learn(bench):
    for scored in stored_results(instbench.open_dataset()):
        truth, guesses = scored.dataset.labels, scored.result.predictions
        assert (scored.confusion == metrics.confusion_matrix(truth, guesses)).all()
        assert 1 - scored.error == pytest.approx(metrics.accuracy_score(truth, guesses))
        assert scored.macro_f1 == pytest.approx(metrics.f1_score(truth, guesses, average="macro"))
        balanced = metrics.balanced_accuracy_score(truth, guesses)
        assert 1 - scored.balanced_error == pytest.approx(balanced)


def expected_figures(truth, guesses, scores):
    columns = [
        (t[t >= 0], g[t >= 0], s[t >= 0])
        for t, g, s in zip(truth.T, guesses.T, scores.T, strict=True)
    ]
    return {
        "map": np.mean([metrics.average_precision_score(t, s) for t, _, s in columns]),
        "macro_f1": np.mean([metrics.f1_score(t, g) for t, g, _ in columns]),
        "micro_f1": metrics.f1_score(truth[truth >= 0], guesses[truth >= 0]),
    }


@pytest.mark.parametrize("seed", range(5))
def test_many_labels_figures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(-(seed % 2), 2, (60, 4))
    scores = (rng.random(truth.shape) + truth / 4).round(1)  # With ties.
    guesses = (scores > 0.5).astype(int)
    found = task_named("multilabel").figures(truth, Answers(guesses, scores), "abcd")
    assert found.overall == pytest.approx(expected_figures(truth, guesses, scores))


@pytest.fixture
def chords(bench):
    """Forty clips of up to three faint tones. A sixth of the labels are unobserved."""
    rng, seconds = np.random.default_rng(0), np.arange(4000) / 16_000
    lines = ["path," + ",".join(PITCHES)]
    for number in range(40):
        present = rng.random(3) < 0.5
        tones = [
            np.sin(2 * np.pi * hertz * rng.uniform(0.9, 1.1) * seconds)
            for hertz in PITCHES.values()
        ]
        samples = 0.03 * (present @ tones) + rng.normal(0, 0.1, len(seconds))
        soundfile.write(bench.root / f"{number}.wav", samples, 16_000)
        cells = [str(int(p)) if n != number % 6 else "" for n, p in enumerate(present)]
        lines.append(",".join([f"{number}.wav", *cells]))
    bench.write("chords.csv", "\n".join(lines))
    bench("build-manifest chords.csv --task multilabel --folds 3")
    return instbench.open_dataset("chords")


def test_a_recipe_runs_one_class_against_the_rest_on_observed_labels(bench, chords):
    X, Y = instbench.compute_features("mfcc", chords).values.astype(float), chords.labels
    assert (Y == -1).sum() == 21
    scores = np.zeros(Y.shape)
    for train, test in chords.split("cv"):
        scaled = StandardScaler().fit(X[train]).transform(X)
        for column, y in enumerate(Y.T):
            rows = train[y[train] >= 0]
            model = LogisticRegression().fit(scaled[rows], y[rows])
            scores[test, column] = model.predict_proba(scaled[test])[:, 1]
    expected = expected_figures(Y, (scores > 0.5).astype(int), scores)
    (result,) = bench.json("run recipe mfcc-logistic -d chords")
    assert {name: result[name] for name in expected} == pytest.approx(expected)

    bench("show mfcc-logistic -d chords -o answers.csv")
    lines = ["Path;" + ";".join(PITCHES).upper()]
    lines += [
        ";".join([p, *map(str, row)]).replace(";0.", ";0,")
        for p, row in zip(chords.paths, scores, strict=True)
    ]
    bench.write("scores.csv", "\n".join(lines))
    for name in ("answers", "scores"):
        (scored,) = bench.json(f"score {name}.csv -d chords --name {name}")
        assert {name: scored[name] for name in expected} == pytest.approx(expected)


def test_many_labels_rank_by_mean_average_precision(bench, chords):
    bench.write("recipes/grid.toml", 'features="mfcc"\nmodel="svm"\n[grid]\nC=[1, 10]')
    bench("run recipe majority grid mfcc-logistic -d chords")
    ranked = bench.json("leaderboard -d chords")
    assert [row["map"] for row in ranked] == sorted((row["map"] for row in ranked), reverse=True)
    assert ranked[-1]["recipe"] == "majority"
    assert "cv mAP" in bench("leaderboard -d chords --format html").out
    assert instbench.show("grid", chords).plot()._repr_png_().startswith(b"\x89PNG")
    (answer,) = bench.json("predict 0.wav -d chords --recipe mfcc-logistic")
    assert answer["label"] == ",".join(name for name, s in answer["scores"].items() if s > 0.5)


def test_an_exported_tables_true_labels_are_not_taken_for_scores(bench, chords):
    chords.to_pandas().assign(prediction="flute").to_csv(bench.root / "mine.csv", index=False)
    assert bench.json("score mine.csv -d chords --name mine")[0]["map"] < 0.7


@needs_shared
def test_real_notes_played_together(bench):
    rng, lines = np.random.default_rng(0), ["file,instrument1,instrument2,instrument3"]
    folders = [SHARED / "studio32/clips" / name for name in ("bass_drum", "flute", "hihat", "tuba")]
    for number in range(48):
        chosen = rng.choice(folders, 1 + number % 3, replace=False)
        mixed = np.zeros(22_050)
        for folder in chosen:
            samples = soundfile.read(rng.choice(sorted(folder.glob("*.flac"))), always_2d=True)[0][
                :22_050, 0
            ]
            mixed[: len(samples)] += 0.3 * samples / np.abs(samples).max()
        soundfile.write(bench.root / f"{number}.wav", mixed, 44_100)
        lines.append(",".join([f"{number}.wav", *(folder.name for folder in chosen)]))
    bench.write("band.csv", "\n".join(lines))
    assert bench.json("build-manifest band.csv --folds 3")["task"] == "multilabel"
    assert bench.json("run recipe mfcc-logistic -d band")[0]["map"] > 0.75
