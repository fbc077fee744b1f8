"""Evaluating a recipe: fit on each training fold, predict its test fold."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from instbench.arrays import Floats, Fold, Ints
from instbench.evaluation.checkpoints import Checkpoints, library_versions
from instbench.evaluation.ensembles import AnyPlan, Ensemble, plans_in, wishes_of
from instbench.evaluation.outdated import feature_checksum
from instbench.evaluation.plan import Plan
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.results import FoldChoice, Result
from instbench.evaluation.scored import Scored, result_of
from instbench.evaluation.training import Choice, Trainer
from instbench.features.store import IMPORTED, FeatureTable, Tables
from instbench.features.table import gather
from instbench.models.fitted import FittedModel
from instbench.parallel import cores, parallel_map
from instbench.progress import log, progress_bar, work_starts
from instbench.tasks import Answers


@dataclass(frozen=True)
class _FoldJob:
    train: Ints
    inner_folds: list[Fold]
    # The features of the whole tested dataset, which the folds share, and this fold's rows.
    values: Floats
    test: Ints
    # Whether to give scores though the task needs none, as an ensemble does.
    with_scores: bool


class _FoldOutcome(msgspec.Struct, frozen=True):
    guesses: list[list[int]]
    scores: list[list[float]] | None
    choice: Choice | None
    seconds: float


class _Tested(NamedTuple):
    """What one recipe made of one protocol."""

    answers: Answers
    choices: tuple[FoldChoice, ...]
    seconds: float
    imported_features: bool


def evaluate(
    plan: AnyPlan, protocols: Sequence[Protocol], tables: Tables | None = None, refit: bool = False
) -> Iterator[Scored]:
    """One result for each split of the plan's dataset, or for one second test set.

    `refit` ignores saved folds, as do `tables` that are recomputed.
    """
    tables = tables or Tables(wishes=wishes_of(plan))
    is_ensemble = isinstance(plan, Ensemble)
    # A slow recipe's folds keep their scores, so that an ensemble needn't fit them again.
    members = [
        _test(member, protocols, tables, refit, is_ensemble or member.recipe.slow)
        for member in plans_in(plan)
    ]
    for protocol, *tests in zip(protocols, *members, strict=True):
        yield Scored.of(protocol, _result(plan, protocol, tests))


def _test(
    plan: Plan, protocols: Sequence[Protocol], tables: Tables, refit: bool, with_scores: bool
) -> Iterator[_Tested]:
    source = protocols[0].trained_on
    trainer, table = plan.prepare(tables, source.train_labels if source else None, bool(source))
    checkpoints = Checkpoints(plan.dataset.workspace, trainer)
    for protocol in protocols:
        folds, tested, by_group = _folds(plan, protocol, table, tables)
        values = trainer.values if tested is table else tested.flat
        jobs = [
            _FoldJob(train, plan.inner_folds(train, by_group), values, test, with_scores)
            for train, test in folds
        ]
        title = f"{plan.name}, {protocol.title}"
        outcomes = _run_folds(trainer, jobs, checkpoints, title, refit or tables.recompute)
        order = np.concatenate([job.test for job in jobs]).argsort()
        guesses = np.concatenate([fold.guesses for fold in outcomes])[order]
        scores = [fold.scores for fold in outcomes if fold.scores is not None]
        choices = [fold.choice for fold in outcomes if fold.choice]
        yield _Tested(
            Answers(guesses, np.concatenate(scores)[order] if scores else None),
            tuple(
                FoldChoice(c.params, tuple(table.columns[n] for n in c.columns)) for c in choices
            ),
            sum(fold.seconds for fold in outcomes),
            IMPORTED in (*table.origins, *tested.origins),
        )


def _folds(
    plan: Plan, protocol: Protocol, table: FeatureTable, tables: Tables
) -> tuple[list[Fold], FeatureTable, bool]:
    """The folds, the tested dataset's features, and whether a search should hold out groups."""
    if not protocol.trained_on:
        return protocol.folds, table, protocol.by_group
    fold = np.arange(len(plan.dataset)), protocol.rows
    [tested] = tables.get(protocol.dataset, [plan.features], for_new_audio=True)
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
    tested = checkpoints.key(str(jobs[0].with_scores), jobs[0].values)
    run_fold = partial(_run_fold, trainer, log.getEffectiveLevel())
    keyed = {
        checkpoints.key(tested, job.train, job.test, *(r for f in job.inner_folds for r in f)): job
        for job in jobs
    }
    done = {} if refit else checkpoints.load(list(keyed), _FoldOutcome)
    if done and checkpoints.need_checking:
        key, saved = next(iter(done.items()))
        fresh = run_fold(keyed[key])
        if (fresh.guesses, fresh.scores) != (saved.guesses, saved.scores):
            done = {key: fresh}
            checkpoints.save(key, fresh)
    waiting = {key: job for key, job in keyed.items() if key not in done}
    if waiting:
        work_starts()
    with progress_bar(title, len(waiting), "folds", at_once=cores()) as bar:
        outcomes = parallel_map(run_fold, [*waiting.values()], trainer.runs_on)
        for key, outcome in zip(waiting, outcomes, strict=True):
            done[key] = outcome
            checkpoints.save(key, outcome)
            bar.update()
    return [done[key] for key in keyed]


def _run_fold(trainer: Trainer, log_level: int, job: _FoldJob) -> _FoldOutcome:
    # So that a model in a worker process shows its progress, unless the user wants quiet.
    if log.getEffectiveLevel() != log_level:
        log.setLevel(log_level)
    started = time.perf_counter()
    values = gather([(job.values, job.test)], trainer.scratch)
    model, choice = fit_rows(trainer, job.train, job.inner_folds, values)
    guesses, scores = model.answers(values)
    if scores is None and job.with_scores:
        scores = model.scores(values)
    listed = None if scores is None else scores.tolist()
    return _FoldOutcome(guesses.tolist(), listed, choice, time.perf_counter() - started)


def _result(plan: AnyPlan, protocol: Protocol, tests: Sequence[_Tested]) -> Result:
    (guesses, scores), choices = tests[0].answers, tests[0].choices
    if isinstance(plan, Ensemble):
        each_score = [test.answers.scores for test in tests if test.answers.scores is not None]
        (guesses, scores), choices = plan.decide(each_score), ()
    plans, workspace = plans_in(plan), plan.dataset.workspace
    return result_of(
        plan.name,
        protocol,
        Answers(guesses, scores if plan.dataset.task.keeps_scores else None),
        definition=plan.recipe,
        feature_fingerprint=",".join(each.features.fingerprint for each in plans),
        feature_checksum=",".join(feature_checksum(workspace, p.recipe) or "" for p in plans),
        imported_features=any(test.imported_features for test in tests),
        model_checksum=",".join(each.maker.code_checksum for each in plans),
        libraries=library_versions(library for each in plans for library in each.maker.libraries),
        seconds=round(sum(test.seconds for test in tests), 3),
        choices=choices,
    )
