import csv
import io
import json
import shutil

import pytest
from support import GROUPS, read_csv, write_notes

HOSTILE = "<img src=x onerror=alert(1)>"


def submit(bench, name, answer, split="cv", dataset="notes", status=0):
    rows = bench.splits(dataset)
    with (bench.root / "answers.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("path", "prediction"), *((p, answer(r)) for p, r in rows.items())]
        )
    return bench(f"score answers.csv -d {dataset} --split {split} --name", name, status=status)


def test_rows_rank_by_cv_and_ties_with_the_leader_are_marked(bench, notes):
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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_in_a_browser(hostile):
    from playwright.sync_api import sync_playwright

    hostile("leaderboard -d x --format html -o page.html")
    url = (hostile.root / "page.html").as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for scripts in (False, True):
            phone = {"width": 360, "height": 740}
            page = browser.new_page(viewport=phone, java_script_enabled=scripts)
            events = []
            for kind in ("request", "dialog", "pageerror"):
                page.on(kind, lambda event, events=events: events.append(getattr(event, "url", 0)))
            page.goto(url)
            page.locator("summary").first.click()
            assert events == [url]
            assert page.locator("img").count() == 0
            assert HOSTILE in page.locator(".heat").first.inner_text()
            assert "run recipe mfcc-svmrbf -d x@1.0.0" in page.locator("pre").first.inner_text()
            assert page.locator("figure svg").first.is_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
            names = page.locator(".ranking").first.locator("tbody a")
            assert names.all_inner_texts() == ["mfcc-svmrbf", "majority"]
        page.get_by_role("button", name="macro F1").first.click()
        assert names.all_inner_texts() == ["majority", "mfcc-svmrbf"]
