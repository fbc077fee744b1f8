"""Running recipes in turn: the cheap ones first, with the passes over the audio shared."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError
from instbench.evaluation import costs
from instbench.evaluation.ensembles import AnyPlan, wishes_of
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.recipes import Recipe
from instbench.evaluation.results import result_files, save_result
from instbench.evaluation.runner import evaluate
from instbench.evaluation.scored import Scored
from instbench.features.costs import is_quick
from instbench.features.registry import BUILT_IN_FEATURES, JOINER
from instbench.features.store import Tables, Wish
from instbench.models.registry import BUILT_IN_MODELS
from instbench.parallel import cores
from instbench.progress import LONG_SECONDS, duration, expecting, is_long_job, log, within

# For the order alone, before the splits are known.
_USUAL_FOLDS = 10


@dataclass(eq=False)
class Job:
    name: str
    recipe: Recipe
    dataset: Dataset
    # Put off, as it may run a plugin, whose imports can take longer than a cheap recipe.
    make_plan: Callable[[], AnyPlan]
    find_protocols: Callable[[AnyPlan], list[Protocol]]

    @cached_property
    def planned(self) -> tuple[AnyPlan, list[Protocol]]:
        return (plan := self.make_plan()), self.find_protocols(plan)

    @property
    def is_planned(self) -> bool:
        return "planned" in vars(self)

    @property
    def needs_no_plugin(self) -> bool:
        models = {recipe.model for _, recipe, _ in self.recipe.leaves(self.name)}
        has_our_models = all(m in BUILT_IN_MODELS or m.startswith("sklearn.") for m in models)
        return has_our_models and all(
            set(name.split(JOINER)) <= BUILT_IN_FEATURES.keys() for name in self.feature_names
        )

    @property
    def feature_names(self) -> set[str]:
        names = {recipe.features for _, recipe, _ in self.recipe.leaves(self.name)}
        return names.union(*(name.split(JOINER) for name in names))

    @cached_property
    def cost(self) -> float:
        return costs.seconds_of_recipe(self.dataset, self.recipe, _USUAL_FOLDS)

    @cached_property
    def wishes(self) -> list[Wish]:
        plan, protocols = self.planned
        own = wishes_of(plan)
        second_sets = [protocol.dataset for protocol in protocols if protocol.trained_on]
        return own + [(d, each) for d in second_sets for _, each in own if not each.variation]

    def seconds_of_folds(self, recompute: bool) -> float:
        """Those of an earlier run are saved. If they prove out of date, their pace will tell."""
        if not self.is_planned:
            return self.cost if recompute or not self._has_run("") else 0
        plan, protocols = self.planned
        new = [each for each in protocols if recompute or not self._has_run(each.split)]
        return costs.seconds_of_folds(plan, new) if new else 0

    def _has_run(self, split: str) -> bool:
        workspace, header = self.dataset.workspace, self.dataset.manifest.header
        stored = result_files(workspace, header, f"{self.name}.{split}")
        return any(origin == "local" for origin, _ in stored)


class Schedule:
    """A failure goes to `on_failure`, and stops the other jobs only if that raises."""

    def __init__(
        self,
        jobs: Sequence[Job],
        recompute: bool,
        on_result: Callable[[Scored], object],
        on_failure: Callable[[Job, InstbenchError], object],
    ) -> None:
        self._waiting = sorted(jobs, key=lambda job: job.cost)
        self._tables = Tables(recompute)
        self._on_result, self._on_failure = on_result, on_failure
        self._begun, self._has_result = 0, False

    def run(self) -> None:
        with expecting(self._seconds_left):
            while self._plan_ahead():
                job = self._waiting[0]
                try:
                    self._run(job)
                except InstbenchError as error:
                    self._on_failure(job, error)
                self._waiting.remove(job)
                self._tables.keep_only({n for later in self._waiting for n in later.feature_names})

    def _plan_ahead(self) -> bool:
        """Drop the jobs that can't run, and say if any is left."""
        for job in list(self._waiting):
            try:
                if self._has_result or job.needs_no_plugin or job is self._waiting[0]:
                    job.planned  # noqa: B018
            except InstbenchError as error:
                self._waiting.remove(job)
                self._on_failure(job, error)
        return bool(self._waiting)

    def _run(self, job: Job) -> None:
        self._begun += 1
        total = self._begun + len(self._waiting) - 1
        place = f"Recipe {self._begun} of {total}" if total > 1 else ""
        if place and is_long_job():
            left = duration(self._seconds_left())
            log.info("%s, %s: roughly %s left in all.", place, job.name, left)
        self._tables.wishes = self._wishes(job)
        with within(place):
            for scored in evaluate(*job.planned, self._tables):
                save_result(job.dataset.workspace, scored.result)
                self._has_result = True
                self._on_result(scored)

    def _wishes(self, job: Job) -> list[Wish]:
        """The first result waits only for quick sets. A slow pass after it serves all the rest."""
        later = [wish for each in self._waiting[1:] if each.is_planned for wish in each.wishes]
        if not self._has_result or all(is_quick(each, d.clips) for d, each in job.wishes):
            parts = ((dataset, part) for dataset, each in later for part in each.stored_sets)
            later = [(dataset, part) for dataset, part in parts if is_quick(part, dataset.clips)]
        return job.wishes + later

    def _seconds_left(self) -> float:
        jobs, tables = self._waiting, self._tables
        # A short run doesn't even look at what is stored.
        if not is_long_job() and (most := sum(job.cost for job in jobs)) < LONG_SECONDS / 2:
            return most / cores()
        seconds = 0.0
        with suppress(InstbenchError):
            wishes = (wish for job in jobs if job.is_planned for wish in job.wishes)
            seconds += costs.seconds_of_features(wishes, tables)
        return (seconds + sum(job.seconds_of_folds(tables.recompute) for job in jobs)) / cores()
