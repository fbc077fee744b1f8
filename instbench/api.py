"""The Python interface. See docs/python.md. The workspace is the current directory."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from instbench.data.dataset import Dataset as Dataset
from instbench.data.dataset import split_named
from instbench.data.ingest import audit as auditing
from instbench.data.storage import verify as verification
from instbench.data.versions import Changes, compare
from instbench.errors import InstbenchError as InstbenchError
from instbench.evaluation import prediction, runner
from instbench.evaluation.leaderboard import boards
from instbench.evaluation.metrics import Scored
from instbench.evaluation.plan import Plan
from instbench.evaluation.submissions import submit
from instbench.features.store import FeatureTable, feature_table, resolve_features
from instbench.parallel import workers as workers
from instbench.workspace import DEFAULT_DATASET, Workspace

AnyPath = str | PathLike[str]


def open_dataset(dataset: str | Dataset = DEFAULT_DATASET, classes: Iterable[str] = ()) -> Dataset:
    """The dataset `name` (its newest version) or `name@version`, or some of its classes."""
    opened = Dataset.open(Workspace(), dataset) if isinstance(dataset, str) else dataset
    return opened.only(classes)


def build_manifest(source: AnyPath, name: str | None = None, **options: Any) -> Dataset:
    """Build a dataset's next version. The options are the command's, as in `skip_bad=True`."""
    from instbench.data.ingest import build
    from instbench.data.ingest.readers.listing import BuildOptions

    workspace = Workspace()
    return Dataset(
        workspace, build.build_manifest(workspace, str(source), name, BuildOptions(**options))
    )


def mix(name: str, dataset: str | Dataset = DEFAULT_DATASET, **options: int) -> Dataset:
    """Derive a two-instrument dataset. Options: `train_mixtures`, `test_mixtures`, `seed`."""
    from instbench.data import mixing

    source = open_dataset(dataset)
    return Dataset(source.workspace, mixing.mix(source, name, **options))


def fetch(dataset: str | Dataset = DEFAULT_DATASET, mirror: AnyPath | None = None) -> Path:
    """Get the audio that is missing or corrupt, and return its folder."""
    from instbench.data.storage import fetch

    opened = open_dataset(dataset)
    fetched = fetch.fetch(opened.workspace, opened.manifest, str(mirror) if mirror else None)
    fetched.check()
    return fetched.folder


def verify(
    dataset: str | Dataset = DEFAULT_DATASET, audio: AnyPath | None = None
) -> verification.Verification:
    """Gives `ok`, `missing` and `corrupt`. With `audio`, finds the clips there by checksum."""
    opened = open_dataset(dataset)
    return verification.verify(opened.workspace, opened.manifest, Path(audio) if audio else None)


def audit(dataset: str | Dataset = DEFAULT_DATASET) -> list[auditing.Finding]:
    return auditing.audit(open_dataset(dataset))


def diff(old: str | Dataset, new: str | Dataset) -> Changes:
    return compare(open_dataset(old).manifest, open_dataset(new).manifest)


def compute_features(
    name: str, dataset: str | Dataset = DEFAULT_DATASET, *, recompute: bool = False, **params: Any
) -> FeatureTable:
    """A table with `values`, one row per clip, and `columns`."""
    opened = open_dataset(dataset)
    return feature_table(opened, resolve_features(opened, name, params), recompute)


def run(
    recipe: str,
    dataset: str | Dataset = DEFAULT_DATASET,
    splits: Iterable[str] = (),
    *,
    recompute: bool = False,
) -> list[Scored]:
    """Evaluate a recipe and record its results, one per split."""
    plan = Plan.named(open_dataset(dataset), recipe)
    return list(runner.run(plan, [split_named(split) for split in splits], recompute))


def tune(recipe: str, dataset: str | Dataset = DEFAULT_DATASET, split: str = "cv") -> runner.Tuning:
    """Run a recipe's search without nesting. The error that it reports is optimistic."""
    return runner.tune(Plan.named(open_dataset(dataset), recipe), split_named(split))


def score(
    file: AnyPath, name: str, dataset: str | Dataset = DEFAULT_DATASET, split: str | None = None
) -> Scored:
    """Score and record predictions made by another system."""
    return submit(open_dataset(dataset), Path(file), name, split)


def leaderboard(dataset: str | Dataset = DEFAULT_DATASET) -> list[dict[str, Any]]:
    """The entries of `leaderboard --json`."""
    return [entry for board in boards(open_dataset(dataset)) for entry in board.summaries()]


def fit(recipe: str = "best", dataset: str | Dataset = DEFAULT_DATASET) -> Any:
    """A scikit-learn pipeline fitted on every clip. It takes rows of the recipe's features."""
    return prediction.fit(Plan.named(open_dataset(dataset), recipe))


def predict(
    paths: AnyPath | Iterable[AnyPath],
    recipe: str | None = None,
    dataset: str | Dataset = DEFAULT_DATASET,
) -> prediction.Predictions:
    """Name the instrument in files and folders: `answers`, and `failures` by path."""
    typed = [paths] if isinstance(paths, str | PathLike) else paths
    opened = open_dataset(dataset)
    plan = Plan.named(opened, recipe or prediction.default_recipe(opened))
    return prediction.predict(
        plan, [path if isinstance(path, str) else str(Path(path)) for path in typed]
    )


def export(
    path: AnyPath,
    dataset: str | Dataset = DEFAULT_DATASET,
    format: str | None = None,
    **options: Any,
) -> Path:
    """Share a dataset. The options are the command's, as in `with_features=True`."""
    from instbench.exchange import exporting

    return exporting.export(open_dataset(dataset), Path(path), format, **options)


def import_bundle(source: AnyPath, checksum: str | None = None, name: str | None = None) -> Dataset:
    from instbench.exchange import importing

    workspace = Workspace()
    imported = importing.import_bundle(workspace, str(source), checksum, name)
    return Dataset(workspace, imported.manifest)


def to_huggingface(dataset: str | Dataset = DEFAULT_DATASET, with_audio: bool = False) -> Any:
    """A `datasets.Dataset` with ClassLabel and fold columns, in the order of the clips."""
    from instbench.exchange.huggingface import to_dataset

    return to_dataset(open_dataset(dataset), with_audio)
