"""The baseline of the ISMIS 2011 contest: the labels of the two nearest training clips."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from instbench.arrays import Array, Floats, Ints
from instbench.tasks.estimators.pairs import PairModel, Prior, presence, two_best


class PairNeighbours(PairModel):
    """Each neighbour votes for its labels, with a weight of 1 over its rank."""

    def __init__(self, neighbours: int = 2, prior: Prior = None) -> None:
        self.neighbours = neighbours
        self.prior = prior

    def _fit(self, X: Array, targets: Ints, groups: Ints | None) -> None:
        votes = presence(targets, len(self.classes_)) * self.shift_
        voters = votes.any(axis=1)
        self.votes_ = votes[voters]
        self.index_ = NearestNeighbors(n_neighbors=min(self.neighbours, len(self.votes_)))
        self.index_.fit(X[voters])

    def _scores(self, X: Array) -> Floats:
        nearest = self.index_.kneighbors(X, return_distance=False)
        return 1 / np.arange(1, nearest.shape[1] + 1) @ self.votes_[nearest]

    def predict(self, X: Array) -> Array:
        """Neighbours that have one label between them name it twice."""
        best = two_best(self._scores(self._checked(X)))
        return self.classes_[best]
