"""Evaluating a recipe: fit on each training fold, predict its test fold."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from instbench.arrays import Floats, Fold, Ints
from instbench.data.dataset import Dataset, split_named
from instbench.errors import DoesNotFit
from instbench.evaluation.checkpoints import Checkpoints, library_versions
from instbench.evaluation.plan import Plan
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.results import FoldChoice, Result, save_result
from instbench.evaluation.scored import Scored, result_of
from instbench.evaluation.training import Choice, Trainer
from instbench.features.store import IMPORTED, FeatureTable, feature_table
from instbench.models.fitted import FittedModel
from instbench.parallel import parallel_map
from instbench.plugins import file_checksum
from instbench.progress import log, progress_bar
from instbench.tasks import Answers


@dataclass(frozen=True)
class _FoldJob:
    train: Ints
    inner_folds: list[Fold]
    # The tested dataset's rows, and their features.
    test: Ints
    test_values: Floats


class _FoldOutcome(msgspec.Struct, frozen=True):
    guesses: list[list[int]]
    scores: list[list[float]] | None
    choice: Choice | None
    seconds: float


def usable_protocols(dataset: Dataset, wanted: Sequence[str] = ()) -> list[Protocol]:
    """The splits asked for, or else the default ones that can support a figure."""
    usable, refusals = [], []
    for split in dict.fromkeys(map(split_named, wanted or dataset.default_splits)):
        try:
            dataset.split(split)
            usable.append(Protocol(dataset, split))
        except DoesNotFit as refusal:
            refusals.append(refusal)
    if refusals and (wanted or not usable):
        raise refusals[0]
    for skipped in refusals:
        log.warning("%s", skipped)
    return usable


def run(plan: Plan, protocols: Sequence[Protocol], recompute: bool = False) -> Iterator[Scored]:
    """Evaluate, and record each result as soon as it is there."""
    for scored in evaluate(plan, protocols, recompute):
        save_result(plan.dataset.workspace, scored.result)
        yield scored


def evaluate(
    plan: Plan, protocols: Sequence[Protocol], recompute: bool = False, refit: bool = False
) -> Iterator[Scored]:
    """One result for each split of the plan's dataset, or for one second test set.

    `refit` ignores saved folds; `recompute` ignores stored features as well.
    """
    source = protocols[0].trained_on
    trainer, table = plan.prepare(recompute, source.train_labels if source else None, bool(source))
    checkpoints = Checkpoints(plan.dataset.workspace, trainer)
    for protocol in protocols:
        folds, tested, by_group = _folds(plan, protocol, table, recompute)
        jobs = [
            _FoldJob(train, plan.inner_folds(train, by_group), test, tested.flat[test])
            for train, test in folds
        ]
        title = f"{plan.name}, {protocol.title}"
        outcomes = _run_folds(trainer, jobs, checkpoints, title, refit or recompute)
        imported = IMPORTED in (*table.origins, *tested.origins)
        yield Scored.of(protocol, _result(plan, protocol, table, imported, jobs, outcomes))


def _folds(
    plan: Plan, protocol: Protocol, table: FeatureTable, recompute: bool
) -> tuple[list[Fold], FeatureTable, bool]:
    """The folds, the tested dataset's features, and whether a search should hold out groups."""
    if not protocol.trained_on:
        return protocol.folds, table, protocol.by_group
    fold = np.arange(len(plan.dataset)), protocol.rows
    tested = feature_table(protocol.dataset, plan.features, recompute, for_new_audio=True)
    return [fold], tested, "grouped" in plan.dataset.manifest.splits


def fit_rows(
    trainer: Trainer, rows: Ints, inner_folds: list[Fold], unlabelled: Floats | None
) -> tuple[FittedModel, Choice | None]:
    """Fit on `rows`, after a search that is nested within them if there are inner folds."""
    choice = None
    if inner_folds:
        from instbench.evaluation.search import search

        choice = search(trainer, inner_folds)
    return trainer.fit(rows, choice, unlabelled), choice


def _run_folds(
    trainer: Trainer, jobs: list[_FoldJob], checkpoints: Checkpoints, title: str, refit: bool
) -> list[_FoldOutcome]:
    """Each fold is saved as it finishes."""
    keyed = {
        checkpoints.key(job.train, job.test_values, *(r for f in job.inner_folds for r in f)): job
        for job in jobs
    }
    done = {} if refit else checkpoints.load(list(keyed), _FoldOutcome)
    if done and checkpoints.need_checking:
        key, saved = next(iter(done.items()))
        fresh = _run_fold(trainer, keyed[key])
        if (fresh.guesses, fresh.scores) != (saved.guesses, saved.scores):
            done = {key: fresh}
            checkpoints.save(key, fresh)
    waiting = {key: job for key, job in keyed.items() if key not in done}
    with progress_bar(title, len(waiting), "folds") as bar:
        outcomes = parallel_map(partial(_run_fold, trainer), [*waiting.values()], trainer.runs_on)
        for key, outcome in zip(waiting, outcomes, strict=True):
            done[key] = outcome
            checkpoints.save(key, outcome)
            bar.update()
    return [done[key] for key in keyed]


def _run_fold(trainer: Trainer, job: _FoldJob) -> _FoldOutcome:
    started = time.perf_counter()
    model, choice = fit_rows(trainer, job.train, job.inner_folds, job.test_values)
    guesses, scores = model.answers(job.test_values)
    listed = None if scores is None else scores.tolist()
    return _FoldOutcome(guesses.tolist(), listed, choice, time.perf_counter() - started)


def _result(
    plan: Plan,
    protocol: Protocol,
    table: FeatureTable,
    imported_features: bool,
    jobs: list[_FoldJob],
    folds: list[_FoldOutcome],
) -> Result:
    order = np.concatenate([job.test for job in jobs]).argsort()
    guesses = np.concatenate([fold.guesses for fold in folds])[order]
    scores = [fold.scores for fold in folds if fold.scores is not None]
    return result_of(
        plan.name,
        protocol,
        Answers(guesses, np.concatenate(scores)[order] if scores else None),
        definition=plan.recipe,
        feature_fingerprint=plan.features.fingerprint,
        feature_checksum=file_checksum(plan.dataset.workspace, plan.recipe.features) or "",
        imported_features=imported_features,
        model_checksum=plan.maker.code_checksum,
        libraries=library_versions(),
        seconds=round(sum(fold.seconds for fold in folds), 3),
        choices=tuple(
            FoldChoice(fold.choice.params, tuple(table.columns[c] for c in fold.choice.columns))
            for fold in folds
            if fold.choice
        ),
    )
