"""Naming the instrument in new audio, with a recipe fitted on a whole dataset."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from instbench.arrays import Floats
from instbench.data.ingest.readers.folder import audio_files
from instbench.evaluation.ensembles import AnyPlan, Ensemble, plans_in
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


def predict(plan: AnyPlan, typed: Sequence[str]) -> Predictions:
    files, failures = _expand(typed)
    members = plans_in(plan)
    tables = [_described(member, files, failures, member is members[0]) for member in members]
    if not (files := [file for file in files if file not in failures]):
        return Predictions([], failures)
    scores = []
    for member, table in zip(members, tables, strict=True):
        X = np.array([table[file] for file in files])
        model = fit(member, X)
        scores.append(model.scores(X))
    if isinstance(plan, Ensemble):
        guesses, mean = plan.decide(scores)
    else:
        guesses, mean = model.answers(X).guesses, scores[0]
    labels = model.task.predictions(guesses, model.classes)
    answers = [
        Answer(
            file,
            names if isinstance(names, str) else ",".join(names),
            dict(zip(model.classes, own, strict=True)),
        )
        for file, names, own in zip(files, labels, mean.tolist(), strict=True)
    ]
    return Predictions(answers, failures)


def _described(
    plan: Plan, files: Sequence[str], failures: dict[str, str], warn: bool
) -> dict[str, Floats]:
    """Each file's values. A file that has none is added to `failures`."""
    described = {}
    for file, (values, warnings) in zip(files, describe_files(plan.features, files), strict=True):
        if values is None:
            failures.setdefault(file, warnings[0])
            continue
        described[file] = values
        for warning in warnings if warn else ():
            log.warning("%s: %s", file, warning)
    return described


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
