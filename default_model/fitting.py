"""Fitting the default model's parts on some of the examples, and calibrating them on others."""

import numpy as np
from examples import NO_CLIP, Examples
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from instbench.arrays import Array, Floats, Ints
from instbench.models.blend import as_other_instruments, whitening
from instbench.models.discriminants import GroupDiscriminants, group_means
from instbench.recognition.default import EAR, Opinions, Weights, pooled, signs_of_doubt

PASSES = 14
# Of clips from unheard instruments of known classes, the share that is called unknown. Other
# publishers' recordings lose more, so it is half of the 5% that is allowed.
LOST = 0.025


def fit_parts(examples: Examples, clips: Array, kinds: Array) -> Weights:
    """`clips` and `kinds` say which clips and which kinds of other sound may be learnt from."""
    known, other = examples.known, examples.other
    rows = clips[known.parents]
    y, groups = examples.targets[known.parents[rows]], examples.groups[known.parents[rows]]
    allowed = kinds[examples.kinds] & ((other.parents == NO_CLIP) | clips[other.parents])
    centre, scale = known.values[rows].mean(axis=0), known.values[rows].std(axis=0)
    X, others = ((part - centre) / scale for part in (known.values[rows], other.values[allowed]))

    discriminants = GroupDiscriminants(distrust=1, ridge=0.05).fit(X, y, groups)
    differences = (as_other_instruments(X, y, groups, 0) - X).astype(np.float32)
    class_layers = fit_network(X, y, differences * 1.3, 160)
    is_other = np.repeat([0, 1], [len(X), len(others)])
    gate_layers = fit_network(np.concatenate([X, others]), is_other, differences * 0.6, 64)
    white = whitening(X.astype(float), y, groups)
    parts = (centre, scale, discriminants.weights_, discriminants.offsets_, *class_layers)
    parts += (*gate_layers, white, group_means(X, y * (groups.max() + 1) + groups) @ white)
    return Weights(
        np.array([each.fingerprint for each in EAR.features]),
        examples.classes[discriminants.classes_],
        examples.families[discriminants.classes_],
        *(part.astype(np.float32) for part in parts),
        pooling=np.zeros(0),
        doubting=np.zeros(0),
    )


def fit_network(X: Floats, y: Ints, differences: Floats, width: int) -> list[Floats]:
    """Each pass moves the rows anew, as instruments differ. The later passes are averaged."""
    rng, history = np.random.default_rng(0), []
    network = MLPClassifier(
        (width,), alpha=0.05, learning_rate_init=0.002, random_state=np.random.RandomState(0)
    )
    # Halfway to drawing each class equally often.
    chances = np.bincount(y)[y] ** -0.5
    for _ in range(PASSES):
        rows = rng.choice(len(y), len(y), p=chances / chances.sum())
        moved = X[rows] + rng.choice(differences, len(y))
        network.partial_fit(moved, y[rows], classes=np.unique(y))
        history.append(list(map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))))
    return [np.mean(layer, axis=0) for layer in zip(*history[PASSES // 2 :], strict=True)]


def fit_pooling(unheard: Opinions, targets: Ints) -> Floats:
    def loss(logarithms: Floats) -> float:
        return -np.log(pooled(unheard, np.exp(logarithms))[np.arange(len(targets)), targets]).mean()

    return np.exp(minimize(loss, np.log([0.3, 0.7, 0.3, 5]), bounds=[(-6, 4)] * 4).x)


def fit_doubting(pooling: Floats, unheard: Opinions, *strangers: Opinions) -> Floats:
    """Tell known classes from each kind of stranger, which count alike, at the cost of LOST."""
    signs = [signs_of_doubt(each, pooled(each, pooling)) for each in (unheard, *strangers)]
    sizes = np.array(list(map(len, signs)))
    shares = np.repeat([len(strangers), *[1] * len(strangers)] / sizes * sizes.mean(), sizes)
    is_strange = np.arange(sizes.sum()) >= sizes[0]
    fitted = LogisticRegression(fit_intercept=False, max_iter=1000)
    weights = fitted.fit(np.concatenate(signs), is_strange, shares).coef_[0]
    weights[-1] -= np.quantile(signs[0] @ weights, 1 - LOST)
    return weights
