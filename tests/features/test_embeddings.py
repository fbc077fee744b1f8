"""Embeddings from a user's table, joined sets, and what needs an extra that may be absent."""

import numpy as np
import pandas as pd
import pytest
from support import read_csv

import instbench
from instbench.errors import InstbenchError
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import Recipe


@pytest.fixture
def frame(notes):
    """Three numbers for each clip, which don't come in the dataset's order."""
    paths = instbench.open_dataset("notes").paths
    values = np.arange(108).reshape(36, 3) + 0.5
    return pd.DataFrame(values, pd.Index(paths, name="path"), ["a", "b", "c"]).iloc[::-1]


def as_npy(frame, _):
    np.save("e.npy", frame.to_numpy())
    frame.index.to_frame().to_csv("e.txt", index=False, lineterminator="\r\n")
    return {"file": "e.npy", "paths": "e.txt"}


WAYS = {
    "e.npy": as_npy,
    "e.csv": lambda frame, file: frame.to_csv(file),
    "labelled.csv": lambda f, file: (
        f.assign(label_id=1, fold=2, note="x").reset_index().to_csv(file)
    ),
    "numbered.csv": lambda f, file: f.assign(n=range(36), clip_id=range(0, 72, 2)).to_csv(file),
    "german.csv": lambda f, file: f.to_csv(file, sep=";", decimal=",", encoding="utf-8-sig"),
    "windows.tsv": lambda f, file: f.rename(lambda p: "D:\\x\\" + p.replace("/", "\\")).to_csv(
        file, sep="\t", encoding="utf-16"
    ),
    "bare.csv": lambda frame, file: frame.rename(lambda path: path.split("/")[1]).to_csv(file),
    "e.parquet": lambda frame, file: frame.to_parquet(file),
    "lists.parquet": lambda f, file: f.assign(e=list(f.to_numpy()))[["e"]].to_parquet(file),
}


@pytest.mark.parametrize("file", WAYS)
def test_a_table_gives_each_clip_its_row(frame, file):
    params = WAYS[file](frame, file) or {"file": file}
    table = instbench.compute_features("table", "notes", **params)
    np.testing.assert_array_equal(table.values, frame.iloc[::-1])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.iloc[1:], "no row for 1 clip"),
        (lambda frame: pd.concat([frame, frame.iloc[:1] + 1]), "different values"),
        (lambda frame: frame.replace(4.5, np.nan), "has a gap"),
        (lambda frame: frame.replace(4.5, "oops"), "'oops' among its numbers"),
        (lambda f: f.assign(k=pd.factorize(f.index.str[:3])[0]), "column k .* gives the answers"),
        (lambda frame: frame.rename_axis("what"), "a column called path"),
    ],
)
def test_a_faulty_table_is_explained(frame, spoil, message):
    spoil(frame).to_csv("e.csv")
    with pytest.raises(InstbenchError, match=rf"e\.csv.*{message}"):
        instbench.compute_features("table", "notes", file="e.csv")


def test_a_pickle_is_never_opened(frame):
    params = as_npy(frame.astype(object), None)
    with pytest.raises(InstbenchError, match="can't be read as embeddings"):
        instbench.compute_features("table", "notes", **params)


def test_a_joined_table_is_marked_and_travels(bench, colleague, frame):
    frame.to_csv("e.csv")
    recipe = 'features = ["mfcc", "table"]\nmodel = "knn"\n[feature_params]\nfile = "e.csv"\n'
    bench.write("recipes/mine.toml", recipe + "[feature_params.mfcc]\ncoefficients = 2")
    assert "imported features" in bench.json("run recipe mine -d notes --split cv")[0]["marks"]
    bench("export -d notes --with-features --with-results -o b.zip")
    colleague("import", bench.root / "b.zip")
    colleague("rerun mine -d notes")
    bench("features mfcc+table -d notes -o x.csv --param coefficients=1 --param file=e.csv")
    names = ["path", "mfcc.mean_1", "mfcc.std_1", "table.a", "table.b", "table.c"]
    assert list(read_csv(bench.root / "x.csv")[0]) == names


def test_joined_sets_are_each_stored_alone(bench, notes):
    def length(samples, rate):
        return len(samples)

    mfcc = instbench.compute_features("mfcc", "notes").values
    table = instbench.compute_features(["mfcc", length], "notes")
    np.testing.assert_array_equal(table.values, np.c_[mfcc, np.full(36, 4000)])
    assert table.origins == {"from the cache": 36, "computed from the audio": 36}
    recipe = 'features = ["mfcc", "peaks10"]\nmodel = "logistic"\naugment = 1'
    bench.write("recipes/both.toml", recipe)
    assert {a["label"] for a in bench.json("predict notes/low -d notes --recipe both")} == {"low"}


def test_a_missing_extra_names_its_command(bench, notes, monkeypatch):
    monkeypatch.setattr("instbench.features.pretrained.LIBRARIES", ["no_such_library"])
    assert 'pip install ".[neural]"' in bench("run recipe ast-logistic -d notes", status=1).err


def test_an_imported_recipe_never_imports_the_module_that_it_names(bench, notes, monkeypatch):
    monkeypatch.syspath_prepend(bench.write("site/trap.py", "open('ran', 'w').close()").parent)
    dataset = instbench.open_dataset("notes")
    with pytest.raises(InstbenchError, match="Unknown feature set"):
        Plan.of(dataset, "theirs", Recipe(features="trap", model="knn"))
    assert not (bench.root / "ran").exists()


def test_a_set_may_be_named_by_keyword(notes):
    assert instbench.compute_features(name="mfcc", dataset="notes").values.shape == (36, 40)


@pytest.mark.parametrize("features", ["table", "table+mfcc"])
def test_a_result_is_outdated_when_its_table_changes(bench, frame, features):
    frame.to_csv("e.csv")
    recipe = f'features = "{features}"\nmodel = "knn"\n[feature_params]\nfile = "e.csv"'
    bench.write("recipes/e.toml", recipe)
    bench("run recipe e -d notes --split holdout")
    assert "outdated" not in bench("leaderboard -d notes").out
    (frame + 1).to_csv("e.csv")
    assert "outdated" in bench("leaderboard -d notes").out
