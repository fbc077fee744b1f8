"""Finished folds and searches, saved so that an interrupted run resumes."""

import hashlib
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, TypeVar

import msgspec
import numpy as np

from instbench import __version__
from instbench.cache import CacheFile
from instbench.evaluation.training import Trainer
from instbench.models.registry import own_code_checksum
from instbench.workspace import Workspace

Outcome = TypeVar("Outcome")


class Checkpoints:
    def __init__(self, workspace: Workspace, trainer: Trainer) -> None:
        self._file = CacheFile(workspace.cache / "folds.sqlite")
        # A user's model may rest on a data file or a library that no checksum here covers.
        self.need_checking = not trainer.maker.kind
        facts = (trainer.recipe, trainer.task.name, trainer.classes, trainer.columns, trainer.shape)
        libraries = library_versions(trainer.maker.libraries)
        extras = (a for each in trainer.extras for a in (each.values, each.parents))
        self._inputs = _digest(
            trainer.maker.code_checksum + own_code_checksum() + repr((facts, libraries)),
            *(trainer.values, trainer.targets, trainer.groups, *extras),
        )

    def key(self, *parts: Any) -> str:
        """For work on this trainer's inputs that `parts`, text and arrays, describe."""
        return _digest(self._inputs, *parts)

    def load(self, keys: Sequence[str], kind: type[Outcome]) -> dict[str, Outcome]:
        return {key: msgspec.json.decode(value, type=kind) for key, value in self._file.get(keys)}

    def save(self, key: str, outcome: object) -> None:
        self._file.put([(key, msgspec.json.encode(outcome))])


def library_versions(more: Iterable[str] = ()) -> dict[str, str]:
    import scipy
    import sklearn

    versions = {"numpy": np, "scipy": scipy, "scikit-learn": sklearn}
    versions |= {name: import_module(name) for name in more}
    return {"instbench": __version__} | {name: str(m.__version__) for name, m in versions.items()}


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        content = part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()
