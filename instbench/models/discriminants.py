"""Linear discriminants that distrust whatever differs between instruments of one class."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from instbench.arrays import Array, Floats, Ints
from instbench.models.evidence import pairwise_log_odds

# How much the differences between a clip and its variants count, beside those between clips.
VARIANTS_WEIGHT = 0.8
# Only a class's nearest rivals are worth a covariance of their own.
RIVALS = 8


class MostProbable(ClassifierMixin, BaseEstimator):
    """A classifier that answers with its most probable class."""

    def predict(self, X: Array) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class Summary(NamedTuple):
    """Of one class."""

    centre: Floats
    scatter: Floats
    clips: int
    groups: int


def group_means(rows: Floats, groups: Array) -> tuple[Floats, Ints]:
    """Each group's mean, and each row's position among them."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(rows[places.argsort(kind="stable")], sizes.cumsum() - sizes)
    return sums / sizes[:, np.newaxis].astype(sums.dtype), places


def first_rows(clips: Array) -> Ints:
    """For each row, the first one of its clip."""
    _, firsts, places = np.unique(clips, return_index=True, return_inverse=True)
    return firsts[places]


def summarise(rows: Floats, groups: Array, clips: Array, distrust: float) -> Summary:
    """Variants say in which directions a clip may move, but not where its class lies."""
    firsts = first_rows(clips)
    is_real = firsts == np.arange(len(rows))
    real, moves = rows[is_real], rows[~is_real] - rows[firsts[~is_real]]
    means, places = group_means(real, groups[is_real])
    # Halfway between counting each clip and each group once.
    shares = np.sqrt(np.bincount(places))
    shares /= shares.sum()
    centre = shares @ means
    between = distrust * shares * len(means) / max(1, len(means) - 1)
    spread = np.concatenate(
        [
            (real - centre) / np.sqrt(len(real)),
            (means - centre) * np.sqrt(between)[:, np.newaxis],
            moves * np.sqrt(VARIANTS_WEIGHT / max(1, len(moves))),
        ]
    )
    return Summary(centre, spread.T @ spread, len(real), len(means))


class GroupDiscriminants(MostProbable):
    """Fisher's discriminant for each pair of classes. Expects scaled columns.

    A few groups stand for all the instruments of a class, so the next one may differ from them at
    least as much as they differ from each other. Adding `distrust` times the covariance of the
    group means turns each boundary away from those directions. `pooling` is the share of a pair's
    covariance that comes from all classes, and `ridge` is added to each variance. A class that was
    learnt from few groups looks further from a new one than it is, so its log-odds gain
    `allowance` over their number.
    """

    def __init__(
        self, distrust: float = 0.7, ridge: float = 0.02, pooling: float = 0.4, allowance: float = 6
    ) -> None:
        self.distrust = distrust
        self.ridge = ridge
        self.pooling = pooling
        self.allowance = allowance

    def fit(
        self, X: Array, y: Array, groups: Array | None = None, clips: Array | None = None
    ) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        groups = np.zeros(len(y)) if groups is None else np.asarray(groups)
        clips = np.arange(len(y)) if clips is None else np.asarray(clips)
        self.classes_, labels = np.unique(y, return_inverse=True)
        classes = [
            summarise(X[own], groups[own], clips[own], self.distrust)
            for own in (labels == label for label in range(len(self.classes_)))
        ]
        centres = np.array([each.centre for each in classes])
        self.weights_ = self._weights(centres, [each.scatter for each in classes])
        prior = np.array([np.log(each.clips) + self.allowance / each.groups for each in classes])
        middles = (self.weights_ * (centres[:, np.newaxis] + centres)).sum(axis=2) / 2
        self.offsets_ = prior[:, np.newaxis] - prior - middles
        return self

    def _weights(self, centres: Floats, scatters: list[Floats]) -> Floats:
        pooled, ridge = sum(scatters) / len(scatters), self.ridge * np.eye(centres.shape[1])
        shared = np.linalg.solve(pooled + ridge, centres.T).T
        weights = shared[:, np.newaxis] - shared
        distances = (weights * (centres[:, np.newaxis] - centres)).sum(axis=2)
        is_rival = distances.argsort(axis=1).argsort(axis=1) <= RIVALS
        common = self.pooling * pooled + ridge
        for i, j in np.argwhere(np.triu(is_rival | is_rival.T, 1)):
            scatter = common + (1 - self.pooling) / 2 * (scatters[i] + scatters[j])
            factor = cho_factor(scatter.T, overwrite_a=True, check_finite=False)
            weights[i, j] = cho_solve(factor, centres[i] - centres[j], check_finite=False)
            weights[j, i] = -weights[i, j]
        return weights

    def predict_proba(self, X: Array) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return softmax(pairwise_log_odds(X, self.weights_, self.offsets_), axis=1)
