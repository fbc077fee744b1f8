"""How much a recipe's features and held-out answers change when the audio does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from instbench.arrays import Array, Floats, Fold
from instbench.errors import DoesNotFit
from instbench.evaluation.plan import Plan
from instbench.evaluation.training import Trainer
from instbench.features.extractor import Variation
from instbench.features.store import feature_tables
from instbench.features.variations import mp3
from instbench.parallel import parallel_map


@dataclass(frozen=True)
class Stability:
    """Models are trained on the original audio, and tested on the changed audio."""

    change: str
    answers_changed: float
    original_error: float
    error: float


@dataclass(frozen=True)
class Mp3Check:
    stability: Stability
    # With training on MP3 too, as in the paper.
    retrained_error: float
    # In deviations of each feature's column.
    median_feature_change: float
    # The share of all values that move by more than a tenth of a deviation.
    features_moved: float


def stability(plan: Plan, variations: Sequence[Variation], split: str) -> list[Stability]:
    trainer, tables = _prepare(plan, variations)
    return _effects(plan, trainer, variations, tables, split)


def _effects(
    plan: Plan,
    trainer: Trainer,
    variations: Sequence[Variation],
    tables: Sequence[Floats],
    split: str,
) -> list[Stability]:
    truth, (original, *answers) = _held_out(plan, trainer, [trainer.values, *tables], split)
    return [
        Stability(
            variation.name,
            _differ(varied, original),
            _differ(original, truth),
            _differ(varied, truth),
        )
        for variation, varied in zip(variations, answers, strict=True)
    ]


def mp3_check(plan: Plan, kbps: int, split: str) -> Mp3Check:
    encoding = [mp3(kbps)]
    trainer, (encoded,) = _prepare(plan, encoding)
    (effect,) = _effects(plan, trainer, encoding, [encoded], split)
    truth, (answers,) = _held_out(plan, replace(trainer, values=encoded), [encoded], split)
    deviations = trainer.values.std(axis=0)
    change = np.abs(encoded - trainer.values) / np.where(deviations > 0, deviations, 1)
    return Mp3Check(
        effect, _differ(answers, truth), float(np.median(change)), float((change > 0.1).mean())
    )


def _prepare(plan: Plan, variations: Sequence[Variation]) -> tuple[Trainer, list[Floats]]:
    if plan.recipe.searches or plan.dataset.labels.ndim > 1:
        raise DoesNotFit("This needs a single-instrument recipe without a search.")
    tables = feature_tables(plan.dataset, [plan.features.varied(v) for v in variations])
    return plan.prepare()[0], [table.flat for table in tables]


def _held_out(
    plan: Plan, trainer: Trainer, tables: Sequence[Floats], split: str
) -> tuple[Array, Array]:
    """The tested clips' labels, and their answers from each table of features."""

    def answer(fold: Fold) -> list[Array]:
        model = trainer.fit(fold[0])
        return [model.answers(values[fold[1]]).guesses for values in tables]

    folds = plan.dataset.split(split)
    answers = np.concatenate(list(parallel_map(answer, folds, trainer.runs_on)), axis=1)
    return np.concatenate([trainer.targets[test] for _, test in folds]), answers


def _differ(first: Array, second: Array) -> float:
    return float((first != second).mean())
