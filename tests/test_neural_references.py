"""The shipped neural results, on rock8; studio32's take twice as long."""

import numpy as np
import pytest
from support import needs_shared

import instbench
from instbench.errors import Unavailable
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.plan import Plan
from instbench.evaluation.runner import fit_rows

pytest.importorskip("torch", reason="needs the neural extra")


@needs_shared
def test_one_grouped_fold_of_cnn_on_rock8_recomputes(fetched):
    plan = Plan.named(instbench.open_dataset(), "cnn")
    (stored,) = stored_results(plan.dataset, "cnn")
    assert stored.result.feature_fingerprint == plan.features.fingerprint
    trainer, _ = plan.prepare()
    train, test = min(plan.dataset.split("grouped"), key=lambda fold: len(fold[0]))
    guesses = fit_rows(trainer, train, [], None)[0].answers(trainer.values[test]).guesses
    # Another processor or build of PyTorch rounds otherwise, and training magnifies that.
    assert np.mean(guesses == stored.guesses[test]) > 0.75


@needs_shared
def test_whisper_on_rock8_recomputes(fetched, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    try:
        (again,) = instbench.rerun("whisper-layer1", splits="grouped")
    except Unavailable as reason:
        pytest.skip(f"the Hub doesn't answer: {reason}")
    assert len(again.differences) < 15
