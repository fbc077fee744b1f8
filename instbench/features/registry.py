"""Feature sets by name. `list` reads this, so what needs numpy is imported when a set is loaded."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.features.extractor import Extractor
from instbench.plugins import load_plugin, plugin_names
from instbench.workspace import Workspace

# Each is a module of sets/ with a `features` function and a `VERSION`.
BUILT_IN_FEATURES = {
    "peaks10": "frequency, power and amplitude of the ten strongest spectral peaks",
    "mfcc": "mean and deviation of 20 MFCCs",
    "timbre": "onset-aligned spectra, decay and pitch-relative partials",
    "bands": "band levels over time and the two strongest pitches, for pairs",
}
_RELEASE_THE_GIL = {"peaks10", "mfcc"}


class UnknownFeatures(UsageError):
    pass


def feature_names(workspace: Workspace) -> list[str]:
    return [*BUILT_IN_FEATURES, *plugin_names(workspace, "features")]


def load_features(workspace: Workspace, name: str, params: Mapping[str, Any]) -> Extractor:
    from instbench.features.adapters import adapt, clip_by_clip

    if name in BUILT_IN_FEATURES:
        if (workspace.root / "recipes" / f"{name}.py").exists():
            raise InstbenchError(f"recipes/{name}.py has a built-in feature set's name. Rename it.")
        module = import_module(f"instbench.features.sets.{name}")
        features = adapt(name, f"version {module.VERSION}", lambda: module.features, params)
        return replace(
            features,
            loader=partial(partial, clip_by_clip, module.features, features.params),
            runs_on="threads if few" if name in _RELEASE_THE_GIL else "processes",
            libraries=(),
        )
    if plugin := load_plugin(workspace, name, "features"):
        return adapt(name, plugin.code_checksum, plugin.load, params)
    raise UnknownFeatures(unknown_name("feature set", name, feature_names(workspace)))
