"""Running a stored result's recipe again, to see whether it reproduces."""

from collections.abc import Sequence
from dataclasses import dataclass

from instbench.errors import InstbenchError
from instbench.evaluation.metrics import Scored
from instbench.evaluation.plan import Plan
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.runner import evaluate


@dataclass(frozen=True)
class Rerun:
    recipe: str
    split: str
    origin: str
    reproduces: bool
    stored_error: float
    error: float
    # Each clip whose answer changed: its `path`, `stored` and `rerun`.
    differences: list[dict[str, str]]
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
    plan = Plan.of(stored.dataset, old.recipe, recipe)
    (new,) = evaluate(plan, [old.split], recompute, refit=True)
    fresh = Scored.of(plan.dataset, new)
    differences = [
        {"path": before["path"], "stored": before["prediction"], "rerun": after["prediction"]}
        for before, after in zip(stored.answers(), fresh.answers(), strict=True)
        if before != after
    ]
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
        old.split,
        stored.origin,
        not differences,
        stored.error,
        fresh.error,
        differences,
        changes,
    )
