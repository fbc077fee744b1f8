"""The model behind the `best` recipe: three classifiers that make different mistakes."""

import warnings
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats
from instbench.models.discriminants import GroupDiscriminants, MostProbable, group_means

DISCRIMINANTS_SHARE = 2 / 3
NETWORKS = 3  # One network's answers vary with its seed; their mean varies less.
NEIGHBOURS = 10
FAMILIAR = 0.8  # The mean squared whitened distance at which the neighbours' share falls to 1/e.
NETWORK_ROWS = 200_000  # A network sees about this many, so that small datasets get more passes.


def as_other_instruments(X: Floats, y: Array, groups: Array, seed: int) -> Floats:
    """Move each row at random, in the ways that the groups of one class differ from each other."""
    means = [group_means(X[y == label], groups[y == label]) for label in np.unique(y)]
    offsets = np.concatenate([rows - rows.mean(axis=0) for rows in means])
    covariance = offsets.T @ offsets / len(offsets)
    # A little extra on the diagonal allows for ways of differing that these groups don't show.
    covariance += np.diag(np.diag(covariance) / 4 + 1e-6)
    noise = np.random.default_rng(seed).normal(size=X.shape)
    return X + noise @ np.linalg.cholesky(covariance).T


def fit_network(X: Floats, y: Array, groups: Array, seed: int) -> MLPClassifier:
    passes = int(np.clip(NETWORK_ROWS // len(X), 12, 100))
    network = MLPClassifier(
        (128,), alpha=0.1, learning_rate_init=0.002, max_iter=passes, random_state=seed
    )
    with warnings.catch_warnings():
        # Stopping after a fixed number of passes is intended.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return network.fit(as_other_instruments(X, y, groups, seed), y)


def whitening(X: Floats, y: Array, groups: Array) -> Floats:
    """A map under which the rows of one instrument spread evenly, to a total variance near 1."""
    centred = X.copy()
    for label in np.unique(y):
        for group in np.unique(groups[y == label]):
            rows = (y == label) & (groups == group)
            centred[rows] -= X[rows].mean(axis=0)
    covariance = centred.T @ centred / len(X) + 0.005 * np.eye(X.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance)).T / np.sqrt(X.shape[1])


class Blend(MostProbable):
    """Linear discriminants, small networks and nearest neighbours. Expects scaled columns.

    The discriminants carry over best to unheard instruments, and the networks settle their close
    calls. The closer a clip lies to a training row, the more its neighbours decide instead.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Array, y: Array, groups: Array | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        groups = np.zeros(len(y)) if groups is None else np.asarray(groups)
        self.discriminants_ = GroupDiscriminants().fit(X, y, groups)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Training needs at least two classes, but the clips have one class.")
        self.networks_ = [fit_network(X, y, groups, self.random_state + n) for n in range(NETWORKS)]
        self.whitening_ = whitening(X, y, groups)
        self.index_ = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(X))).fit(X @ self.whitening_)
        return self

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        general = np.mean([network.predict_proba(X) for network in self.networks_], axis=0)
        general += DISCRIMINANTS_SHARE * (self.discriminants_.predict_proba(X) - general)
        distances, rows = self.index_.kneighbors(X @ self.whitening_)
        closeness = softmax(-30 * distances**2, axis=1)
        local = np.einsum("nk,nkc->nc", closeness, np.eye(len(self.classes_))[self.labels_[rows]])
        familiarity = np.exp(-((distances[:, :1] ** 2 / FAMILIAR) ** 2))
        return familiarity * local + (1 - familiarity) * general
