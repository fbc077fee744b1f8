"""The model that ships: plain arrays, fitted on studio32 by default_model/make.py."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.features.loading import built_in_extractor
from instbench.features.sets import acoustics
from instbench.models.evidence import boundary_evidence, log_distances, squashed
from instbench.numerics import log_sum_exp
from instbench.recognition.hearing import Ear
from instbench.recognition.recogniser import Recogniser, Verdicts
from instbench.tasks import task_named

ARRAYS = Path(__file__).with_name("studio32.npz")
# studio32's clips last this long.
EAR = Ear((built_in_extractor("acoustics", acoustics, {}),), most_seconds=1.5)


class Opinions(NamedTuple):
    """What the model's parts make of each sound, before calibration."""

    # By sound and kind: the discriminants' evidence, and the logarithm of the distance.
    boundaries: Floats
    distances: Floats
    # The gate's log-odds that it is no instrument.
    other: Floats


class Weights(NamedTuple):
    """`blend`'s arrays, for kinds of sound: each class, and a drum machine's form of some."""

    fingerprints: Array
    classes: Array
    families: Array
    # By kind and class, how much the one counts for the other.
    meanings: Floats
    centre: Floats
    scale: Floats
    pair_weights: Floats
    pair_offsets: Floats
    whitening: Floats
    points: Floats
    starts: Ints
    # Each layer of the gate has its biases in its last row.
    gate_hidden: Floats
    gate_output: Floats
    # These are fitted on instruments that the rest had not heard.
    pooling: Floats
    doubting: Floats
    # Past these log-odds, the gate alone makes a sound unknown.
    gate_limit: Floats

    def opinions(self, values: Floats) -> Opinions:
        X = squashed((values - self.centre) / self.scale)
        hidden = np.maximum(X @ self.gate_hidden[:-1] + self.gate_hidden[-1], 0)
        return Opinions(
            boundary_evidence(X, self.pair_weights, self.pair_offsets),
            log_distances(X @ self.whitening, self.points, self.starts),
            (hidden @ self.gate_output[:-1] + self.gate_output[-1])[:, 0],
        )

    def scores(self, opinions: Opinions) -> Floats:
        """Calibrated. The evidence counts for less as a sound lies further from all it learnt."""
        of_boundaries, of_distances, fading = self.pooling
        logits = of_boundaries * opinions.boundaries - of_distances * opinions.distances
        logits *= np.exp(-fading * opinions.distances.min(axis=1, keepdims=True))
        odds = np.exp(logits - log_sum_exp(logits)) @ self.meanings
        return odds / odds.sum(axis=1, keepdims=True)

    def signs_of_doubt(self, opinions: Opinions) -> Floats:
        """What `doubting` weighs. The last column is for its offset."""
        top, nearest = self.scores(opinions).max(axis=1), opinions.distances.min(axis=1)
        return np.column_stack([opinions.other, nearest, np.log(top), np.ones(len(top))])

    def doubt(self, opinions: Opinions) -> Floats:
        weighed = self.signs_of_doubt(opinions) @ self.doubting
        return (1 + np.tanh(np.maximum(weighed, opinions.other - self.gate_limit) / 2)) / 2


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
        scores = self.weights.scores(opinions)
        return Verdicts(scores, self.task.decide(scores), self.weights.doubt(opinions))


def default_model() -> DefaultModel:
    with np.load(ARRAYS) as arrays:
        weights = Weights(**arrays)
    # They are stored in half precision, to keep the package small.
    return DefaultModel.of(weights._replace(points=weights.points.astype(np.float32)))
