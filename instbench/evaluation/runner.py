"""Evaluating a recipe: fit on each training fold, predict its test fold."""

import hashlib
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np

from instbench.arrays import Fold, Ints
from instbench.cache import CacheFile
from instbench.data.dataset import Dataset
from instbench.data.manifest import Split
from instbench.errors import DoesNotFit, InstbenchError, UsageError, some
from instbench.evaluation.metrics import Scored
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.results import FoldChoice, Prediction, Result, save_result
from instbench.evaluation.search import Choice
from instbench.evaluation.training import Trainer
from instbench.features.store import IMPORTED, FeatureTable
from instbench.models.registry import own_code_checksum
from instbench.parallel import parallel_map
from instbench.plugins import explain
from instbench.progress import log, progress_bar


@dataclass(frozen=True)
class _FoldJob:
    train: Ints
    test: Ints
    inner_folds: list[Fold]


class _FoldOutcome(msgspec.Struct, frozen=True):
    predictions: list[Prediction]
    choice: Choice | None
    seconds: float


def usable_splits(dataset: Dataset, wanted: Sequence[Split]) -> list[Split]:
    """The splits asked for, or else the default ones that can support a figure."""
    usable, refusals = [], []
    for split in dict.fromkeys(wanted or dataset.default_splits):
        try:
            dataset.split(split)
            usable.append(split)
        except DoesNotFit as refusal:
            refusals.append(refusal)
    if refusals and (wanted or not usable):
        raise refusals[0]
    for skipped in refusals:
        log.warning("%s", skipped)
    return usable


def run(plan: Plan, splits: Sequence[Split] = (), recompute: bool = False) -> Iterator[Scored]:
    """Evaluate, and record each result as soon as it is there."""
    for result in evaluate(plan, splits, recompute):
        save_result(plan.dataset.workspace, result)
        yield Scored.of(plan.dataset, result)


def evaluate(
    plan: Plan, splits: Sequence[Split] = (), recompute: bool = False, refit: bool = False
) -> Iterator[Result]:
    """One result a split. A search is nested inside each training fold.

    `refit` ignores saved folds; `recompute` ignores stored features as well.
    """
    splits = usable_splits(plan.dataset, splits)
    trainer, table = plan.prepare(recompute)
    for split in splits:
        folds = plan.dataset.split(split)
        jobs = [_FoldJob(*fold, plan.inner_folds(fold[0], split == "grouped")) for fold in folds]
        with model_failures(plan.name):
            outcomes = _run_folds(plan, trainer, jobs, f"{plan.name}, {split}", refit or recompute)
        yield _result(plan, table, split, jobs, outcomes)


@contextmanager
def model_failures(name: str) -> Iterator[None]:
    """Models are users' code and users' parameters: their errors are messages, not crashes."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except InstbenchError:
        raise
    except Exception as error:
        raise InstbenchError(f"The model of {name} failed: {explain(error)}") from error


def _run_folds(
    plan: Plan, trainer: Trainer, jobs: list[_FoldJob], title: str, refit: bool
) -> list[_FoldOutcome]:
    """Each fold is saved as it finishes, so an interrupted run resumes."""
    cache_file = _checkpoints(plan)
    inputs = _checksum_of_inputs(plan, trainer)
    keys = [_digest(inputs, job.train, job.test, *(t for _, t in job.inner_folds)) for job in jobs]
    saved = () if refit else cache_file.get(keys)
    done = {key: msgspec.json.decode(value, type=_FoldOutcome) for key, value in saved}
    waiting = {key: job for key, job in zip(keys, jobs, strict=True) if key not in done}
    with progress_bar(title, len(waiting), "folds") as bar:
        outcomes = parallel_map(
            partial(_run_fold, trainer), list(waiting.values()), plan.folds_run_on
        )
        for key, outcome in zip(waiting, outcomes, strict=True):
            done[key] = outcome
            cache_file.put([(key, msgspec.json.encode(outcome))])
            bar.update()
    return [done[key] for key in keys]


def _run_fold(trainer: Trainer, job: _FoldJob) -> _FoldOutcome:
    started = time.perf_counter()
    choice = trainer.search(job.train, job.inner_folds) if job.inner_folds else None
    unlabelled = trainer.values[job.test].astype(float)
    answers = np.asarray(trainer.fit(job.train, choice, unlabelled).predict(unlabelled))
    if answers.shape != trainer.labels[job.test].shape:
        raise ValueError(f"{len(job.test)} clips got predictions of shape {answers.shape}")
    if strangers := set(answers.flat) - set(trainer.labels[job.train].flat):
        raise ValueError(f"it predicted {some(sorted(map(str, strangers)))}, which are not classes")
    names = answers.astype(str).tolist()
    predictions = names if answers.ndim == 1 else [tuple(pair) for pair in names]
    return _FoldOutcome(predictions, choice, time.perf_counter() - started)


def _result(
    plan: Plan, table: FeatureTable, split: Split, jobs: list[_FoldJob], folds: list[_FoldOutcome]
) -> Result:
    predictions: list[Prediction] = [None] * len(plan.dataset)
    for job, outcome in zip(jobs, folds, strict=True):
        for row, prediction in zip(job.test, outcome.predictions, strict=True):
            predictions[row] = prediction
    return Result(
        recipe=plan.name,
        dataset=plan.dataset.name,
        version=plan.dataset.version,
        digest=plan.dataset.digest,
        split=split,
        classes=plan.dataset.subset,
        definition=plan.recipe,
        feature_fingerprint=plan.features.fingerprint,
        imported_features=IMPORTED in table.origins,
        model_checksum=plan.maker.code_checksum,
        libraries=library_versions(),
        seconds=round(sum(outcome.seconds for outcome in folds), 3),
        choices=tuple(
            FoldChoice(fold.choice.params, tuple(table.columns[c] for c in fold.choice.columns))
            for fold in folds
            if fold.choice
        ),
        predictions=tuple(predictions),
    )


@dataclass(frozen=True)
class Tuning:
    """What a search chose on a split's own test folds. The error is optimistic for that reason."""

    params: dict[str, Any]
    features: tuple[str, ...]
    error: float
    # Each feature added or removed, and the error after that.
    steps: tuple[tuple[str, float], ...]
    # The recipe with the choice in the place of the search.
    recipe: Recipe


def tune(plan: Plan, split: Split, recompute: bool = False) -> Tuning:
    """Search without nesting, as the paper does."""
    if not plan.recipe.searches:
        raise UsageError(f"{plan.name} has nothing to tune. Give it a [grid], or a select key.")
    folds = plan.dataset.split(split)
    trainer, table = plan.prepare(recompute)
    cache_file = _checkpoints(plan)
    key = _digest(_checksum_of_inputs(plan, trainer), "tune", *(rows for f in folds for rows in f))
    if saved := dict(() if recompute else cache_file.get([key])):
        choice = msgspec.json.decode(saved[key], type=Choice)
    else:
        with model_failures(plan.name):
            choice = trainer.search(np.arange(len(plan.dataset)), folds)
        cache_file.put([(key, msgspec.json.encode(choice))])
    features = tuple(table.columns[column] for column in choice.columns)
    params = plan.recipe.params | choice.params
    recipe = msgspec.structs.replace(
        plan.recipe,
        description=f"What {plan.name} chose on the {split} split of {plan.dataset.manifest}",
        classes=plan.dataset.subset,
        columns=features if features != table.columns else (),
        params=params,
        grid={},
        select=None,
        tuned_on=tuple(sorted({*plan.recipe.tuned_on, plan.dataset.name})),
    )
    steps = tuple((table.columns[step.column], step.error) for step in choice.trace)
    return Tuning(params, features, choice.error, steps, recipe)


def library_versions() -> dict[str, str]:
    import scipy
    import sklearn

    from instbench import __version__

    versions = {"numpy": np, "scipy": scipy, "scikit-learn": sklearn}
    return {"instbench": __version__} | {name: m.__version__ for name, m in versions.items()}


def _checkpoints(plan: Plan) -> CacheFile:
    return CacheFile(plan.dataset.workspace.cache / "folds.sqlite")


def _checksum_of_inputs(plan: Plan, trainer: Trainer) -> str:
    facts = (trainer.recipe, plan.dataset.classes, library_versions(), trainer.columns)
    code = plan.maker.code_checksum + own_code_checksum()
    extras = (array for each in trainer.extras for array in (each.values, each.parents))
    return _digest(
        code + repr(facts), trainer.values, plan.dataset.targets, trainer.groups, *extras
    )


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        content = part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()
