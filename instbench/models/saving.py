"""A fitted estimator as bytes, in skops's format, whose reader builds only the types that we list.

skops itself trusts scikit-learn's estimators, NumPy's arrays and their element-wise functions.
"""

import io
import json
import pickle
import re
import sys
import zipfile
from copy import copy
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import skops.io
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from instbench.arrays import Array
from instbench.errors import InstbenchError, some
from instbench.models.arrays import AsArrays
from instbench.plugins import Plugin
from instbench.plugins.importing import PREFIX

MAX_BYTES = 2**32

# Where fitted estimators keep their parts. Any class that is defined in one of these is trusted.
_PARTS = re.compile(
    r"sklearn\.(tree\._tree|neighbors\._(kd|ball)_tree|metrics\._dist_metrics|calibration"
    r"|neural_network\._stochastic_optimizers|ensemble\._hist_gradient_boosting\.predictor"
    r"|gaussian_process\.(kernels|_gpc)|model_selection\._split|utils\._bunch)"
    r"|torch\.nn\.modules\.[a-z]+"
)
_OUR_MODELS = re.compile(r"instbench\.(models|tasks\.estimators)\.[a-z_]+")
_HARMLESS = {
    *("numpy.dtype", "numpy.take", "collections.OrderedDict", "builtins.range"),
    *(f"sklearn.feature_selection._univariate_selection.{name}" for name in ("f_classif", "chi2")),
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.metrics._scorer._PassthroughScorer",
    "instbench.models.saving.SavedTensor",
}


class SavedTensor:
    """Stands for a tensor of PyTorch's, which skops can't write, and is read back as one."""

    arguments: tuple[Array, bool]

    def __new__(cls, values: Array, is_parameter: bool) -> Any:
        import torch

        return torch.nn.Parameter(torch.tensor(values)) if is_parameter else torch.tensor(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedTensor, self.arguments


def encode_estimator(estimator: Pipeline) -> bytes:
    estimator = _with_scratch(estimator, None)
    return skops.io.dumps(_without_tensors(estimator) if "torch" in sys.modules else estimator)


def decode_estimator(content: bytes, plugin: Plugin | None, scratch: Path) -> Pipeline:
    """`plugin` is the user's own code that made it, whose classes are trusted too."""
    package = (plugin.code.package if plugin.code else plugin.module) if plugin else ""
    # The name of each type, and the ways in which the file uses it.
    uses: dict[str, set[str]] = {}

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(module := node.get("__module__"), str):
            # A plugin's package is named after its folder, which may have moved.
            if module.startswith(PREFIX) and package.startswith(PREFIX):
                node["__module__"] = module = f"{package}.{module.partition('.')[2]}"
            uses.setdefault(f"{module}.{node['__class__']}", set()).add(node["__loader__"])
        # Tensors are read onto the processor, wherever they were trained.
        if (device := node.get("device_")) and device.get("__loader__") == "JsonNode":
            device |= {"content": '"cpu"', "__id__": None}
        return node

    rewritten = io.BytesIO()
    with open_zip(content) as old, zipfile.ZipFile(rewritten, "w") as new:
        for name in old.namelist():
            part = old.read(name)
            is_schema = name == "schema.json"
            new.writestr(
                name, json.dumps(json.loads(part, object_hook=note)) if is_schema else part
            )
    names = skops.io.get_untrusted_types(data=rewritten.getvalue())
    own = package.partition(".")[0]
    if strangers := [name for name in names if not _is_trusted(name, uses.get(name), own)]:
        shown = [re.sub(rf"{PREFIX}\w+\.", "", name) for name in strangers]
        raise InstbenchError(
            f"it holds {some(shown)}, which could run code. A saved model may hold estimators, "
            "PyTorch's layers, arrays, and the classes and functions at the top level of its plugin"
        )
    return _with_scratch(skops.io.loads(rewritten.getvalue(), trusted=names), scratch)


def _with_scratch(pipeline: Pipeline, folder: Path | None) -> Pipeline:
    """Where large arrays go is a fact about this machine, and no part of the model."""
    steps = [
        (name, copy(step) if isinstance(step, AsArrays) else step) for name, step in pipeline.steps
    ]
    for _, step in steps:
        if isinstance(step, AsArrays):
            step.set_params(scratch=folder)
    return Pipeline(steps)


def open_zip(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InstbenchError("it unpacks to more than the limit for a model, 4 GiB")
    return archive


def _is_trusted(name: str, uses: set[str] | None, plugin_package: str) -> bool:
    if name in _HARMLESS:
        return True
    module, _, attribute = name.rpartition(".")
    is_plugins = bool(plugin_package) and module.partition(".")[0] == plugin_package
    if _PARTS.fullmatch(module) or _OUR_MODELS.fullmatch(module):
        import_module(module)
    found = vars(sys.modules[module]).get(attribute) if module in sys.modules else None
    # What a module merely imports, such as `system`, is not its own.
    if getattr(found, "__module__", None) != module:
        return False
    if not isinstance(found, type):
        return is_plugins and isinstance(found, FunctionType) and uses == {"FunctionNode"}
    if is_plugins or _PARTS.fullmatch(module) or issubclass(found, BaseEstimator):
        return True
    is_network = "torch" in sys.modules and issubclass(found, sys.modules["torch"].nn.Module)
    return is_network and bool(_OUR_MODELS.fullmatch(module))


def _without_tensors(estimator: Any) -> Any:
    """A copy, made by a pickle that never leaves this function, as that can swap objects."""
    torch, kept = sys.modules["torch"], list[Any]()

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if isinstance(part, torch.Tensor):
                arguments = part.detach().cpu().numpy(), isinstance(part, torch.nn.Parameter)
                part = object.__new__(SavedTensor)
                part.arguments = arguments
            elif isinstance(part, torch.device):
                part = "cpu"
            elif not isinstance(part, type | FunctionType):
                return None
            kept.append(part)
            return len(kept) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return kept[number]

    Writer(buffer := io.BytesIO()).dump(estimator)
    return Reader(io.BytesIO(buffer.getvalue())).load()
