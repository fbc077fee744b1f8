"""Multi-label networks: one output for each class says whether it is in the clip."""

from collections.abc import Sequence

import numpy as np
from sklearn.neural_network import MLPClassifier

from instbench.arrays import Array, Floats, Ints
from instbench.tasks.estimators.pairs import PairModel, Prior, presence

# A smaller training set is repeated, so that an epoch has enough updates.
_FEWEST_ROWS = 1000


class PairNetwork(PairModel):
    """The mean of `members` networks, trained by Adam. The defaults are CNSlab's shape.

    `noise` is the deviation of what each epoch adds to the columns, which should be scaled.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (35,),
        activation: str = "tanh",
        epochs: int = 60,
        alpha: float = 0.01,
        noise: float = 0.0,
        members: int = 1,
        prior: Prior = None,
        random_state: int = 0,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.epochs = epochs
        self.alpha = alpha
        self.noise = noise
        self.members = members
        self.prior = prior
        self.random_state = random_state

    def _fit(self, X: Array, targets: Ints, groups: Ints | None) -> None:
        if min(self.epochs, self.members) < 1:
            raise ValueError("epochs and members must be at least 1")
        rows = np.arange(max(len(X), _FEWEST_ROWS)) % len(X)
        X, present = X[rows].astype(np.float32), presence(targets[rows], len(self.classes_))
        generators = np.random.default_rng(self.random_state).spawn(self.members)
        self.networks_ = [self._train(X, present, rng) for rng in generators]

    def _train(self, X: Array, present: Array, rng: np.random.Generator) -> MLPClassifier:
        """An epoch at a time, which never warns. The weights of the later half are averaged."""
        network = MLPClassifier(
            self.hidden,
            activation=self.activation,
            alpha=self.alpha,
            learning_rate_init=0.002,
            # A plain seed would give every epoch the same order.
            random_state=np.random.RandomState(rng.integers(2**32)),
        )
        history = []
        for epoch in range(self.epochs):
            # Uniform noise is drawn several times faster than Gaussian, and works as well.
            noise = (rng.random(X.shape, np.float32) - 0.5) * (self.noise * 12**0.5)
            network.partial_fit(X + noise, present, classes=np.arange(present.shape[1]))
            if epoch >= self.epochs // 2:
                history.append([layer.copy() for layer in network.coefs_ + network.intercepts_])
        for layer, *versions in zip(network.coefs_ + network.intercepts_, *history, strict=True):
            layer[:] = np.mean(versions, axis=0)
        return network

    def _scores(self, X: Array) -> Floats:
        outputs = np.mean([each.predict_proba(X.astype(float)) for each in self.networks_], axis=0)
        # The prior scales the odds, so it doesn't overrule an output that is sure.
        weighted = outputs * self.shift_
        return weighted / np.maximum(weighted + (1 - outputs), np.finfo(float).tiny)
