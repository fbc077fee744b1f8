"""Intervals and stars, against simulations whose truth is known and against exact methods."""

import tracemalloc
from itertools import product

import numpy as np
import pytest
from evaluation.simulations import EFFECTS, SIZES, Case, groups, mixtures, singles, twice
from scipy.stats import binomtest

import instbench
from instbench.evaluation.leaderboard import stored_results
from instbench.evaluation.statistics import (
    FEWEST_UNITS,
    SIGNIFICANCE,
    against_leader,
    difference,
    interval,
)

LEAST_COVERAGE = 0.93
MOST_FALSE_ALARMS = 0.06


def wilson(wrong, clips):
    return binomtest(wrong, clips).proportion_ci(method="wilson")


@pytest.mark.parametrize(("number", "sizes"), list(product([4, 12, 50], SIZES)))
def test_intervals_cover_with_groups(number, sizes):
    for effect, error in product(["weak", "strong"], [0.05, 0.4]):
        assert Case(groups(number, sizes), effect, error).coverage(300) >= LEAST_COVERAGE


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(Case(groups(25), "outliers", 0.12), id="a few groups fail whole"),
        pytest.param(Case(singles(30, 10), "whole", 0.3), id="ten copies"),
        pytest.param(Case(singles(150, 10), "whole", 0.03), id="ten copies, few errors"),
        pytest.param(Case(singles(200), "strong", 0.05, labels=5), id="many labels"),
        pytest.param(Case(groups(8), "shared", 0.2, labels=5), id="many labels in groups"),
        pytest.param(Case(mixtures(6), "strong", 0.3), id="mixtures of groups"),
        pytest.param(Case(mixtures(100, "unequal"), "whole", 0.2), id="mixtures of recordings"),
    ],
)
def test_intervals_cover(case):
    assert case.coverage(500) >= LEAST_COVERAGE


@pytest.mark.parametrize(("wrong", "clips"), [(0, 1), (0, 40), (1, 40), (40, 40), (300, 1455)])
def test_on_independent_clips_the_interval_is_wilsons(wrong, clips):
    assert interval(np.arange(clips) < wrong, singles(clips)) == pytest.approx(wilson(wrong, clips))


def test_copies_neither_narrow_an_interval_nor_much_widen_it():
    found = interval(np.repeat(np.arange(200) < 40, 10), singles(200, 10))
    assert 1 <= np.ptp(found) / np.ptp(wilson(40, 200)) < 1.1


@pytest.mark.parametrize("units", [groups(20), groups(50, "unequal"), mixtures(100)])
def test_intervals_are_little_wider_than_the_errors_true_spread(units):
    case = Case(units, "strong", 0.3)
    errors = case.losses(np.random.default_rng(0), [0] * 1000).mean(axis=1)
    assert np.diff(case.intervals(50)).mean() < 1.25 * np.ptp(np.quantile(errors, [0.025, 0.975]))


@pytest.mark.parametrize("units", [singles(1), singles(1, 50), groups(2), mixtures(2)])
@pytest.mark.parametrize("loss", [0, 0.5, 1])
def test_one_or_two_units_say_little(units, loss):
    losses = np.full(len(units), loss)
    low, high = interval(losses, units)
    assert 0 <= low <= loss <= high <= 1
    assert high - low > 0.5
    assert difference(losses, 1 - losses, units).p_value >= 0.5


@pytest.mark.parametrize("rows", [2, 5, 20])
@pytest.mark.parametrize(
    "layouts",
    [
        pytest.param([singles(100), singles(30, 10)], id="recordings"),
        pytest.param([groups(9), groups(20, "unequal")], id="groups"),
        pytest.param([mixtures(12, clips=100), mixtures(60, "unequal", 100)], id="mixtures"),
    ],
)
def test_equally_good_rows_keep_their_stars(layouts, rows):
    cases = [Case(units, effect, 0.2) for units, effect in product(layouts, EFFECTS)]
    alarms = [case.false_alarms(rows, rounds={2: 60, 5: 40, 20: 20}[rows]) for case in cases]
    assert np.mean(alarms) <= MOST_FALSE_ALARMS


def test_bad_rows_dont_cost_good_ones_their_stars():
    lost = Case(groups(20), "shared", 0.2).stars_lost([0, 0, 0, 0.03, 0.1, 0.6], 400)
    assert lost[:, :3].any(axis=1).mean() <= MOST_FALSE_ALARMS
    assert lost[:, -1].all()


@pytest.mark.parametrize("rows", [2, 20])
@pytest.mark.parametrize(
    ("units", "gap"),
    [(singles(500), 0.12), (groups(10), 0.3), (mixtures(20), 0.25), (mixtures(200), 0.15)],
)
def test_a_worse_row_loses_its_star(units, gap, rows):
    assert Case(units, "shared", 0.2).power(rows, gap, 30) >= 0.8


@pytest.mark.parametrize("split", ["cv", "grouped"])
def test_majority_has_no_star_on_rock8(bench, split):
    dataset = instbench.open_dataset()
    results = {
        each.result.recipe: each.losses
        for each in stored_results(dataset)
        if each.result.split == split and not each.result.classes
    }
    numbers = np.unique(dataset.groups, return_inverse=True)[1]
    units = twice(numbers) if split == "grouped" else singles(len(dataset))
    p_values = dict(zip(results, against_leader(np.array([*results.values()]), units), strict=True))
    assert p_values["majority"] < SIGNIFICANCE <= p_values["best"]


@pytest.mark.parametrize("layout", [singles, groups, mixtures])
def test_there_are_stars_only_where_a_row_can_lose_one(layout):
    def wrong_and_right(units, rows=2):
        return against_leader(np.outer([1, 0][:rows], np.ones(len(units))), units)

    assert wrong_and_right(layout(50), rows=1) is None
    assert wrong_and_right(layout(FEWEST_UNITS - 1)) is None
    worse, leader = wrong_and_right(layout(FEWEST_UNITS))
    assert worse < SIGNIFICANCE
    assert leader == 1


@pytest.mark.parametrize("units", [singles(50), groups(30), mixtures(30)])
def test_p_values_repeat_and_follow_the_ranking(units):
    losses = Case(units, "shared", 0.2).losses(np.random.default_rng(0), [0.2, 0, 0.1, 0.4, 0])
    p_values = against_leader(losses, units)
    assert p_values == against_leader(losses, units)
    assert np.array(p_values)[np.argsort(losses.mean(axis=1))].tolist() == sorted(p_values)[::-1]
    assert against_leader(losses[[0, 0, 0]], units) == [1, 1, 1]


@pytest.mark.parametrize(("wins", "defeats"), [(0, 1), (3, 3), (2, 11), (340, 400)])
def test_two_rows_on_independent_clips_get_mcnemars_test(wins, defeats):
    first, second = np.repeat([[0, 1, 0, 1], [1, 0, 0, 1]], [wins, defeats, 20, 5], axis=1)
    found = difference(first, second, singles(len(first)))
    assert found.value == pytest.approx((defeats - wins) / len(first))
    assert found.p_value == pytest.approx(binomtest(wins, wins + defeats).pvalue)


def test_two_rows_on_few_groups_count_every_swap():
    units = groups(10, "unequal")
    first, second = Case(units, "weak", 0.2).losses(np.random.default_rng(0), [0.1, 0])
    gaps = np.bincount(units[:, 0], first - second)
    swaps = np.array(list(product([1, -1], repeat=10))) @ gaps
    assert difference(first, second, units).p_value == np.mean(abs(swaps) >= abs(gaps.sum()))


@pytest.mark.parametrize("units", [singles(200), groups(6), groups(20, "unequal"), mixtures(40)])
def test_a_differences_interval_covers(units):
    assert Case(units, "strong", 0.1).coverage_of_gap(0.1, 200) >= LEAST_COVERAGE


@pytest.mark.parametrize("layout", [singles, lambda clips: mixtures(clips // 3, clips=clips)])
def test_memory_stays_a_few_times_that_of_the_losses(layout):
    units = layout(30_000)
    losses = (np.random.default_rng(0).random((20, len(units))) < 0.2).astype(float)
    against_leader(losses, units)
    tracemalloc.start()
    against_leader(losses, units)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * losses.nbytes
