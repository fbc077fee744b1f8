"""The model that ships: plain arrays, fitted on studio32 by default_model/make.py."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from instbench.arrays import Array, Floats
from instbench.features.loading import built_in_extractor
from instbench.features.sets import timbre
from instbench.models.pairwise import pairwise_log_odds
from instbench.numerics import log_sum_exp
from instbench.recognition import motion
from instbench.recognition.hearing import Ear
from instbench.recognition.recogniser import Recogniser, Verdicts
from instbench.tasks import task_named

ARRAYS = Path(__file__).with_name("studio32.npz")
# studio32's clips last this long.
EAR = Ear(
    (built_in_extractor("timbre", timbre, {}), built_in_extractor("motion", motion, {})),
    most_seconds=1.5,
)


class Opinions(NamedTuple):
    """What the model's parts make of each sound, before calibration."""

    # Log-probabilities by sound and class: the discriminants', then the network's.
    classes: Floats
    # The gate's log-odds that it is no instrument.
    other: Floats
    # The logarithm of its distance from the nearest instrument that was learnt.
    distance: Floats


class Weights(NamedTuple):
    fingerprints: Array
    classes: Array
    families: Array
    centre: Floats
    scale: Floats
    pair_weights: Floats
    pair_offsets: Floats
    # Each layer of a network has its biases in its last row.
    class_hidden: Floats
    class_output: Floats
    gate_hidden: Floats
    gate_output: Floats
    whitening: Floats
    # The whitened mean of each instrument.
    instruments: Floats
    # These two are fitted on instruments that the rest had not heard.
    pooling: Floats
    doubting: Floats

    def opinions(self, values: Floats) -> Opinions:
        X = (values - self.centre) / self.scale
        discriminants = pairwise_log_odds(X, self.pair_weights, self.pair_offsets)
        network = _network(X, self.class_hidden, self.class_output)
        white = X @ self.whitening
        squares = (self.instruments**2).sum(axis=1) - 2 * white @ self.instruments.T
        return Opinions(
            _log_shares(np.stack([discriminants, network], axis=2)),
            _network(X, self.gate_hidden, self.gate_output).mean(axis=1),
            np.log(squares.min(axis=1) + (white**2).sum(axis=1) + 0.01),
        )


def _log_shares(logits: Floats) -> Floats:
    return logits - log_sum_exp(logits)


def _network(X: Floats, hidden: Floats, output: Floats) -> Floats:
    return np.maximum(X @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1]


def pooled(opinions: Opinions, pooling: Floats) -> Floats:
    """Calibrated scores. Each part counts for less as a sound lies further from all it learnt."""
    trust = pooling[:2] * np.exp(-pooling[2] * opinions.distance[:, np.newaxis])
    # Neither may rule a class out alone.
    tempered = -np.arcsinh(-opinions.classes / pooling[3]) * pooling[3]
    return np.exp(_log_shares(np.einsum("ncp,np->nc", tempered, trust.astype(float))))


def signs_of_doubt(opinions: Opinions, scores: Floats) -> Floats:
    """What `doubting` weighs. The last column is for its offset."""
    signs = [opinions.other, opinions.distance, np.log(scores.max(axis=1)), np.ones(len(scores))]
    return np.column_stack(signs)


@dataclass(frozen=True)
class DefaultModel(Recogniser):
    weights: Weights

    @classmethod
    def of(cls, weights: Weights) -> "DefaultModel":
        classes = tuple(weights.classes.tolist())
        families = dict(zip(classes, weights.families.tolist(), strict=True))
        return cls(EAR, task_named("single"), classes, families, weights)

    def judge(self, tables: Sequence[Floats]) -> Verdicts:
        opinions = self.weights.opinions(np.hstack(tables))
        scores = pooled(opinions, self.weights.pooling)
        doubt = (1 + np.tanh(signs_of_doubt(opinions, scores) @ self.weights.doubting / 2)) / 2
        return Verdicts(scores, self.task.decide(scores), doubt)


def default_model() -> DefaultModel:
    with np.load(ARRAYS) as arrays:
        return DefaultModel.of(Weights(**arrays))
