"""Losses whose true error is known. Run as a script, this prints docs/statistics.md's tables."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from instbench.evaluation.statistics import SIGNIFICANCE, against_leader, difference, interval

SIZES = ["equal", "unequal"]
EFFECTS = ["none", "weak", "strong", "shared", "outliers", "whole"]


def twice(units):
    return np.column_stack([units, units])


def singles(clips, copies=1):
    return twice(np.repeat(np.arange(clips), copies))


def groups(number, sizes="equal"):
    if sizes == "equal":
        return singles(number, 30)
    return singles(number, np.geomspace(5, 100, number).round().astype(int))


def mixtures(parents, sizes="equal", clips=300):
    weights = np.bincount(groups(parents, sizes)[:, 0])
    pairs = np.random.default_rng(0).choice(parents, (3 * clips, 2), p=weights / weights.sum())
    return pairs[pairs[:, 0] != pairs[:, 1]][:clips]


@cache
def _logit_with_mean(error, deviation):
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    return brentq(
        lambda centre: np.average(expit(centre + deviation * points), weights=weights) - error,
        -20,
        20,
    )


def _unit_errors(random, effect, errors, units):
    """By row and unit, with each row's error as its mean."""
    shape, means = (len(errors), units), np.array(errors)[:, np.newaxis]
    if effect == "shared":
        # A unit that is hard for one row is hard for all.
        centres = np.array([[_logit_with_mean(error, 1.3)] for error in errors])
        return expit(centres + random.normal(0, 1.2, units) + random.normal(0, 0.5, shape))
    if effect in ("weak", "strong"):
        concentration = 1 / {"weak": 0.1, "strong": 0.5}[effect] - 1
        return random.beta(means * concentration, (1 - means) * concentration, shape)
    # This share of the errors is in units that fail whole.
    failing = means * {"none": 0, "outliers": 0.5, "whole": 1}[effect]
    return np.where(random.random(shape) < failing, 1, (means - failing) / (1 - failing))


@dataclass
class Case:
    units: np.ndarray
    effect: str
    error: float
    labels: int = 1

    def losses(self, random, gaps):
        """A row for each gap, which is how much worse than `error` the row truly is."""
        errors = [self.error + gap for gap in gaps]
        by_unit = _unit_errors(random, self.effect, errors, self.units.max() + 1)
        # Each parent of a mixture is named or missed on its own.
        is_mixed = (self.units[:, 0] != self.units[:, 1]).any()
        chances = by_unit[:, self.units.T if is_mixed else self.units.T[[0] * self.labels]]
        return (random.random(chances.shape) < chances).mean(axis=1)

    def intervals(self, rounds):
        random = np.random.default_rng(1)
        return np.array([interval(self.losses(random, [0])[0], self.units) for _ in range(rounds)])

    def coverage(self, rounds):
        return _share_holding(self.intervals(rounds), self.error)

    def coverage_of_gap(self, gap, rounds):
        random = np.random.default_rng(2)
        found = [difference(*self.losses(random, [gap, 0]), self.units) for _ in range(rounds)]
        return _share_holding(np.array([each.ci95 for each in found]), gap)

    def stars_lost(self, gaps, rounds):
        """By table and row."""
        random = np.random.default_rng(3)
        tables = [against_leader(self.losses(random, gaps), self.units) for _ in range(rounds)]
        return np.array(tables) < SIGNIFICANCE

    def false_alarms(self, rows, rounds):
        return self.stars_lost([0] * rows, rounds).any(axis=1).mean()

    def power(self, rows, gap, rounds):
        return self.stars_lost([gap] + [0] * (rows - 1), rounds)[:, 0].mean()


def _share_holding(intervals, truth):
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


def _cases(layouts, effects=EFFECTS, errors=(0.05, 0.2, 0.5), labels=1):
    return [Case(*each, labels) for each in product(layouts, effects, errors)]


def _print_row(name, figures):
    print("|", " | ".join([name, *figures]), "|", flush=True)


def _print_coverage():
    families = {
        "200 or 1,000 independent clips": _cases([singles(200), singles(1000)], ["none"]),
        "The same, with five labels": _cases([singles(200), singles(1000)], labels=5),
        "30 or 200 clips, ten copies of each": _cases(
            [singles(30, 10), singles(200, 10)], ["whole"]
        ),
        **{f"{n} groups": _cases([groups(n, s) for s in SIZES]) for n in (4, 8, 20, 50)},
        **{f"Mixtures of {n} units": _cases([mixtures(n, s) for s in SIZES]) for n in (6, 20, 200)},
    }
    for name, cases in families.items():
        found = [case.coverage(4000) for case in cases]
        _print_row(name, [f"{min(found):.1%}", f"{np.mean(found):.1%}"])
    for number in 4, 8, 20, 50:
        widths = [np.diff(Case(groups(number), e, 0.2).intervals(500)).mean() for e in EFFECTS[:3]]
        _print_row(f"{number} groups", [f"{100 * width:.0f}" for width in widths])


def _print_stars():
    families = {
        "500 independent clips": [singles(500)],
        "10 groups": [groups(10, sizes) for sizes in SIZES],
        "20 groups": [groups(20, sizes) for sizes in SIZES],
        "Mixtures of 20 units": [mixtures(20, sizes) for sizes in SIZES],
        "Mixtures of 200 units": [mixtures(200, sizes) for sizes in SIZES],
    }
    for name, layouts in families.items():
        cases = _cases(layouts, ["none", "strong", "shared"], [0.2])
        rounds = 3000 // len(cases)
        alarms = [np.mean([c.false_alarms(rows, rounds) for c in cases]) for rows in (2, 5, 20)]
        powers = [Case(layouts[0], "shared", 0.2).power(rows, 0.15, 500) for rows in (2, 20)]
        _print_row(name, [f"{each:.1%}" for each in alarms] + [f"{each:.0%}" for each in powers])


if __name__ == "__main__":
    _print_coverage()
    _print_stars()
