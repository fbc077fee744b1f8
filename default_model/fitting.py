"""Fitting the default model's parts on some of the examples, and calibrating them on others."""

import numpy as np
from examples import NO_CLIP, Examples
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from instbench.arrays import Array, Floats, Ints
from instbench.models.blend import Blend
from instbench.models.discriminants import group_means
from instbench.models.evidence import squashed
from instbench.recognition.default import EAR, Opinions, Weights

PASSES = 14
# The prior odds of a drum machine. Higher ones take recorded shakers for its hi-hats.
MACHINE_ODDS = 0.15
# Of clips from unheard instruments of known classes, the share that is called unknown. Other
# publishers' recordings lose more, so it is half of the 5% that is allowed. The gate alone may lose
# a little more.
LOST, LOST_TO_THE_GATE = 0.025, 0.005


def fit_parts(examples: Examples, clips: Array, kinds: Array) -> Weights:
    """`clips` and `kinds` say which clips and which kinds of other sound may be learnt from."""
    known, other, classes = examples.known, examples.other, len(examples.classes)
    # A drum machine's hits are learnt if their class is.
    is_taught = np.isin(examples.meanings, examples.targets[np.flatnonzero(clips)])
    rows = np.r_[clips, is_taught[examples.targets[len(clips) :]]][known.parents]
    parents = known.parents[rows]
    y, groups = examples.targets[parents], examples.groups[parents]
    allowed = kinds[examples.kinds] & ((other.parents == NO_CLIP) | clips[other.parents])
    centre, scale = known.values[rows].mean(axis=0), known.values[rows].std(axis=0)
    X, others = ((part - centre) / scale for part in (known.values[rows], other.values[allowed]))

    blend = Blend().fit(X, y, groups, parents)
    meanings = np.eye(classes)[examples.meanings[blend.classes_]]
    meanings[blend.classes_ >= classes] *= MACHINE_ODDS
    boundaries, (X, others) = blend.discriminants_, map(squashed, (X, others))
    parts = (meanings, centre, scale, boundaries.weights_, boundaries.offsets_, blend.whitening_)
    return Weights(
        np.array([each.fingerprint for each in EAR.features]),
        examples.classes,
        examples.families,
        *(part.astype(np.float32) for part in parts),
        blend.points_.astype(np.float16).astype(np.float32),
        blend.starts_,
        *fit_gate(X, others, 0.6 * differences_between_instruments(X, y, groups)),
        pooling=np.zeros(0),
        doubting=np.zeros(0),
        gate_limit=np.zeros(0),
    )


def differences_between_instruments(X: Floats, y: Ints, groups: Ints) -> Floats:
    """Random moves, in the ways that the groups of one class differ from each other."""
    means = [group_means(X[y == label], groups[y == label])[0] for label in np.unique(y)]
    offsets = np.concatenate([rows - rows.mean(axis=0) for rows in means]).astype(float)
    covariance = offsets.T @ offsets / len(offsets)
    # A little extra on the diagonal allows for ways of differing that these groups don't show.
    covariance += np.diag(np.diag(covariance) / 4 + 1e-6)
    noise = np.random.default_rng(0).normal(size=(5000, X.shape[1]))
    return (noise @ np.linalg.cholesky(covariance).T).astype(np.float32)


def fit_gate(instruments: Floats, others: Floats, differences: Floats) -> list[Floats]:
    """Each pass moves the rows anew, as instruments differ. The later passes are averaged."""
    X, y = np.concatenate([instruments, others]), np.repeat([0, 1], [len(instruments), len(others)])
    rng, history = np.random.default_rng(0), []
    network = MLPClassifier(
        (64,), alpha=0.05, learning_rate_init=0.002, random_state=np.random.RandomState(0)
    )
    # Halfway to drawing both equally often.
    chances = np.bincount(y)[y] ** -0.5
    for _ in range(PASSES):
        rows = rng.choice(len(y), len(y), p=chances / chances.sum())
        network.partial_fit(X[rows] + rng.choice(differences, len(y)), y[rows], classes=[0, 1])
        history.append(list(map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))))
    return [np.mean(layer, axis=0) for layer in zip(*history[PASSES // 2 :], strict=True)]


# A model, and what it made of sounds that it hadn't learnt.
Trial = tuple[Weights, Opinions]


def fit_pooling(unheard: list[Trial], targets: Ints) -> Floats:
    def loss(logarithms: Floats) -> float:
        scores = [own._replace(pooling=np.exp(logarithms)).scores(each) for own, each in unheard]
        return -np.log(np.concatenate(scores)[np.arange(len(targets)), targets]).mean()

    return np.exp(minimize(loss, np.log([0.5, 3, 0.3]), bounds=[(-6, 4)] * 3).x)


def fit_gate_limit(unheard: list[Trial]) -> Floats:
    return np.quantile(np.concatenate([each.other for _, each in unheard]), 1 - LOST_TO_THE_GATE)


def fit_doubting(pooling: Floats, unheard: list[Trial], *strangers: list[Trial]) -> Floats:
    """Tell known classes from each kind of stranger, which count alike, at the cost of LOST."""
    signs = [
        np.concatenate([own._replace(pooling=pooling).signs_of_doubt(each) for own, each in trials])
        for trials in (unheard, *strangers)
    ]
    sizes = np.array(list(map(len, signs)))
    shares = np.repeat([len(strangers), *[1] * len(strangers)] / sizes * sizes.mean(), sizes)
    is_strange = np.arange(sizes.sum()) >= sizes[0]
    fitted = LogisticRegression(fit_intercept=False, max_iter=1000)
    weights = fitted.fit(np.concatenate(signs), is_strange, shares).coef_[0]
    weights[-1] -= np.quantile(signs[0] @ weights, 1 - LOST)
    return weights
