"""A recipe fitted on a whole dataset, as a recogniser."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import numpy as np

from instbench.arrays import Floats
from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError
from instbench.evaluation.costs import wait_to_fit
from instbench.evaluation.ensembles import AnyPlan, mean_scores, plans_in, shares_of, wishes_of
from instbench.evaluation.plan import Plan
from instbench.evaluation.runner import fit_rows
from instbench.features.store import Tables
from instbench.models.fitted import FittedModel
from instbench.progress import expecting, work_starts
from instbench.recognition.answers import Predictions
from instbench.recognition.hearing import Ear
from instbench.recognition.notes import Sounds
from instbench.recognition.recogniser import Recogniser, Verdicts, hear_paths, stacked

_CLIPS_SAMPLED = 15
_FEWEST_NOTES_IN_A_PHRASE = 3


@dataclass(frozen=True)
class OwnModel(Recogniser):
    # One, or an ensemble's.
    members: tuple[FittedModel, ...]
    shares: tuple[float, ...]

    def judge(self, tables: Sequence[Floats]) -> Verdicts:
        each = [member.scores(table) for member, table in zip(self.members, tables, strict=True)]
        scores = mean_scores(each, self.shares)
        # One label is the top score, though an SVM's own vote may differ.
        if len(self.members) > 1 or len(self.task.label_counts) == 1:
            guesses = self.task.decide(scores)
        else:
            guesses = self.members[0].answers(tables[0]).guesses
        return Verdicts(scores, guesses, np.zeros(len(scores)))


def fit(plan: AnyPlan, unlabelled: Sequence[Floats] = ()) -> OwnModel:
    """`unlabelled` has each member's features of the audio to be named, for an estimated prior."""
    plans, dataset = plans_in(plan), plan.dataset
    tables: Sequence[Floats | None] = unlabelled or [None] * len(plans)
    shared = Tables(wishes=wishes_of(plan))
    with expecting(lambda: wait_to_fit(plan, shared)):
        work_starts()
        members = tuple(_fit_member(*each, shared) for each in zip(plans, tables, strict=True))
    families = dataset.families if len(dataset.families) == len(dataset.classes) else {}
    return OwnModel(
        _ear(plan), dataset.task, members[0].classes, families, members, shares_of(plan)
    )


def fit_and_predict(plan: AnyPlan, typed: Sequence[str], window: float | None) -> Predictions:
    """The audio comes first: nothing is fitted for files that can't be read."""
    failures: dict[str, str] = {}
    batches = hear_paths(_ear(plan).with_window(window), typed, failures)
    heard = {path: each for batch in batches for path, each in batch.items()}
    return Predictions(fit(plan, stacked(heard)).answers(heard) if heard else [], failures)


def _fit_member(plan: Plan, unlabelled: Floats | None, tables: Tables) -> FittedModel:
    trainer, _ = plan.prepare(tables, for_new_audio=True)
    rows = np.arange(len(plan.dataset))
    return fit_rows(trainer, rows, plan.inner_folds(rows, by_group=False), unlabelled)[0]


def _ear(plan: AnyPlan) -> Ear:
    lengths = [clip.source.seconds for clip in plan.dataset.clips]
    features, usual = tuple(each.features for each in plans_in(plan)), median(lengths)
    return Ear(features, usual if _has_phrases(plan.dataset) else None, (usual, max(lengths)))


def _has_phrases(dataset: Dataset) -> bool:
    """Whether a clip is more than a note or a chord."""
    # With no audio here, only the task can tell.
    notes = [_FEWEST_NOTES_IN_A_PHRASE if dataset.task.ranked_by else 1]
    with suppress(InstbenchError):
        rows = range(0, len(dataset), -(-len(dataset) // _CLIPS_SAMPLED))
        notes = [len(Sounds.of(*dataset.audio(row)).notes) for row in rows]
    return median(notes) >= _FEWEST_NOTES_IN_A_PHRASE
