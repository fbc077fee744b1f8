"""The default dataset: its manifest, its folds and its first run."""

import os
import random
from collections import Counter

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import REPOSITORY, SHARED, needs_shared, read_csv

import instbench

MANIFEST = "manifests/rock8/1.0.0.jsonl"
SOURCES = REPOSITORY / "manifests/rock8/sources.csv"


def test_the_manifest_is_what_the_source_table_gives_in_any_order_and_locale(bench):
    header, *rows = SOURCES.read_text().splitlines()
    random.Random(0).shuffle(rows)
    bench.write("shuffled.csv", "\n".join([header, *rows]))
    # Under another name, so that nothing is taken over from the built-in version.
    env = {"PYTHONHASHSEED": "7", "LC_ALL": "C"}
    bench.start("build-manifest shuffled.csv --name again", env=env).communicate()
    built = (bench.root / "manifests/again/1.0.0.jsonl").read_bytes()
    assert built.splitlines()[1:] == (REPOSITORY / MANIFEST).read_bytes().splitlines()[1:]
    assert instbench.open_dataset("again").digest == instbench.open_dataset().digest


@needs_shared
def test_the_source_table_is_the_shared_one():
    assert read_csv(SOURCES) == read_csv(SHARED / "rock8/sources.csv")


def test_rebuilding_writes_nothing(bench):
    first = bench.json("build-manifest")
    written = os.stat(bench.root / MANIFEST).st_mtime_ns
    again = bench("build-manifest")
    assert (first["version"], first["clips"], first["classes"]["cymbal"]) == ("1.0.0", 1455, 135)
    assert os.stat(bench.root / MANIFEST).st_mtime_ns == written
    assert "cymbal (1)" in again.err


def test_the_grouped_folds_lack_only_the_cymbals_once(bench):
    rows = bench.splits("rock8").values()
    folds_per_class = Counter(label for label, _ in {(r["label"], r["grouped"]) for r in rows})
    assert folds_per_class == dict.fromkeys(folds_per_class, 4) | {"cymbal": 3}
    assert len({(row["group"], row["grouped"]) for row in rows}) == 20


def test_a_plain_script_on_the_exports_gives_the_same_predictions(bench):
    outcome = bench("run recipe peaks10-svmpoly --split cv")
    assert "from the published table" in outcome.err
    bench("features peaks10 -o peaks10.csv")
    splits, table = bench.splits("rock8"), read_csv(bench.root / "peaks10.csv")
    paths = [row.pop("path") for row in table]
    X = np.array([list(row.values()) for row in table], float)
    y, folds = ([splits[path][key] for path in paths] for key in ("label", "cv"))
    model = make_pipeline(StandardScaler(), SVC(kernel="poly", C=0.1, gamma=1, degree=2))
    expected = cross_val_predict(model, X, y, cv=PredefinedSplit(list(map(int, folds))))
    assert bench.predictions("peaks10-svmpoly", "rock8") == dict(zip(paths, expected, strict=True))
    assert 0.25 < np.mean(expected != np.array(y)) < 0.32
    rows = [row for row in bench.json("leaderboard") if row["recipe"] == "peaks10-svmpoly"]
    assert [(row["split"], row["marks"]) for row in rows] == [
        ("grouped", ["reference"]),
        ("cv", ["reference"]),
    ]


def test_the_audit_finds_the_formats_that_give_labels_away(bench):
    report = bench.json("audit")
    shortcuts = " ".join(f["message"] for f in report["findings"] if f["kind"] == "shortcut")
    assert all(word in shortcuts for word in ("48,000 Hz", "MP3", "duration"))
    assert "group_overlap" in {finding["kind"] for finding in report["findings"]}
    assert report["copies"] == []


def test_features_without_a_table_say_how_to_get_the_audio(bench):
    bench.write("recipes/five.toml", 'features="peaks10"\nmodel="knn"\n[feature_params]\npeaks=5')
    assert "instbench fetch" in bench("run recipe five", status=1).err
