"""Feature sets by name, and the fingerprints under which their values are stored."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.files import sha256
from instbench.plugins import load_plugin, plugin_names
from instbench.workspace import Workspace

# Each is a module of this package with a `features` function and a `VERSION`.
BUILT_IN_FEATURES = {
    "peaks10": "frequency, power and amplitude of the ten strongest spectral peaks",
    "mfcc": "mean and deviation of 20 MFCCs",
    "timbre": "onset-aligned spectra, decay and pitch-relative partials",
    "bands": "band levels over time and the two strongest pitches, for pairs",
}
_RELEASE_THE_GIL = {"peaks10", "mfcc"}


class UnknownFeatures(UsageError):
    pass


@dataclass(frozen=True)
class Variation:
    """A change to the audio before its features: (samples, rate, rng) to (samples, rate)."""

    name: str
    apply: Callable[..., Any]


@dataclass(frozen=True)
class Extractor:
    name: str
    fingerprint: str
    # None if the set is known only as an imported table.
    function: Callable[..., Any] | None
    params: Mapping[str, Any] = field(default_factory=dict)
    variation: Variation | None = None

    @property
    def suits_threads(self) -> bool:
        return self.name in _RELEASE_THE_GIL and not self.variation

    def varied(self, variation: Variation) -> "Extractor":
        fingerprint = _fingerprint(self.fingerprint, variation.name)
        return replace(self, fingerprint=fingerprint, variation=variation)


def feature_names(workspace: Workspace) -> list[str]:
    return [*BUILT_IN_FEATURES, *plugin_names(workspace, "features")]


def load_features(workspace: Workspace, name: str, params: Mapping[str, Any]) -> Extractor:
    if name in BUILT_IN_FEATURES:
        if (workspace.root / "recipes" / f"{name}.py").exists():
            raise InstbenchError(f"recipes/{name}.py has a built-in feature set's name. Rename it.")
        module = import_module(f"instbench.features.sets.{name}")
        function, identity = module.features, f"version {module.VERSION}"
    elif plugin := load_plugin(workspace, name, "features"):
        function, identity = plugin.target, plugin.code_checksum
    else:
        raise UnknownFeatures(unknown_name("feature set", name, feature_names(workspace)))
    options = list(inspect.signature(function).parameters.values())[2:]
    names = [option.name for option in options]
    if not any(option.kind is option.VAR_KEYWORD for option in options):
        for unknown in sorted(set(params) - set(names)):
            raise UsageError(unknown_name(f"parameter of {name}", unknown, names))
    # Writing out a default must not change the fingerprint.
    defaults = {option.name: option.default for option in options}
    changed = {key: value for key, value in params.items() if defaults.get(key) != value}
    return Extractor(name, _fingerprint(name, identity, changed), function, changed)


def _fingerprint(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str))[:20]


def extractor_of(function: Callable[..., Any], params: Mapping[str, Any]) -> Extractor:
    """A function that was passed in Python, known by its code and all that it refers to."""
    import cloudpickle

    name = getattr(function, "__name__", type(function).__name__)
    identity = sha256(cloudpickle.dumps(function))
    return Extractor(name, _fingerprint(name, identity, params), function, params)
