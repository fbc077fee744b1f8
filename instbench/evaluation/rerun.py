"""Running a stored result's recipe again, to see whether it reproduces."""

from collections.abc import Sequence
from dataclasses import dataclass

from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.runner import evaluate
from instbench.evaluation.scored import Scored

_SAME_FIGURE = 5e-4


@dataclass(frozen=True)
class Rerun:
    recipe: str
    split: str
    origin: str
    reproduces: bool
    stored_error: float
    error: float
    # Each clip whose answer changed: its `path`, `stored` and `rerun`.
    differences: list[dict[str, object]]
    # What is not the same as when the result was made.
    changes: list[str]


def rerun(stored: Sequence[Scored], recompute: bool = False) -> list[Rerun]:
    """Refit every fold with the recipe inside each result. Nothing is recorded."""
    reruns = [_rerun(s, recipe, recompute) for s in stored if (recipe := s.result.definition)]
    if not reruns:
        raise InstbenchError("These predictions were submitted, so there is no recipe to run.")
    return reruns


def _rerun(stored: Scored, recipe: Recipe, recompute: bool) -> Rerun:
    old = stored.result
    plan = Plan.of(_training_set(stored), old.recipe, recipe)
    (fresh,) = evaluate(plan, [stored.protocol], recompute, refit=True)
    new = fresh.result
    differences = [
        {key: value for key, value in before.items() if key not in ("label", "prediction")}
        | {"stored": before["prediction"], "rerun": after["prediction"]}
        for before, after in zip(stored.answers(), fresh.answers(), strict=True)
        if before != after
    ]
    # Scores can change the ranking and leave every prediction as it was.
    same_rank = abs(stored.rank_key - fresh.rank_key) < _SAME_FIGURE
    changes = [
        f"{library} {version} is now {new.libraries[library]}"
        for library, version in old.libraries.items()
        if new.libraries.get(library, version) != version
    ]
    changes += ["the features' code differs"] * (old.feature_fingerprint != new.feature_fingerprint)
    changes += ["the model's code differs"] * (old.model_checksum != new.model_checksum)
    changes += ["it used imported features"] * (old.imported_features or new.imported_features)
    return Rerun(
        old.recipe,
        stored.protocol.title,
        stored.origin,
        same_rank and not differences,
        stored.error,
        fresh.error,
        differences,
        changes,
    )


def _training_set(stored: Scored) -> Dataset:
    if not (source := stored.result.trained_on):
        return stored.dataset
    training = Dataset.open(stored.dataset.workspace, f"{source.name}@{source.version}")
    if training.digest != source.digest:
        raise InstbenchError(
            f"It was trained on another {training} than the one here. Import that dataset."
        )
    return training.only(source.subset)
