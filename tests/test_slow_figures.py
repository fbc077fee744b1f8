"""Published figures that need minutes of work on the audio. `pytest -m slow` runs these."""

import re

import numpy as np
import pytest
from support import REPOSITORY, SHARED, needs_shared

import instbench
from instbench.evaluation.leaderboard import stored_results

pytestmark = [pytest.mark.slow, needs_shared]
# A network's training rounds differently on another processor.
TOLERANCES = {"pairs-knn": 0.003, "pairs-mlp": 0.015}


@pytest.mark.parametrize("source", ["rock8", "studio32"])
def test_two_rows_of_each_table_of_pairs(bench, source):
    table = (REPOSITORY / "docs/pairs.md").read_text("utf-8").partition(f"### {source}-pairs")[2]
    instbench.fetch(source, SHARED / source / "clips")
    pairs = instbench.mix(f"{source}-pairs", source)
    for name, tolerance in TOLERANCES.items():
        shown = float(re.findall(rf"\| `{name}` \|[^|]*\| ([\d.]+)%", table)[0]) / 100
        assert 1 - instbench.run(name, pairs).error == pytest.approx(shown, abs=tolerance)


def test_best_on_studio32(bench):
    dataset = instbench.open_dataset("studio32")
    [stored] = (
        each.result for each in stored_results(dataset, "best") if each.result.split != "cv"
    )
    instbench.fetch(dataset, SHARED / "studio32" / "clips")
    fresh = instbench.run("best", dataset, "grouped")
    assert np.mean(np.array(fresh.result.predictions) == stored.predictions) >= 0.99
