"""Priors: the share of the test labels that each class is expected to have."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from instbench.arrays import Array, Floats

# In an estimate, the training shares count as this many clips, so that a few clips can't sway it.
_TRAINING_WEIGHT = 20


def label_shares(Y: Array) -> dict[str, float]:
    """By sorted label. Every clip counts the same: a mixture gives half to each of its labels."""
    labels, counts = np.unique(Y, return_counts=True)
    return dict(zip(labels.tolist(), (counts / counts.sum()).tolist(), strict=True))


def prior_shares(prior: Mapping[str, float], classes: Iterable[str]) -> Floats:
    """Weights in any unit, as shares of `classes` that sum to 1."""
    if not isinstance(prior, Mapping):
        raise ValueError(f"a model's prior is a weight for each label, not {prior!r}")
    weights = np.array([prior.get(name, 0) for name in classes], dtype=float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("a prior's weights must be finite, and 0 or more")
    if not weights.any():
        raise ValueError("the prior gives no weight to any class of the training clips")
    return weights / weights.sum()


def choose_prior(
    prior: str | Mapping[str, float], model: Any, X: Array, Y: Array, unlabelled: Array | None
) -> dict[str, float]:
    """A share for each class in `Y`. `prior` is uniform, training, estimated, or weights."""
    training = label_shares(Y)
    if prior == "uniform":
        prior = dict.fromkeys(training, 1.0)
    elif prior == "estimated" and unlabelled is not None and len(unlabelled):
        prior = _estimate(clone(model).set_params(prior=training).fit(X, Y), training, unlabelled)
    elif prior in ("training", "estimated"):
        prior = training
    elif isinstance(prior, str):
        raise ValueError(f"there is no prior called {prior!r}")
    return dict(zip(training, prior_shares(prior, training).tolist(), strict=True))


def _estimate(fitted: Any, training: Mapping[str, float], unlabelled: Array) -> dict[str, float]:
    """Add up the model's shares of the unlabelled clips. No class falls to 0."""
    heard = dict(zip(fitted.classes_, fitted.predict_proba(unlabelled).sum(axis=0), strict=True))
    return {name: heard.get(name, 0) + share * _TRAINING_WEIGHT for name, share in training.items()}
