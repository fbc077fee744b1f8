"""Naming the instrument in new audio, with a recipe fitted on a whole dataset."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from instbench.arrays import Floats
from instbench.audio import decode, read_file
from instbench.data.dataset import Dataset
from instbench.data.ingest.readers.folder import audio_files
from instbench.errors import InstbenchError
from instbench.evaluation.plan import Plan
from instbench.evaluation.runner import model_failures
from instbench.features.extraction import compute, map_clips
from instbench.features.registry import FeatureSet
from instbench.parallel import batches
from instbench.progress import log


@dataclass(frozen=True)
class Answer:
    path: str
    # For pairs, two labels with a comma between them.
    label: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Predictions:
    answers: list[Answer]
    # Why a file or folder has no answer, by path.
    failures: dict[str, str]


def default_recipe(dataset: Dataset) -> str:
    return "pairs-remix" if dataset.has_pairs else "best"


def fit(plan: Plan, unlabelled: Floats | None = None) -> Any:
    trainer, _ = plan.prepare()
    rows = np.arange(len(plan.dataset))
    inner_folds = plan.inner_folds(rows, by_group=False)
    with model_failures(plan.name):
        choice = trainer.search(rows, inner_folds) if inner_folds else None
        return trainer.fit(rows, choice, unlabelled)


def predict(plan: Plan, typed: Sequence[str]) -> Predictions:
    files, failures = _expand(typed)
    work = partial(_describe_batch, plan.features)
    rows = [row for batch in map_clips(plan.features, work, batches(files)) for row in batch]
    described = {}
    for file, (values, warnings) in zip(files, rows, strict=True):
        if values is None:
            failures[file] = warnings[0]
            continue
        described[file] = values
        for warning in warnings:
            log.warning("%s: %s", file, warning)
    if not described:
        return Predictions([], failures)
    X = np.array(list(described.values()), float)
    model = fit(plan, X)
    from instbench.tasks.estimators.scores import class_scores

    with model_failures(plan.name):
        labels = np.asarray(model.predict(X)).reshape(len(X), -1)
        scores = class_scores(model, X).tolist()
    answers = [
        Answer(file, ",".join(names), dict(zip(map(str, model.classes_), row, strict=True)))
        for file, names, row in zip(described, labels, scores, strict=True)
    ]
    return Predictions(answers, failures)


def _expand(typed: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    files, failures = [], {}
    for path in typed:
        if not os.path.isdir(path):
            files.append(path)
        elif inside := audio_files(Path(path)):
            files += [os.path.join(path, name) for name in inside]
        else:
            failures[path] = "the folder holds no audio files"
    return list(dict.fromkeys(files)), failures


def _describe_batch(
    features: FeatureSet, files: Sequence[str]
) -> list[tuple[Floats | None, tuple[str, ...]]]:
    """Each file's values and warnings; or None, and the cause."""
    rows: list[tuple[Floats | None, tuple[str, ...]]] = []
    for file in files:
        try:
            audio = decode(read_file(Path(file)))
            rows.append((compute(features, audio, "its features")[1], audio.warnings))
        except OSError as error:
            rows.append((None, (f"can't be read: {error.strerror}",)))
        except InstbenchError as error:
            rows.append((None, (str(error),)))
    return rows
