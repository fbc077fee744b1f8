"""What ships with the package is what its own commands compute."""

import csv
import io
import runpy

import numpy as np
import pytest
from support import REPOSITORY, SHARED, needs_shared

import instbench
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.plan import Plan
from instbench.evaluation.runner import fit_rows
from instbench.features.store import PUBLISHED, feature_table

UPDATE = runpy.run_path(str(REPOSITORY / "leaderboard/update.py"))
REFERENCES = UPDATE["REFERENCES"]
# Their features aren't published. See test_neural_references.py and test_slow_figures.py.
NEED_AUDIO = {("studio32", "best"), *((d, n) for d in REFERENCES for n in UPDATE["_NEURAL"])}
NEED_NO_AUDIO = [
    pytest.param(dataset, name, marks=[pytest.mark.slow] * name.endswith(("forward", "backward")))
    for dataset in REFERENCES
    for name in REFERENCES[dataset]
    if (dataset, name) not in NEED_AUDIO
]


@needs_shared
@pytest.mark.parametrize("name", REFERENCES)
def test_the_published_tables_agree_with_the_audio(bench, name):
    dataset = instbench.open_dataset(name)
    sets = UPDATE["published_sets"](
        dataset, UPDATE["plans_of"](dataset, ["best", *UPDATE["_PLAIN"]])
    )
    assert {path.stem for path in REPOSITORY.glob(f"manifests/{name}/features/*.npy")} == set(sets)
    published = {key: feature_table(dataset, features) for key, features in sets.items()}
    instbench.fetch(dataset, SHARED / name / "clips")
    for key, features in sets.items():
        assert list(published[key].origins) == [PUBLISHED]
        of_a_note = features.name in ("timbre", "acoustics")
        sample = slice(None, None, 50 if of_a_note else 10)
        fresh = feature_table(dataset, features, recompute=True, clips=dataset.clips[sample])
        values = published[key].values
        gaps = np.abs(fresh.values - values[sample]) / values.std(axis=0)
        tolerance = 1e-4 if features.name == "peaks10" else 1e-2
        assert np.mean(gaps.max(axis=1) <= tolerance) >= (0.93 if of_a_note else 0.99)


@pytest.mark.parametrize("name", REFERENCES)
def test_every_reference_result_is_there_and_current(bench, name):
    stored = stored_results(instbench.open_dataset(name))
    expected = [(recipe, split) for recipe, splits in REFERENCES[name].items() for split in splits]
    assert sorted((each.result.recipe, each.result.split) for each in stored) == sorted(expected)
    assert not any(each.outdated for each in stored)


@pytest.mark.parametrize(("dataset", "name"), NEED_NO_AUDIO)
def test_the_reference_results_recompute(bench, dataset, name):
    """Quick recipes on rock8 in full, and the rest on one fold."""
    plan = Plan.named(instbench.open_dataset(dataset), name)
    stored = {each.result.split: each.result for each in stored_results(plan.dataset, name)}
    trainer, _ = plan.prepare()
    slow = (
        plan.recipe.searches
        or plan.recipe.features not in ("peaks10", "mfcc")
        or dataset != "rock8"
    )
    for split in ["grouped"] if slow else stored:
        assert stored[split].feature_fingerprint == plan.features.fingerprint
        same = []
        for train, test in plan.dataset.split(split)[: 1 if slow else None]:
            model, _ = fit_rows(trainer, train, plan.inner_folds(train, split == "grouped"), None)
            answers = model.estimator.predict(trainer.values[test].astype(float))
            same += list(answers == np.array(stored[split].predictions)[test])
        assert np.mean(same) >= 0.99


def rounded(text):
    """The last digits of a CSV's figures differ between processors."""
    rows = csv.reader(io.StringIO(text))
    return [[f"{float(c):.6f}" if c[:2] == "0." else c for c in row] for row in rows]


def test_the_published_leaderboards_are_current(bench):
    for name, text in UPDATE["tables"](list(map(instbench.open_dataset, REFERENCES))).items():
        shipped = (REPOSITORY / "leaderboard" / name).read_text(encoding="utf-8")
        assert rounded(shipped) == rounded(text) if name.endswith(".csv") else shipped == text


def test_the_bundled_data_is_under_40_megabytes_and_each_page_under_2():
    folders = ("recipes", "manifests", "leaderboard/reference", "instbench")
    files = [
        p for folder in folders for p in (REPOSITORY / folder).rglob("*") if p.suffix != ".pyc"
    ]
    assert sum(path.stat().st_size for path in files) < 40e6
    assert 0 < max(page.stat().st_size for page in REPOSITORY.glob("leaderboard/*.html")) < 2e6
