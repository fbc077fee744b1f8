"""The examples of the 0.1.0 manual still run. The slow ones are given a small dataset."""

import shutil

import pytest
from support import GROUPS, write_notes

COMMANDS = """
    build-manifest recordings --name mine --folds 2 --pattern {groups}
    build-manifest recordings --name mine --folds 2 --pattern {groups} --seed 1 --resplit
    diff mine@1.0.0 mine
    verify -d mine --audio recordings
    audit -d mine
    list
    run recipe mfcc-svmrbf peaks10-svmpoly -d mine
    leaderboard -d mine
    leaderboard -d mine --format markdown
    leaderboard -d mine --format html -o index.html
    show mfcc-svmrbf -d mine --split grouped -o predictions.csv
    score predictions.csv -d mine --name my-cnn --split grouped
    rerun mfcc-svmrbf -d mine
    tune peaks10-svmlinear-grid -d mine --save tuned
    features mfcc -d mine -o mfcc.csv
    predict take.wav recordings/low
    predict take.wav --recipe mfcc-logistic
    explore kmeans -d mine --classes low,high
    explore mp3 -d mine --kbps 32 --recipe peaks10-svmpoly
    mix -d mine --name pairs --seed 1 --test-mixtures 4
    run recipe pairs-knn -d pairs --prior estimated
    export -d mine --format csv -o splits.csv
    export -d mine --with-features --with-results -o mine.zip
    import mine.zip --name theirs
    run recipe mfcc-logistic -d theirs
"""
PYTHON = """
import instbench
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

rock8 = instbench.open_dataset("rock8")
X = instbench.compute_features("mfcc", rock8).values
scores = cross_val_score(GaussianNB(), X, rock8.labels, cv=rock8.split("grouped"))
results = [(r.error, r.ci95, r.macro_f1) for r in instbench.run("mfcc-svmrbf", rock8)]
answers = instbench.fit("mfcc-logistic", rock8).predict(X[:3])
"""


def test_its_commands(bench):
    root = write_notes(bench.root / "recordings", dict.fromkeys(["low", "middle", "high"], 10))
    shutil.copy(next(root.glob("high/*")), bench.root / "take.wav")
    for command in COMMANDS.format(groups=GROUPS).strip().splitlines():
        outcome = bench(command)
        assert outcome.out or "Wrote" in outcome.err, command


def test_its_python(bench):
    exec(PYTHON, names := {})
    assert [error for error, *_ in names["results"]] == pytest.approx([0.050, 0.360], abs=0.001)
    assert (len(names["scores"]), len(names["answers"])) == (4, 3)
