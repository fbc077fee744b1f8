"""A module with the HEAR API, `load_model` and `get_scene_embeddings`, as a feature set."""

from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from instbench.arrays import Floats
from instbench.features.adapters import adapt
from instbench.features.extractor import Extractor
from instbench.plugins import Plugin

FUNCTIONS = ("load_model", "get_scene_embeddings")


def hear_extractor(name: str, plugin: Plugin, params: Mapping[str, Any]) -> Extractor:
    return adapt(name, plugin.code_checksum, partial(_bound_to, plugin), params)


def _bound_to(plugin: Plugin) -> type:
    return type("Scenes", (_Scenes,), {"module": plugin.load()})


class _Scenes:
    module: Any
    # The API has no way to mark padding.
    equal_lengths = True

    def __init__(self, device: str, model_file_path: str = "", **options: Any) -> None:
        # Some modules have a default path of their own.
        self.model = self.module.load_model(*filter(None, [model_file_path]), **options)
        self.rate, self.device = self.model.sample_rate, "cpu"
        if hasattr(self.model, "eval"):
            self.model, self.device = self.model.eval().to(device), device

    def transform(self, clips: list[Floats], rate: int) -> Any:
        # TensorFlow, the API's other library, takes arrays.
        libraries = {kind.__module__.partition(".")[0] for kind in type(self.model).__mro__}
        if libraries & {"tensorflow", "keras"} or not find_spec("torch"):
            return self.module.get_scene_embeddings(np.stack(clips), self.model)
        import torch

        with torch.no_grad():
            audio = torch.from_numpy(np.stack(clips)).to(self.device)
            return self.module.get_scene_embeddings(audio, self.model)
