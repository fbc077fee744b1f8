"""Classifiers by name: ours, scikit-learn's, or a plugin's."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from instbench.errors import InstbenchError, UsageError, require_neural, unknown_name
from instbench.files import sha256
from instbench.plugins import explain, load_plugin, plugin_names
from instbench.workspace import Workspace


@dataclass(frozen=True)
class BuiltIn:
    path: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Libraries of the `neural` extra.
    libraries: tuple[str, ...] = ()


BUILT_IN_MODELS = {
    "svm": BuiltIn("sklearn.svm.SVC"),
    "forest": BuiltIn("sklearn.ensemble.RandomForestClassifier"),
    "knn": BuiltIn("sklearn.neighbors.KNeighborsClassifier"),
    "logistic": BuiltIn("sklearn.linear_model.LogisticRegression", {"max_iter": 1000}),
    "majority": BuiltIn("sklearn.dummy.DummyClassifier"),
    "kmeans": BuiltIn("instbench.models.kmeans.MatchedKMeans"),
    "blend": BuiltIn("instbench.models.blend.Blend"),
    "cnn": BuiltIn("instbench.models.cnn.ConvNet", libraries=("torch",)),
    "pair-knn": BuiltIn("instbench.models.pair_neighbours.PairNeighbours"),
    "pair-mlp": BuiltIn("instbench.models.pair_network.PairNetwork"),
    "pair-forest": BuiltIn("instbench.models.pair_forest.PairForest"),
    "pair-vote": BuiltIn("instbench.models.pair_vote.PairVote"),
}

# Training rows past which a class takes hours or gigabytes, by its name.
_MOST_TRAINING_ROWS = {
    "SVC": 50_000,
    "NuSVC": 50_000,
    "RandomForestClassifier": 50_000,
    "GaussianProcessClassifier": 10_000,
    "Blend": 250_000,
    "PairForest": 50_000,
    "PairVote": 50_000,
}
# Classes past which it does, as its cost grows with their square.
_MOST_CLASSES = {"Blend": 200}
# Compiled code that is parallel on threads, and keeps no state between them.
_SUIT_THREADS = {
    *("SVC", "NuSVC", "KNeighborsClassifier", "LogisticRegression", "DummyClassifier"),
    *("LinearDiscriminantAnalysis", "GaussianNB", "RidgeClassifier", "NearestCentroid"),
    *("MatchedKMeans", "PairNeighbours", "PairNetwork"),
}
# Settings with which those draw from one generator for the whole process.
_SHARED_GENERATOR = re.compile(r"'liblinear'|'probability'")
_SCIKIT_LEARN_CLASS = re.compile(r"sklearn\.[a-z_]+\.[A-Z]\w+")


@dataclass(frozen=True)
class ModelMaker:
    """It is sent to workers, each of which makes its own models."""

    name: str
    # Gives the class or function that takes the parameters.
    load: Callable[[], Callable[..., Any]]
    # Changes when the code behind the model does.
    code_checksum: str = ""
    # The class's name, if it is ours or scikit-learn's.
    kind: str = ""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Those beyond scikit-learn whose versions a result records.
    libraries: tuple[str, ...] = ()

    @property
    def most_rows(self) -> int | None:
        return _MOST_TRAINING_ROWS.get(self.kind)

    @property
    def most_classes(self) -> int | None:
        return _MOST_CLASSES.get(self.kind)

    def runs_on(self, *settings: Mapping[str, Any]) -> Literal["threads", "processes"]:
        safe = self.kind in _SUIT_THREADS and not _SHARED_GENERATOR.search(repr(settings))
        return "threads" if safe else "processes"

    def make(self, params: Mapping[str, Any]) -> Any:
        """An unfitted estimator, with every unset random state fixed."""
        factory = self.load()
        options = inspect.signature(factory).parameters
        if not any(option.kind is option.VAR_KEYWORD for option in options.values()):
            check_parameters(self.name, params, options)
        try:
            model = factory(**{**self.defaults, **params})
            unset = [key for key, value in model.get_params().items() if value is None]
            return model.set_params(**{key: 0 for key in unset if key.endswith("random_state")})
        except Exception as error:
            raise InstbenchError(f"Can't make the model {self.name}: {explain(error)}") from error


def check_parameters(model: str, given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for unknown in sorted(set(given) - set(known)):
        raise UsageError(unknown_name(f"parameter of {model}", unknown, known))


def find_model(workspace: Workspace, name: str) -> ModelMaker:
    """Look a model up without importing scikit-learn, which takes a second."""
    known = BUILT_IN_MODELS.get(name)
    if known or _SCIKIT_LEARN_CLASS.fullmatch(name):
        known = known or BuiltIn(name)
        require_neural(f"The model {name}", known.libraries)
        kind = known.path.rpartition(".")[2]
        load = partial(_estimator, known.path)
        return ModelMaker(name, load, "", kind, known.defaults, known.libraries)
    if plugin := load_plugin(workspace, name, "model"):
        return ModelMaker(name, plugin.load, plugin.code_checksum)
    choices = [*BUILT_IN_MODELS, *plugin_names(workspace, "model")]
    raise UsageError(
        f"{unknown_name('model', name, choices)} A class such as sklearn.svm.LinearSVC works too."
    )


def _estimator(path: str) -> Any:
    """Only estimators: a recipe may come from a bundle, and must not call anything else."""
    module, _, name = path.rpartition(".")
    try:
        offered = vars(import_module(module))
    except ImportError:
        raise UsageError(f"scikit-learn has no module {module}.") from None
    found = {key: value for key, value in offered.items() if isinstance(value, type)}
    estimators = {key: value for key, value in found.items() if hasattr(value, "predict")}
    if name not in estimators:
        raise UsageError(unknown_name(f"classifier in {module}", name, estimators))
    return estimators[name]


def own_code_checksum() -> str:
    """Covers this package's models and runner, so that saved folds don't outlive a change."""
    package = Path(__file__).parents[1]
    patterns = ("models/*.py", "evaluation/*.py", "tasks/**/*.py")
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    return sha256(b"".join(file.read_bytes() for file in files))
