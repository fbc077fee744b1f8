"""Several recipes in one run: their order, the audio that they share, and the wait."""

import logging
from collections import Counter
from itertools import count

import numpy as np
import pytest

import instbench
from instbench import progress
from instbench.data.sources import File
from instbench.evaluation import costs
from instbench.evaluation.plan import Plan
from instbench.features import costs as feature_costs
from instbench.features import extraction
from instbench.features.store import Tables

CLIPS = 36
PLUGIN = """
    def features(samples, rate):
        return [abs(samples).mean(), samples.std()]

    def faulty(samples, rate):
        raise ValueError("no good")

    class unloadable:
        def __init__(self):
            raise ValueError("no weights")

        def transform(self, clips, rate):
            return clips
"""


@pytest.fixture
def reads(bench, notes, monkeypatch):
    """Each clip that is decoded, in this process."""
    heard, decode = [], File.audio
    monkeypatch.setattr(File, "audio", lambda file, disk: heard.append(file) or decode(file, disk))
    bench.write("recipes/own.py", PLUGIN)
    with instbench.workers(1):
        yield heard


def recipe(bench, name, features, more=""):
    bench.write(f"recipes/{name}.toml", f'features = {features!r}\nmodel = "knn"\n{more}')
    return name


@pytest.mark.parametrize("recompute", [False, True])
def test_quick_sets_share_the_first_pass_and_all_others_the_second(bench, reads, recompute):
    names = [
        recipe(bench, "a-varied", "own", "augment = 1"),
        recipe(bench, "b-plugin", "own"),
        recipe(bench, "c-joined", ["peaks10", "own"]),
        recipe(bench, "d-peaks", "peaks10"),
        recipe(bench, "e-mfcc", "mfcc"),
    ]
    seen = []
    results = instbench.run(
        names,
        "notes",
        "holdout",
        recompute=recompute,
        on_result=lambda each: seen.append((each.result.recipe[0], len(reads) / CLIPS)),
    )
    assert seen == [("e", 1), ("d", 1), ("b", 2), ("c", 2), ("a", 2)]
    assert [each.result.recipe for each in results] == names


def test_the_first_result_does_not_wait_for_a_built_in_set_that_is_slow(bench, reads, monkeypatch):
    monkeypatch.setitem(feature_costs._BY_NAME, "peaks10", (1000, 0))
    instbench.run(["peaks10-svmrbf", "mfcc-svmrbf"], "notes", "holdout")
    assert len(reads) == 2 * CLIPS


def test_recompute_serves_a_recipe_of_fewer_classes_too(bench, reads):
    names = ["mfcc-svmrbf", recipe(bench, "two", "peaks10", 'classes = ["low", "high"]')]
    names.insert(1, recipe(bench, "three", "peaks10"))
    shared = instbench.run(names, "notes", "cv", recompute=True)
    assert len(reads) == CLIPS
    alone = instbench.run("two", "notes", "cv", recompute=True)
    assert shared[2].result.predictions == alone.result.predictions


def test_a_plugin_is_not_even_imported_before_the_first_result(bench, reads):
    bench.write("recipes/heavy.py", PLUGIN + "\n    open('imported', 'w').close()")
    seen = []
    instbench.run(
        [recipe(bench, "mine", "heavy"), "mfcc-svmrbf"],
        "notes",
        "holdout",
        on_result=lambda _: seen.append((bench.root / "imported").exists()),
    )
    assert seen == [False, True]


@pytest.mark.parametrize("fault", ["faulty", "unloadable"])
def test_a_set_that_fails_in_a_shared_pass_stops_only_its_own_recipe(bench, reads, fault):
    names = ["mfcc-svmrbf", recipe(bench, "a", "own"), recipe(bench, "b", f"own:{fault}")]
    results = instbench.run([*names, recipe(bench, "c", "own", "augment = 1")], "notes", "holdout")
    assert [each.result.recipe for each in results] == ["mfcc-svmrbf", "a", "c"]
    assert list(results.failures) == ["b"]
    assert f"own:{fault}" in str(results.failures["b"])


def test_joined_sets_share_each_decode_and_each_variant(bench, reads, monkeypatch):
    made, vary = Counter(), extraction._varied

    def counted(variation, source, audio, clip_id):
        made[variation and variation.name, clip_id] += 1
        return vary(variation, source, audio, clip_id)

    def variants(name, features):
        plan = Plan.named(
            instbench.open_dataset("notes"), recipe(bench, name, features, "augment=1")
        )
        return plan.prepare(Tables(recompute=True))[0].extras[0].values

    monkeypatch.setattr(extraction, "_varied", counted)
    joined = variants("both", ["mfcc", "own"])
    assert len(reads) == CLIPS
    assert set(made.values()) == {1}
    assert np.array_equal(joined, np.hstack([variants("one", "mfcc"), variants("other", "own")]))


@pytest.mark.parametrize(
    "command",
    [
        "run recipe mfcc-svmrbf peaks10-svmrbf --split holdout",
        "tune search --split holdout",
        "features mfcc -o table.csv",
        "fit mfcc-svmrbf",
    ],
)
def test_a_long_run_says_so_once_before_it_reads_any_audio(bench, reads, monkeypatch, command):
    recipe(bench, "search", "mfcc", "grid.n_neighbors = [1, 2]")
    # Ten minutes in all.
    monkeypatch.setitem(feature_costs._BY_NAME, "mfcc", (600_000 / CLIPS, 0))
    said = []
    monkeypatch.setattr(progress.log, "warning", lambda *words: said.append((words, len(reads))))
    if command.startswith("fit"):
        instbench.fit("mfcc-svmrbf", "notes")
    else:
        bench(command, "-d", "notes")
    assert said == [(("This will take roughly %s.", "10 min"), 0)]


def test_only_work_that_is_still_to_do_counts(bench, reads, monkeypatch):
    assert "will take" not in bench("run recipe mfcc-svmrbf -d notes --split holdout").err
    monkeypatch.setitem(costs._FITTING, "SVC", (200, 0))
    both = "run recipe mfcc-svmrbf mfcc-logistic -d notes"
    assert "will take" not in bench(both, "--split", "holdout").err
    notes = bench(both, "--split", "cv").err
    # Three folds, each of three classes where the costs are for eight.
    assert f"This will take roughly {round(10 * (3 / 8) ** 0.5)} min." in notes
    assert "Recipe 2 of 2, mfcc-svmrbf: roughly 6 min left in all." in notes
    assert "Recipe 2 of 2, mfcc-svmrbf, cv: 0 of 3 folds" in notes


@pytest.fixture
def lines(monkeypatch, caplog):
    """With a clock that moves 20 seconds each time that it is read."""
    monkeypatch.setattr(progress, "monotonic", count(0, 20).__next__)
    monkeypatch.setattr(progress.log, "handlers", [caplog.handler])
    monkeypatch.setattr(progress.log, "propagate", False)
    caplog.set_level(logging.INFO, "instbench")
    return lambda: caplog.messages


def test_a_log_gets_the_place_and_the_time_left_and_a_low_estimate_is_put_right(lines):
    with (
        progress.expecting(lambda: 1),
        progress.within("Recipe 3 of 12"),
        progress.progress_bar("own features", 1400, "clips") as bar,
    ):
        for _ in range(3):
            bar.update(100)
    assert lines() == [
        "Recipe 3 of 12, own features: 100 of 1,400 clips",
        "This will take roughly 4 min.",
        "Recipe 3 of 12, own features: 200 of 1,400 clips, about 4 min left",
        "Recipe 3 of 12, own features: 300 of 1,400 clips, about 4 min left",
    ]


def test_folds_that_run_side_by_side_count_as_one_round(lines):
    with progress.progress_bar("best, cv", 10, "folds", at_once=4) as bar:
        bar.update()
    assert lines() == ["best, cv: 1 of 10 folds, about 40 s left"]


def test_a_terminal_gets_the_same_words(lines, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress.expecting(lambda: 100):
        progress.work_starts()
        with progress.progress_bar("best, cv", 10, "folds"):
            assert "best, cv: 0 of 10 folds |" in capsys.readouterr().err
