import csv
import io
import json
import re

import numpy as np
import pytest
from scipy.stats import binomtest
from support import GROUPS, read_csv, write_notes

import instbench
from instbench.report.matrices import Matrix

HOSTILE = "<img src=x onerror=alert(1)>"


def submit(bench, name, answer, split="cv", dataset="notes", status=0):
    rows = bench.splits(dataset)
    with (bench.root / "answers.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("path", "prediction"), *((p, answer(r)) for p, r in rows.items())]
        )
    return bench(f"score answers.csv -d {dataset} --split {split} --name", name, status=status)


def test_rows_rank_by_error_and_ties_with_the_leader_are_marked(bench, notes):
    submit(bench, "poor", lambda row: "low")
    submit(bench, "perfect", lambda row: row["label"].upper())
    submit(bench, "close", lambda row: "high" if row["path"].endswith("0_0.wav") else row["label"])
    rows = bench.json("leaderboard -d notes")
    assert [(row["recipe"], row["ties_leader"], row["marks"]) for row in rows] == [
        ("perfect", True, ["submitted"]),
        ("close", True, ["submitted"]),
        ("poor", False, ["submitted"]),
    ]
    assert [row["error"] for row in rows] == pytest.approx([0, 1 / 36, 2 / 3])


def test_where_no_test_is_possible_there_are_no_stars_and_the_table_says_why(bench):
    write_notes(bench.root / "notes", {"low": 8, "middle": 8, "high": 8}, groups=2)
    bench("build-manifest notes --folds 3 --pattern", GROUPS)
    submit(bench, "perfect", lambda row: row["label"], "cv")
    for name, answer in (("perfect", lambda row: row["label"]), ("deaf", lambda row: "low")):
        submit(bench, name, answer, "grouped")
    board = bench("leaderboard -d notes").out
    assert "*" not in board
    assert "cv has no stars, as it has one row" in board
    assert "grouped has no stars: it tests fewer than" in board
    assert {(r["p_value"], r["ties_leader"]) for r in bench.json("leaderboard -d notes")} == {
        (None, False)
    }


def test_the_strictest_split_ranks_and_every_figure_names_its_split(bench):
    header, *_ = bench("leaderboard").out.split("\n\n")[1].splitlines()
    assert re.split("  +", header.strip())[2:6] == [
        *("grouped error", "cv error", "grouped macro F1", "grouped balanced error")
    ]
    for split, entries in (
        ("grouped", bench.json("leaderboard")),
        ("cv", bench.json("leaderboard --split cv")),
    ):
        assert entries[0]["split"] == split
        assert entries[0]["error"] == min(e["error"] for e in entries if e["split"] == split)


def test_a_board_across_datasets_has_the_mean_rank_of_the_recipes_that_they_share(bench, notes):
    bench("build-manifest notes --name plain --folds 2")
    answers = {"right": lambda row: row["label"], "deaf": lambda row: "low"}
    for name, answer in answers.items():
        submit(bench, name, answer, "grouped")
        submit(bench, name, answers["right"], "cv", "plain")
    submit(bench, "partial", answers["right"], "grouped")
    rows = bench.json("leaderboard -d notes -d plain")
    assert [(row["recipe"], row["mean_rank"], len(row["results"])) for row in rows] == [
        *(("right", 1.25, 2), ("deaf", 1.75, 2), ("partial", None, 1))
    ]
    for format in ("table", "markdown", "csv", "latex", "html"):
        shown = bench(f"leaderboard --all --format {format}").out
        assert "notes@1.0.0 grouped error" in shown
        assert "rock8@1.0.0 grouped error" in shown


def test_compare_gives_the_difference_its_test_and_where_it_lies(bench, notes):
    submit(bench, "right", lambda row: row["label"])
    submit(bench, "deaf", lambda row: row["label"].replace("low", "high"))
    submit(bench, "elsewhere", lambda row: row["label"], "holdout")
    found = bench.json("compare deaf right -d notes")
    assert (found["split"], found["difference"]) == ("cv", pytest.approx(1 / 3))
    assert 0 < found["ci95"][0] < 1 / 3 < found["ci95"][1]
    assert found["p_value"] == pytest.approx(binomtest(12, 12).pvalue, abs=0.002)
    assert (found["classes"][0]["name"], found["classes"][0]["difference"]) == ("low", 1)
    assert {(c["label"], c["first"], c["better"]) for c in found["clips"]} == {
        ("low", "high", "second")
    }
    assert "right is better" in bench("compare deaf right -d notes").out
    assert bench.json("compare right right -d notes")["p_value"] == 1
    assert "not tested on the same" in bench("compare deaf elsewhere -d notes", status=1).err
    assert bench.json("compare best majority")["split"] == "grouped"


def test_matrices_are_headed_by_class_names_and_ordered_by_family(bench):
    write_notes(bench.root / "x", dict.fromkeys(["10", "0", "2", "9"], 4))
    files = sorted((bench.root / "x").rglob("*.wav"))
    rows = [f"{p},{p.parent.name},{'odd' if p.parent.name == '9' else 'round'}" for p in files]
    bench.write("x.csv", "\n".join(["path,label,family", *rows]))
    bench("build-manifest x.csv --folds 2")
    matrix = bench("run recipe mfcc-logistic -d x").out.split("\n\n")[1].splitlines()
    assert (
        matrix[0].split()[3:] == [line.split()[0] for line in matrix[2:]] == ["9", "0", "2", "10"]
    )
    (axes, _) = instbench.show("mfcc-logistic", "x").plot("Mine", ["2"], shares=True).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "9", "0", "10"]
    assert (axes.get_title(), axes.texts[0].get_text()[-1]) == ("Mine", "%")


def test_a_wide_matrix_keeps_its_names_and_a_huge_one_lists_its_confusions():
    def matrix(size):
        counts = 9 * np.eye(size, dtype=int)
        counts[3, 5] = 3
        return Matrix([f"class_{n}" for n in range(size)], counts).text().splitlines()

    lines = matrix(32)
    assert max(map(len, lines)) <= 100
    assert lines[33 + 3][lines[5].index("class_5")] == "3"
    assert [line.split() for line in matrix(80)[2:]] == [["class_3", "class_5", "3", "25.0%"]]


def test_subsets_of_classes_are_ranked_apart(bench, notes):
    bench("run recipe majority -d notes")
    bench("run recipe majority -d notes --classes Low,high")
    text = bench("leaderboard -d notes").out
    assert text.count("  1  majority") == 2
    assert "notes@1.0.0 (high, low)" in text
    assert len(bench.json("leaderboard -d notes --classes high,low")) == 2


def test_an_edited_number_or_a_shortened_result_cannot_rank(bench, notes):
    bench("run recipe majority -d notes --split cv")
    (path,) = bench.root.glob("leaderboard/results/*/*/*.json")
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored | {"error": 0.0}))
    assert bench.json("leaderboard -d notes")[0]["error"] == pytest.approx(2 / 3)
    path.write_text(json.dumps(stored | {"predictions": [None, *stored["predictions"][1:]]}))
    assert "Leaving out" in bench("leaderboard -d notes").err
    assert bench.json("leaderboard -d notes") == []


def test_rerun_says_where_a_result_differs(bench, notes):
    bench("run recipe mfcc-svmrbf -d notes --split cv")
    assert "reproduces" in bench("rerun mfcc-svmrbf -d notes").out
    (path,) = bench.root.glob("leaderboard/results/*/*/*.json")
    stored = json.loads(path.read_text())
    true, stored["predictions"][0] = stored["predictions"][0], "low"
    stored["predictions"][0] = "high" if true == "low" else "low"
    path.write_text(json.dumps(stored))
    (rerun,) = bench.json("rerun mfcc-svmrbf -d notes", status=1)
    first = next(iter(bench.splits("notes")))
    assert [(each["path"], each["rerun"]) for each in rerun["differences"]] == [(first, true)]


def test_score_names_what_is_wrong(bench, notes):
    first, second, *rest = bench.splits("notes")
    rows = [f"{path},low" for path in [second, second, "stray.wav", *rest]]
    bench.write("p.csv", "\n".join(["path,prediction", *rows]))
    error = bench("score p.csv -d notes --name x --split cv", status=1).err
    assert f"no prediction: 1 clip ({first})" in error
    assert f"repeated: 1 clip ({second})" in error
    assert "'stray.wav'" in error
    assert "unknown label 'lwo'" in submit(bench, "x", lambda row: "lwo", status=1).err
    submit(bench, "../x", lambda row: "low", status=2)
    assert bench.json("leaderboard -d notes") == []


def test_show_gives_every_breakdown(bench):
    (shown,) = bench.json("show mfcc-svmrbf --split grouped")
    assert (len(shown["per_fold"]), len(shown["per_group"]), len(shown["per_class"])) == (4, 20, 8)
    assert len(shown["misclassified"]) == round(1455 * shown["error"])
    assert shown["misclassified"][0]["path"] in bench("show mfcc-svmrbf").out


@pytest.fixture
def hostile(bench):
    write_notes(bench.root / "x", {HOSTILE: 6, "=cmd|a": 6, "$^bad_{&%": 6})
    bench("build-manifest x --folds 3 --pattern", GROUPS)
    bench("run recipe majority mfcc-svmrbf -d x")
    bench("run recipe majority -d x --classes", f"{HOSTILE},=cmd|a")
    return bench


def test_labels_stay_text_in_every_format(hostile):
    markdown = hostile("leaderboard -d x --format markdown").out
    assert "<img" not in markdown
    assert "=cmd\\|a" in markdown
    table = list(csv.DictReader(io.StringIO(hostile("leaderboard -d x --format csv").out)))
    assert [row["recipe"] for row in table] == ["mfcc-svmrbf", "majority", "majority"]
    assert "\\ensuremath{<}img" in hostile("leaderboard -d x --format latex").out
    hostile("show majority -d x -o matrix.tex")
    latex = (hostile.root / "matrix.tex").read_text()
    assert "\\$\\^{}bad\\_\\{\\&\\%" in latex
    assert "\\toprule" in latex
    hostile("show majority -d x -o answers.csv")
    assert "'=cmd|a" in {row["label"] for row in read_csv(hostile.root / "answers.csv")}
    assert hostile.json("score answers.csv -d x --name again")[0]["error"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_confusion_figures(hostile, suffix, start):
    hostile(f"show majority -d x -o matrix.{suffix}")
    assert (hostile.root / f"matrix.{suffix}").read_bytes().startswith(start)
