"""CNSlab's forest, which learns from mixtures by seeing them with one label at a time."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from instbench.arrays import Array, Floats, Ints
from instbench.tasks.estimators.pairs import PairModel, Prior, is_mixture


def resample(
    targets: Ints, shares: Floats, repeats: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Rows and a label for each: every single once, then `repeats` draws for each mixture.

    A draw is a mixture with one of its labels, and the labels drawn follow `shares`.
    """
    mixed = is_mixture(targets)
    singles = np.flatnonzero(~mixed & (shares[targets[:, 0]] > 0))
    rows, labels = np.flatnonzero(mixed).repeat(2), targets[mixed].ravel()
    chances = shares[labels] / np.bincount(labels)[labels]
    if not chances.any():
        return singles, targets[singles, 0]
    drawn = rng.choice(len(rows), repeats * mixed.sum(), p=chances / chances.sum())
    return np.r_[singles, rows[drawn]], np.r_[targets[singles, 0], labels[drawn]]


class PairForest(PairModel):
    """A class's probability is its share of the trees' votes. The prior acts by resampling."""

    def __init__(
        self,
        trees: int = 300,
        depth: int = 10,
        repeats: int = 2,
        prior: Prior = None,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.depth = depth
        self.repeats = repeats
        self.prior = prior
        self.random_state = random_state

    def _fit(self, X: Array, targets: Ints, groups: Ints | None) -> None:
        rng = np.random.default_rng(self.random_state)
        self.rows_, self.labels_ = resample(targets, self.shares_, self.repeats, rng)
        self.forest_ = RandomForestClassifier(
            self.trees, max_depth=self.depth, random_state=self.random_state
        ).fit(X[self.rows_], self.labels_)

    def _ballots(self, X: Array) -> Iterator[Floats]:
        """Each tree's one vote for each clip. scikit-learn would average the leaves' shares."""
        X = np.ascontiguousarray(X, np.float32)
        ballot = np.eye(len(self.classes_))[self.forest_.classes_]
        for tree in self.forest_.estimators_:
            yield ballot[tree.predict(X, check_input=False).astype(int)]

    def _scores(self, X: Array) -> Floats:
        return sum(self._ballots(X), np.zeros((len(X), len(self.classes_))))

    def out_of_bag_losses(self, X: Array) -> Floats:
        """By number of trees and row of `rows_`: 1 if the trees that left the row out are wrong.

        `X` is the training set. A row that every tree so far has seen has NaN.
        """
        votes = np.zeros((len(self.rows_), len(self.classes_)))
        losses = []
        bags = self.forest_.estimators_samples_
        for ballot, bag in zip(self._ballots(X[self.rows_]), bags, strict=True):
            ballot[bag] = 0
            votes += ballot
            losses.append(np.where(votes.any(axis=1), votes.argmax(axis=1) != self.labels_, np.nan))
        return np.array(losses)
