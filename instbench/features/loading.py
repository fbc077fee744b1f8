"""From a feature set's name and parameters to its extractor."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from instbench.data.rows import Header
from instbench.errors import InstbenchError, Unavailable, UsageError, unknown_name
from instbench.features import hear, outside, pretrained, published
from instbench.features.adapters import adapt, clip_by_clip
from instbench.features.extractor import Extractor
from instbench.features.joining import join
from instbench.features.registry import BUILT_IN_FEATURES, JOINER, TABLE, feature_sets
from instbench.plugins import find_module, load_plugin, plugin_names
from instbench.workspace import Workspace

_RELEASE_THE_GIL = {"peaks10", "mfcc"}
_PARAMETERS = {pretrained.NAME: pretrained.PARAMETERS, TABLE: outside.PARAMETERS}


class UnknownFeatures(UsageError):
    pass


def load_features(
    workspace: Workspace,
    name: str,
    params: Mapping[str, Any],
    trusted: bool = False,
    dataset: Header | None = None,
) -> Extractor:
    """A set whose code is here or, failing that, whose table came with `dataset`.

    Unless the user wrote the request, which `trusted` says, it runs only code that is ours or was
    set up as a plugin: never a model's remote code, nor an installed module that it merely names.
    """
    if JOINER in name and name not in plugin_names(workspace, "features"):
        names = name.split(JOINER)
        shares = zip(names, share_out(names, params), strict=True)
        return join([load_features(workspace, *each, trusted, dataset) for each in shares], params)
    try:
        return _with_code(workspace, name, params, trusted)
    except (UnknownFeatures, Unavailable):
        for info in published.tables_of(workspace, dataset) if dataset else ():
            if (info.name, info.params, info.variation) == (name, params, ""):
                return Extractor(name, info.fingerprint, None, params)
        raise


def _with_code(
    workspace: Workspace, name: str, params: Mapping[str, Any], trusted: bool
) -> Extractor:
    if name in BUILT_IN_FEATURES:
        if (workspace.root / "recipes" / f"{name}.py").exists():
            raise InstbenchError(f"recipes/{name}.py has a built-in feature set's name. Rename it.")
        return built_in_extractor(name, import_module(f"instbench.features.sets.{name}"), params)
    offered = feature_sets(workspace).get(name)
    if name == pretrained.NAME and offered != "plugin":
        return pretrained.pretrained_extractor(workspace.root, params, trusted)
    if name == TABLE and offered != "plugin":
        return outside.table_extractor(workspace.root, params)
    if offered != "HEAR module" and (plugin := load_plugin(workspace, name, "features")):
        return adapt(name, plugin.code_checksum, plugin.load, params)
    if (offered or trusted) and (plugin := find_module(workspace, name, hear.FUNCTIONS)):
        return hear.hear_extractor(name, plugin, params)
    raise UnknownFeatures(
        f"{unknown_name('feature set', name, feature_sets(workspace))} Your own recipes can also "
        "name an installed module with the HEAR API."
    )


def built_in_extractor(name: str, module: ModuleType, params: Mapping[str, Any]) -> Extractor:
    features = adapt(name, f"version {module.VERSION}", lambda: module.features, params)
    return replace(
        features,
        loader=lambda: partial(clip_by_clip, module.features, features.params),
        runs_on="threads if few" if name in _RELEASE_THE_GIL else "processes",
        libraries=(),
        opening=getattr(module, "opening", None),
    )


def share_out(names: Sequence[str], params: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A table named after a set is that set's. Another key goes to the one set that can own it."""
    shares = {
        name: dict(params[name]) if isinstance(params.get(name), dict) else {} for name in names
    }
    for key, value in params.items():
        if key in names and isinstance(value, dict):
            continue
        owners = [name for name in names if key in _known_parameters(name)]
        owners = owners or [
            name for name in names if name not in {*BUILT_IN_FEATURES, *_PARAMETERS}
        ]
        if not owners:
            known = [each for name in names for each in _known_parameters(name)]
            raise UsageError(unknown_name(f"parameter of {' or '.join(names)}", key, known))
        if len(owners) > 1:
            raise UsageError(
                f"`{key}` may belong to {' or '.join(owners)}. Put it under a heading such as "
                f"[feature_params.{owners[0]}]."
            )
        shares[owners[0]][key] = value
    return [shares[name] for name in names]


def _known_parameters(name: str) -> Sequence[str]:
    """Without running a plugin to ask."""
    if name in BUILT_IN_FEATURES:
        function = import_module(f"instbench.features.sets.{name}").features
        return list(inspect.signature(function).parameters)[2:]
    return _PARAMETERS.get(name, ())
