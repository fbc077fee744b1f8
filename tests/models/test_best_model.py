import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

from instbench.models.blend import Blend
from instbench.models.discriminants import GroupDiscriminants
from instbench.models.evidence import log_distances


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
    assert (
        GroupDiscriminants(distrust=3).fit(X, y, groups).score(unheard, truth)
        > without_groups + 0.1
    )


def test_variants_discredit_a_cue_but_move_no_class():
    X, y, _ = studios([-1, -1, 1, 1], seed=0)
    varied, clips = np.r_[X, X + np.array([0, 5])], np.tile(np.arange(len(y)), 2)
    model = GroupDiscriminants().fit(varied, np.tile(y, 2), clips=clips)
    cue, colour = model.weights_[1, 0]
    assert cue > 10 * colour > 0
    midpoint = X.mean(axis=0, keepdims=True)
    assert model.predict_proba(midpoint) == pytest.approx(0.5)


def test_distances_are_to_each_classs_three_nearest_points(monkeypatch):
    monkeypatch.setattr("instbench.models.evidence._DISTANCES_AT_ONCE", 50)
    X, points = np.random.default_rng(0).normal(size=(2, 30, 4))
    squares = cdist(X, points, "sqeuclidean")
    expected = [np.sort(each)[:, :3].mean(axis=1) for each in np.split(squares, [2, 20], axis=1)]
    found = log_distances(X, points, np.array([0, 2, 20]))
    assert found == pytest.approx(np.log(expected).T)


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
