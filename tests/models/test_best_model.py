import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

from instbench.models.blend import Blend, as_other_instruments
from instbench.models.discriminants import GroupDiscriminants


@parametrize_with_checks([Blend(), GroupDiscriminants()])
def test_follows_the_estimator_contract(estimator, check):
    check(estimator)


def studios(colours, seed):
    """Column 0 is a weak cue to the class; column 1 is the colour of each group's studio."""
    groups = np.repeat(np.arange(len(colours)), 200)
    y = (groups >= len(colours) // 2).astype(int)
    noise = np.random.default_rng(seed).normal(size=(len(y), 2)) * [0.4, 0.1]
    return np.c_[y, np.array(colours)[groups]] + noise, y, groups


def test_two_classes_without_groups_match_fishers_discriminant():
    X, y, _ = studios([0, 0.1, 0, 0.2], seed=0)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    assert GroupDiscriminants(ridge=0).fit(X, y).predict_proba(X) == pytest.approx(expected)


def test_groups_reveal_a_cue_that_belongs_to_the_studio():
    X, y, groups = studios([-2, 0, 0, 2], seed=0)
    unheard, truth, _ = studios([1, -1], seed=1)
    without_groups = GroupDiscriminants().fit(X, y).score(unheard, truth)
    assert GroupDiscriminants().fit(X, y, groups).score(unheard, truth) > without_groups + 0.1


def test_rows_move_only_in_the_ways_that_groups_differ():
    X, y, groups = studios([-2, 0, 0, 2], seed=0)
    cue, colour = (as_other_instruments(X, y, groups, seed=0) - X).std(axis=0)
    assert cue < 0.1
    assert colour == pytest.approx(1.25**0.5, rel=0.1)


def test_blend_learns_a_boundary_that_no_line_draws():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert Blend().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("groups", [None, [0, 1, 2, 3], [7, 7, 7, 7]])
def test_blend_copes_with_one_clip_in_a_class_and_more_columns_than_rows(groups):
    X = np.c_[np.random.default_rng(0).normal(size=(4, 30)), np.zeros(4)]
    y = ["oud", "oud", "sitar", "tabla"]
    model = Blend().fit(X, y, groups)
    assert list(model.predict(X)) == y
    assert model.predict_proba(X * 100).sum(axis=1) == pytest.approx(1)
