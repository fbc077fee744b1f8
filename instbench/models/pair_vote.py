"""CNSlab's final system: a forest names one instrument, and votes with networks on the other."""

from collections.abc import Sequence

import numpy as np

from instbench.arrays import Array, Floats, Ints
from instbench.models.pair_forest import PairForest
from instbench.models.pair_network import PairNetwork
from instbench.tasks.estimators.pairs import PairModel, Prior, is_mixture, normalised

_VOTING_NETWORKS = 2
_HELD_BACK = 5  # One in this many.


def vote(forest: Floats, networks: Sequence[Floats], prior: Floats, trees: int) -> Floats:
    """Shares for the second guess: the product of all, without the forest's best class.

    Every class gets one more tree's vote, or a class that no tree chose could never win.
    """
    product = (forest + 1 / trees) * np.prod(networks, axis=0) * prior
    if np.count_nonzero(prior) > 1:
        product[np.arange(len(forest)), forest.argmax(axis=1)] = 0
    return normalised(product)


class PairVote(PairModel):
    """Of `candidates` networks that differ in their seed, the best two on held-back clips vote."""

    def __init__(
        self,
        trees: int = 300,
        depth: int = 10,
        repeats: int = 2,
        hidden: Sequence[int] = (35,),
        epochs: int = 60,
        candidates: int = 5,
        prior: Prior = None,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.depth = depth
        self.repeats = repeats
        self.hidden = hidden
        self.epochs = epochs
        self.candidates = candidates
        self.prior = prior
        self.random_state = random_state

    def _fit(self, X: Array, targets: Ints, groups: Ints | None) -> None:
        if self.candidates < _VOTING_NETWORKS:
            raise ValueError(f"candidates must be at least {_VOTING_NETWORKS}")
        Y = self.classes_[targets]
        forest = PairForest(self.trees, self.depth, self.repeats, self.prior, self.random_state)
        self.forest_ = forest.fit(X, Y)
        train, test = _hold_back(targets, np.random.default_rng(self.random_state))
        networks = [
            PairNetwork(self.hidden, epochs=self.epochs, random_state=seed).fit(X[train], Y[train])
            for seed in range(self.random_state, self.random_state + self.candidates)
        ]
        self.hits_ = [_hits(network.predict(X[test]), Y[test]) for network in networks]
        best = np.argsort(np.negative(self.hits_), kind="stable")[:_VOTING_NETWORKS]
        self.networks_ = [networks[number] for number in best]

    def _guesses(self, X: Array) -> tuple[Ints, Floats]:
        """The first guess, and the shares for the second."""
        forest = self.forest_.predict_proba(X)
        networks = [network.predict_proba(X) for network in self.networks_]
        return forest.argmax(axis=1), vote(forest, networks, self.shares_, self.trees)

    def _scores(self, X: Array) -> Floats:
        first, second = self._guesses(X)
        return np.eye(len(self.classes_))[first] + second

    def predict(self, X: Array) -> Array:
        first, second = self._guesses(self._checked(X))
        return self.classes_[np.column_stack([first, second.argmax(axis=1)])]


def _hold_back(targets: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Rows to train the networks on, and rows to rank them on: mixtures, if there are enough."""
    rows = np.arange(len(targets))
    mixtures = rows[is_mixture(targets)]
    test = rng.permutation(mixtures if len(mixtures) >= _HELD_BACK else rows)[::_HELD_BACK]
    # Each class's first clip is always trained on, so that the networks know every class.
    firsts = np.unique(targets, return_index=True)[1] // 2
    return np.union1d(np.setdiff1d(rows, test), firsts), test


def _hits(guesses: Array, truth: Array) -> int:
    return int((truth[:, :, np.newaxis] == guesses[:, np.newaxis]).any(axis=2).sum())
