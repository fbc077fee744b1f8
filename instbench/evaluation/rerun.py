"""Running a stored result's recipe again, to see whether it reproduces."""

from collections.abc import Sequence
from dataclasses import dataclass

from instbench.data.dataset import Dataset
from instbench.data.manifest_store import manifest_files
from instbench.errors import InstbenchError
from instbench.evaluation.costs import wait_to_rerun
from instbench.evaluation.ensembles import AnyPlan, plan_for, wishes_of
from instbench.evaluation.runner import evaluate
from instbench.evaluation.scored import Scored
from instbench.features.store import Tables
from instbench.progress import expecting, log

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
    reruns, refusals = [], []
    for each in stored:
        if not (recipe := each.result.definition):
            continue
        try:
            training = _training_set(each)
        except InstbenchError as error:
            # A bundle brings a second test set's results without their training set.
            refusals.append(f"The result {each.protocol.title} can't be rerun. {error}")
            continue
        reruns.append(_rerun(each, plan_for(training, each.result.recipe, recipe), recompute))
    if not reruns:
        submitted = "These predictions were submitted, so there is no recipe to run."
        raise InstbenchError("\n".join(refusals) or submitted)
    for refusal in refusals:
        log.warning("%s", refusal)
    return reruns


def _rerun(stored: Scored, plan: AnyPlan, recompute: bool) -> Rerun:
    old = stored.result
    tables = Tables(recompute, wishes_of(plan))
    with expecting(lambda: wait_to_rerun(plan, stored.protocol, tables)):
        (fresh,) = evaluate(plan, [stored.protocol], tables, refit=True)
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
    workspace, name = stored.dataset.workspace, f"{source.name}@{source.version}"
    if source.version not in manifest_files(workspace).get(source.name, ()):
        raise InstbenchError(f"It was trained on {name}, which is not here. Import that dataset.")
    training = Dataset.open(workspace, name)
    if training.digest != source.digest:
        raise InstbenchError(
            f"It was trained on another {training} than the one here. Import that dataset."
        )
    return training.only(source.subset)
