"""Naming the instrument in new audio, with a recipe fitted on a whole dataset."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from instbench.arrays import Floats
from instbench.data.ingest.readers.folder import audio_files
from instbench.evaluation.plan import Plan
from instbench.evaluation.runner import fit_rows
from instbench.features.extraction import describe_files
from instbench.models.fitted import FittedModel
from instbench.progress import log


@dataclass(frozen=True)
class Answer:
    path: str
    # Commas separate several labels.
    label: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Predictions:
    answers: list[Answer]
    # Why a file or folder has no answer, by path.
    failures: dict[str, str]


def fit(plan: Plan, unlabelled: Floats | None = None) -> FittedModel:
    trainer, _ = plan.prepare(for_new_audio=True)
    rows = np.arange(len(plan.dataset))
    return fit_rows(trainer, rows, plan.inner_folds(rows, by_group=False), unlabelled)[0]


def predict(plan: Plan, typed: Sequence[str]) -> Predictions:
    files, failures = _expand(typed)
    rows = describe_files(plan.features, files)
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
    labels = model.task.predictions(model.answers(X).guesses, model.classes)
    answers = [
        Answer(
            file,
            names if isinstance(names, str) else ",".join(names),
            dict(zip(model.classes, scores, strict=True)),
        )
        for file, names, scores in zip(described, labels, model.scores(X).tolist(), strict=True)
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
