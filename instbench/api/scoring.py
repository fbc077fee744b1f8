"""Scoring other systems' predictions, which needs nothing that fits a model."""

from typing import Any

from instbench.api.opening import AnyDataset, open_dataset
from instbench.api.results import Evaluation, evaluation
from instbench.evaluation.submissions import submit
from instbench.workspace import DEFAULT_DATASET


def score(
    file: Any, name: str, dataset: AnyDataset = DEFAULT_DATASET, split: str | None = None
) -> Evaluation:
    """Score and record another system's predictions, or its scores: a file or a DataFrame."""
    return evaluation(submit(open_dataset(dataset), file, name, split))
