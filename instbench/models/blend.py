"""The model behind the `best` recipe: three classifiers that make different mistakes."""

import warnings
from typing import Self

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats
from instbench.models.discriminants import GroupDiscriminants, MostProbable, group_means

SHARES = (0.6, 0.2, 0.2)  # Of the discriminants, the forest and the network.
NETWORK_ROWS = 240_000  # Rows the network sees in all, so that small datasets get more passes.


def as_other_instruments(X: Floats, y: Array, groups: Array, seed: int) -> Floats:
    """Move each row at random, in the ways that the groups of one class differ from each other."""
    means = [group_means(X[y == label], groups[y == label]) for label in np.unique(y)]
    offsets = np.concatenate([rows - rows.mean(axis=0) for rows in means])
    covariance = offsets.T @ offsets / len(offsets)
    # A little extra on the diagonal allows for ways of differing that these groups don't show.
    covariance += np.diag(np.diag(covariance) / 4 + 1e-6)
    noise = np.random.default_rng(seed).normal(size=X.shape)
    return X + noise @ np.linalg.cholesky(covariance).T


class Blend(MostProbable):
    """Linear discriminants, extra trees and a small network, averaged. Expects scaled columns.

    The discriminants carry over best to unheard instruments, so they have the largest share. The
    other two settle their close calls, chiefly on instruments like those in training.
    """

    def __init__(self, trees: int = 50, random_state: int = 0) -> None:
        self.trees = trees
        self.random_state = random_state

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        groups = np.zeros(len(y)) if groups is None else np.asarray(groups)
        discriminants = GroupDiscriminants().fit(X, y, groups)
        self.classes_ = discriminants.classes_
        if len(self.classes_) < 2:
            raise ValueError("Training needs at least two classes, but the clips have one class.")
        forest = ExtraTreesClassifier(self.trees, random_state=self.random_state).fit(X, y)
        network = MLPClassifier(
            (128,),
            alpha=0.1,
            learning_rate_init=0.002,
            max_iter=int(np.clip(NETWORK_ROWS // len(X), 5, 100)),
            random_state=self.random_state,
        )
        with warnings.catch_warnings():
            # Stopping after a fixed number of passes is intended.
            warnings.simplefilter("ignore", ConvergenceWarning)
            network.fit(as_other_instruments(X, y, groups, self.random_state), y)
        self.members_ = (discriminants, forest, network)
        return self

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        votes = [member.predict_proba(X) for member in self.members_]
        return np.average(votes, axis=0, weights=SHARES)
