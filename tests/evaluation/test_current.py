"""No stale or foreign result passes for a current one, and an official test comes first."""

import csv

import pytest
from support import write_notes

import instbench

RECIPE = 'features = "mfcc"\nmodel = "svm"\n[params]\nC = {}\n'


def rows(bench):
    return [(row["split"], row["marks"]) for row in bench.json("leaderboard -d notes")]


def test_an_edited_recipe_outdates_its_results(bench, notes):
    bench.write("recipes/mine.toml", RECIPE.format(1))
    bench("run recipe mine -d notes")
    bench.write("recipes/mine.toml", 'description = "Reworded"\n' + RECIPE.format(1))
    assert dict(rows(bench)) == {"cv": [], "grouped": []}
    bench.write("recipes/mine.toml", RECIPE.format(1e-3))
    bench("run recipe mine -d notes --split cv")
    assert dict(rows(bench)) == {"cv": [], "grouped": ["outdated"]}
    assert bench("leaderboard -d notes").out.count("  mine  ") == 2
    page = bench("leaderboard -d notes --format html").out
    assert "instbench rerun mine -d notes@1.0.0 --split grouped" in page
    assert "instbench run recipe mine -d notes@1.0.0 --split cv" in page
    assert all(each["reproduces"] for each in bench.json("rerun mine -d notes"))


def test_an_edited_plugin_or_a_shadowed_reference_is_outdated(bench, notes):
    bench.write("recipes/own.py", "def features(samples, rate):\n    return samples[:3]")
    bench.write("recipes/mine.toml", 'features = "own"\nmodel = "knn"')
    bench("run recipe mine -d notes --split cv")
    assert rows(bench) == [("cv", [])]
    bench.write("recipes/own.py", "def features(samples, rate):\n    return samples[:4]")
    assert rows(bench) == [("cv", ["outdated"])]
    bench.write("recipes/majority.toml", RECIPE.format(1))
    assert bench.json("show majority")[0]["marks"] == ["reference", "outdated"]


def test_saved_folds_do_not_outlive_a_models_data_file(bench, notes):
    code = """
        from pathlib import Path
        from sklearn.dummy import DummyClassifier

        def model():
            answer = Path(__file__).with_name("answer.txt").read_text()
            return DummyClassifier(strategy="constant", constant=answer)
    """
    bench.write("recipes/fixed.py", code)
    bench.write("recipes/mine.toml", 'features = "mfcc"\nmodel = "fixed"')
    for answer in ("low", "high"):
        bench.write("recipes/answer.txt", answer)
        bench("run recipe mine -d notes --split cv -j 1")
        assert set(bench.predictions("mine", "notes").values()) == {answer}


def write_answers(bench, table):
    with (bench.root / "answers.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*next(iter(table.values())), "prediction"])
        writer.writeheader()
        writer.writerows(row | {"prediction": row["label"]} for row in table.values())


@pytest.mark.parametrize("split", ["cv", "holdout", "grouped"])
def test_predictions_made_on_other_folds_are_refused(bench, notes, split):
    write_answers(bench, bench.splits("notes"))
    assert bench.json(f"score answers.csv -d notes --name x --split {split}")[0]["error"] == 0
    bench("build-manifest notes --seed 3 --folds 3 --pattern", "/(?P<group>g[^_]+)_")
    refusal = bench(f"score answers.csv -d notes --name x --split {split}", status=1).err
    assert f"another {split} fold" in refusal


def test_a_submission_cannot_take_a_recipes_name(bench, notes):
    write_answers(bench, bench.splits("notes"))
    assert "recipe's name" in bench("score answers.csv -d notes --name Majority", status=2).err


def test_an_imported_recipe_runs_by_name(bench, notes, colleague):
    bench.write("recipes/mine.toml", RECIPE.format(2))
    (ours,) = bench.json("run recipe mine -d notes --split cv")
    bench("export -d notes -o x.zip --with-results --features mfcc")
    colleague("import", bench.root / "x.zip")
    assert colleague.json("run recipe mine -d notes --split cv")[0]["error"] == ours["error"]


def test_liblinear_reproduces_on_any_number_of_cores(bench):
    model = {"model": "sklearn.svm.LinearSVC", "params": {"loss": "hinge", "max_iter": 30}}
    answers = []
    for jobs in (1, 2):
        with instbench.workers(jobs):
            instbench.run({"features": "peaks10", **model}, splits="grouped", name="hinge")
            answers.append(instbench.rerun("hinge")[0].reproduces)
    assert answers == [True, True]


def test_blend_refuses_too_many_classes(bench, notes, monkeypatch):
    monkeypatch.setattr("instbench.models.registry._MOST_CLASSES", {"Blend": 2})
    assert "too slow past 2 classes" in bench("run recipe best -d notes", status=1).err


def test_the_official_test_runs_first_and_ranks(bench):
    write_notes(bench.root / "x/train", {"low": 6, "high": 6})
    write_notes(bench.root / "x/test", {"low": 3, "high": 3}, first=50)
    bench("build-manifest x --folds 2")
    assert [each["split"] for each in bench.json("run recipe majority -d x")] == ["holdout", "cv"]
    board = bench("leaderboard -d x").out
    assert "Ranked by holdout" in board
    assert "holdout: the official test set" in board


def test_official_folds_keep_their_names(bench, notes):
    files = sorted(notes.rglob("*.wav"))
    lines = [f"{p},{p.parent.name},{(2, 10, 1)[n % 3]}" for n, p in enumerate(files)]
    bench.write("folds.csv", "\n".join(["path,label,fold", *lines]))
    bench("build-manifest folds.csv --fold-column fold")
    bench("run recipe majority -d folds")
    folds = bench.json("show majority -d folds")[0]["per_fold"]
    assert [fold["name"] for fold in folds] == ["1", "2", "10"]
    assert "random" not in bench("leaderboard -d folds").out


def test_a_name_given_in_python_stands_for_its_last_recipe(bench, notes):
    def run(C, splits):
        recipe = {"features": "mfcc", "model": "svm", "params": {"C": C}}
        return instbench.run(recipe, "notes", splits, name="mine")

    first = run(1, ["cv", "grouped"])
    assert dict(rows(bench)) == {"cv": [], "grouped": []}
    second = run(1e-3, "cv")
    assert dict(rows(bench)) == {"cv": [], "grouped": ["outdated"]}
    assert instbench.compare(first, second).difference == first[0].error - second.error
    assert instbench.compare(first, "mine").first.result.split == "grouped"
