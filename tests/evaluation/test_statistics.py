from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, bootstrap
from sklearn import metrics

import instbench
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.statistics import group_interval, holm, sign_flip_p_value, wilson_interval


@given(st.integers(0, 200), st.integers(1, 200))
def test_the_interval_is_wilsons(wrong, right):
    expected = binomtest(wrong, wrong + right).proportion_ci(method="wilson")
    assert wilson_interval(np.repeat([1.0, 0], [wrong, right])) == pytest.approx(expected, abs=1e-9)


def test_the_grouped_interval_resamples_groups():
    rates = np.array([0, 0, 0, 0.1, 0.1, 0.2, 0.3, 0.5, 0.9, 1, 0, 0.4])
    losses = (np.arange(100) < 100 * rates[:, np.newaxis] - 1e-9).astype(float).ravel()
    groups = np.repeat(np.arange(12), 100)
    expected = bootstrap([rates], np.mean, method="percentile", rng=0).confidence_interval
    found = group_interval(losses, np.column_stack([groups, groups]))
    assert found == pytest.approx(expected, abs=0.02)
    assert np.ptp(found) > 5 * np.ptp(wilson_interval(losses))


@given(st.integers(0, 400), st.integers(1, 400))
def test_on_clips_the_paired_test_is_mcnemars(wins, losses):
    found = sign_flip_p_value(np.repeat([1, -1, 0], [wins, losses, 7]))
    assert found == pytest.approx(binomtest(wins, wins + losses).pvalue, abs=1e-9)


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=8))
def test_on_groups_it_counts_every_swap(halves):
    swaps = np.array(list(product([1, -1], repeat=len(halves)))) @ halves
    expected = np.mean(np.abs(swaps) >= abs(sum(halves)))
    assert sign_flip_p_value(np.array(halves) / 2) == pytest.approx(expected, abs=1e-9)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_the_figures_agree_with_scikit_learn(bench):
    for scored in stored_results(instbench.open_dataset()):
        truth, guesses = scored.dataset.labels, scored.result.predictions
        assert (scored.confusion == metrics.confusion_matrix(truth, guesses)).all()
        assert 1 - scored.error == pytest.approx(metrics.accuracy_score(truth, guesses))
        assert scored.macro_f1 == pytest.approx(metrics.f1_score(truth, guesses, average="macro"))
        balanced = metrics.balanced_accuracy_score(truth, guesses)
        assert 1 - scored.balanced_error == pytest.approx(balanced)
