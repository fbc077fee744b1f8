"""A model that has been fitted, with all that is needed to use it on other clips."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from instbench.arrays import Floats
from instbench.errors import InstbenchError
from instbench.plugins import explain
from instbench.tasks import Answers, Task


class FeatureDefinition(NamedTuple):
    name: str
    params: Mapping[str, Any]
    fingerprint: str


@dataclass(frozen=True)
class FittedModel:
    name: str
    features: FeatureDefinition
    task: Task
    classes: tuple[str, ...]
    # A scikit-learn pipeline that takes whole rows of the features.
    estimator: Any
    dtype: type = float

    def answers(self, values: Floats) -> Answers:
        with model_failures(self.name):
            return self.task.answers(self.estimator, self._typed(values), self.classes)

    def scores(self, values: Floats) -> Floats:
        with model_failures(self.name):
            return self.task.scores(self.estimator, self._typed(values), self.classes)

    def _typed(self, values: Floats) -> Floats:
        return np.asanyarray(values, self.dtype)


@contextmanager
def model_failures(name: str) -> Iterator[None]:
    """Models are users' code and users' parameters: their errors are messages, not crashes."""
    try:
        yield
    except InstbenchError:
        raise
    except (Exception, SystemExit) as error:
        raise InstbenchError(f"The model of {name} failed: {explain(error)}") from error
