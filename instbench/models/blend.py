"""The model behind the `best` recipe: two classifiers that make different mistakes."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats
from instbench.models.discriminants import GroupDiscriminants, MostProbable, first_rows, group_means
from instbench.models.evidence import boundary_evidence, log_distances, squashed

# A class's odds fall with this power of its squared distance.
NEARNESS = 6
RIDGE = 0.1


def whitening(X: Floats, instruments: Array) -> Floats:
    """A map under which the rows of one instrument spread evenly, to a total variance near 1."""
    means, places = group_means(X, instruments)
    centred = X - means[places]
    covariance = centred.T @ centred / len(X) + RIDGE * np.eye(X.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance)).T / np.sqrt(X.shape[1])


class Blend(MostProbable):
    """Linear discriminants and nearest neighbours. Expects scaled columns.

    The discriminants carry over best to unheard instruments. The neighbours settle their close
    calls, and prevail where a clip lies very near a training clip.
    """

    def fit(
        self, X: Array, y: Array, groups: Array | None = None, clips: Array | None = None
    ) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        X, groups = squashed(X), np.zeros(len(y)) if groups is None else np.asarray(groups)
        clips = np.arange(len(y)) if clips is None else np.asarray(clips)
        self.discriminants_ = GroupDiscriminants().fit(X, y, groups, clips)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Training needs at least two classes, but the clips have one class.")
        _, numbers = np.unique(groups, return_inverse=True)
        self.whitening_ = whitening(X, numbers * len(self.classes_) + labels)
        real = np.unique(first_rows(clips))
        real = real[labels[real].argsort(kind="stable")]
        self.points_ = X[real] @ self.whitening_
        self.starts_ = labels[real].searchsorted(np.arange(len(self.classes_)))
        return self

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = squashed(validate_data(self, X, dtype=np.float64, reset=False))
        boundaries = boundary_evidence(
            X, self.discriminants_.weights_, self.discriminants_.offsets_
        )
        distances = log_distances(X @ self.whitening_, self.points_, self.starts_)
        return softmax(boundaries - NEARNESS * distances, axis=1)
