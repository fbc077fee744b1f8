"""Roughly how long recipes take, from sizes. It orders work and warns of a wait."""

from collections.abc import Iterable, Sequence
from math import prod

from instbench.arrays import Fold
from instbench.data.dataset import Dataset
from instbench.evaluation.ensembles import AnyPlan, plans_in, wishes_of
from instbench.evaluation.plan import Plan
from instbench.evaluation.protocol import Protocol
from instbench.evaluation.recipes import Recipe
from instbench.features.costs import seconds_for_share, seconds_to_compute, seconds_to_read
from instbench.features.registry import JOINER
from instbench.features.store import Tables, Wish
from instbench.models.registry import BUILT_IN_MODELS
from instbench.parallel import cores

# By the name of its class: processor seconds to fit 1,000 rows of 8 classes, and the power of the
# rows with which that grows. They are rounded from the reference results' times.
_FITTING = {
    **dict.fromkeys(("SVC", "NuSVC"), (0.03, 2.0)),
    **dict.fromkeys(("DummyClassifier", "KNeighborsClassifier", "PairNeighbours"), (0.01, 1.0)),
    **dict.fromkeys(("LogisticRegression", "MatchedKMeans"), (0.06, 1.0)),
    "Blend": (0.04, 1.0),
    "PairVote": (2.0, 1.0),
    "ConvNet": (40.0, 1.0),
}
_OTHER_MODEL = 0.5, 1.0
_SETTINGS_IN_A_FEATURE_SEARCH = 200


def seconds_of_recipe(dataset: Dataset, recipe: Recipe, folds: int) -> float:
    """Processor seconds from the audio. No plugin is loaded, and nothing is looked up."""
    seconds = seconds_to_read(dataset.clips)
    for _, own, _ in recipe.leaves(""):
        for name in own.features.split(JOINER):
            seconds += seconds_to_compute(name, dataset.clips, 1, own.augment)
        seconds += _remix_seconds(dataset, own) + folds * _fit_seconds(dataset, own, len(dataset))
    return seconds


def seconds_of_features(wishes: Iterable[Wish], tables: Tables) -> float:
    """Processor seconds for the values that aren't stored. What recipes share counts once."""
    sets = {(str(d), p.fingerprint): (d, p) for d, each in wishes for p in each.stored_sets}
    seconds = reading = 0.0
    for dataset, features in sets.values():
        share = tables.missing_share(dataset, features)
        seconds += seconds_for_share(features, dataset.clips, share)
        reading = max(reading, share * seconds_to_read(dataset.clips))
    return seconds + reading


def seconds_of_folds(plan: AnyPlan, protocols: Sequence[Protocol]) -> float:
    """Processor seconds for all that follows the dataset's own features."""
    sizes = [len(plan.dataset)]
    if not protocols[0].trained_on:
        sizes = [len(train) for protocol in protocols for train, _ in protocol.folds]
    return sum(
        _remix_seconds(each.dataset, each.recipe)
        + sum(_fit_seconds(each.dataset, each.recipe, rows) for rows in sizes)
        for each in plans_in(plan)
    )


def wait_to_rerun(plan: AnyPlan, protocol: Protocol, tables: Tables) -> float:
    """In seconds on the clock, as the other waits are."""
    features = seconds_of_features(wishes_of(plan), tables)
    return (features + seconds_of_folds(plan, [protocol])) / cores()


def wait_to_tune(plan: Plan, folds: Sequence[Fold], tables: Tables) -> float:
    search = sum(_search_seconds(plan.dataset, plan.recipe, len(train)) for train, _ in folds)
    return (seconds_of_features(wishes_of(plan), tables) + search) / cores()


def wait_to_fit(plan: AnyPlan, tables: Tables) -> float:
    """A single fit takes one core."""
    seconds = seconds_of_features(wishes_of(plan), tables) / cores()
    for each in plans_in(plan):
        fit = _fit_seconds(each.dataset, each.recipe, len(each.dataset))
        seconds += fit / cores() if each.recipe.searches else fit
        seconds += _remix_seconds(each.dataset, each.recipe) / cores()
    return seconds


def _remix_seconds(dataset: Dataset, recipe: Recipe) -> float:
    """A mixture is read from two files."""
    if not recipe.remix:
        return 0
    each = 2 * seconds_to_read(dataset.clips) + seconds_to_compute(recipe.features, dataset.clips)
    return each * recipe.remix / len(dataset)


def _fit_seconds(dataset: Dataset, recipe: Recipe, rows: float) -> float:
    """Processor seconds for one fit on so many clips, with the search that is nested in it."""
    inner_rows = rows * (1 - 1 / recipe.inner_folds)
    nested = recipe.inner_folds * _search_seconds(dataset, recipe, inner_rows)
    return nested + _one_fit(dataset, recipe, rows)


def _search_seconds(dataset: Dataset, recipe: Recipe, rows: float) -> float:
    """To try every setting on one fold."""
    settings = prod(map(len, recipe.grid.values())) * bool(recipe.grid)
    settings += _SETTINGS_IN_A_FEATURE_SEARCH * bool(recipe.select)
    return settings * _one_fit(dataset, recipe, rows)


def _one_fit(dataset: Dataset, recipe: Recipe, rows: float) -> float:
    path = known.path if (known := BUILT_IN_MODELS.get(recipe.model)) else recipe.model
    seconds, power = _FITTING.get(path.rpartition(".")[2], _OTHER_MODEL)
    rows = rows * (1 + recipe.augment) + recipe.remix * rows / len(dataset)
    return float(seconds * (rows / 1000) ** power * (len(dataset.classes) / 8) ** 0.5)
