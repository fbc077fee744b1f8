"""Which feature tables go with an export."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import AudioMissing
from instbench.errors import InstbenchError
from instbench.features.extractor import Extractor
from instbench.features.store import FeatureTable, feature_table, resolve_features
from instbench.progress import log

if TYPE_CHECKING:
    from instbench.evaluation.plan import Plan


def feature_tables(
    dataset: Dataset, names: Sequence[str], for_training: bool
) -> list[FeatureTable]:
    """The named sets; or else the built-in ones, and those of the recipes that were run here.

    `for_training` adds what those recipes train on: other parameters, variants and remixes.
    """
    if names:
        return [
            feature_table(dataset, resolve_features(dataset, n, {}, trusted=True))
            for n in dict.fromkeys(names)
        ]
    usual = [resolve_features(dataset, name, {}) for name in dataset.task.usual_features]
    wanted: dict[str, tuple[Extractor, dict[str, Clip]]] = {f.fingerprint: (f, {}) for f in usual}
    for plan in _plans_run_here(dataset):
        if for_training:
            remixes = {clip.id: clip for clip in plan.remix_clips()}
            sets = (plan.features, *plan.variant_features())
            for features in (part for each in sets for part in each.parts or [each]):
                wanted.setdefault(features.fingerprint, (features, {}))[1].update(remixes)
        elif not (plan.features.params or plan.features.parts):
            wanted.setdefault(plan.features.fingerprint, (plan.features, {}))
    tables, absences = [], []
    for features, extra in wanted.values():
        try:
            clips = [*dataset.clips, *(extra[key] for key in sorted(extra))]
            tables.append(feature_table(dataset, features, clips=clips))
        except AudioMissing as absence:
            log.warning("Leaving out %s. %s", features.name, absence)
            absences.append(absence)
    if not tables:
        raise absences[0]
    return tables


def _plans_run_here(dataset: Dataset) -> "list[Plan]":
    from instbench.evaluation.ensembles import plan_for, plans_in
    from instbench.evaluation.leaderboard import stored_results

    plans: list[Plan] = []
    for scored in stored_results(dataset):
        if (
            scored.origin == "local"
            and not scored.result.trained_on
            and (recipe := scored.result.definition)
        ):
            try:
                plans += plans_in(plan_for(scored.dataset, scored.result.recipe, recipe))
            except InstbenchError as error:
                log.warning("Leaving out the features of %s. %s", scored.result.recipe, error)
    return plans
