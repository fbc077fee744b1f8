"""Naming new audio: with the default model, a saved one, or a recipe that is fitted first.

The default model needs neither scikit-learn nor a dataset, so what does is imported on use.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instbench.api import AnyPath
from instbench.api.opening import AnyDataset, open_dataset, writable
from instbench.data.storage.outputs import check_output
from instbench.errors import UsageError
from instbench.recognition import outputs, sorting
from instbench.recognition.answers import Predictions
from instbench.recognition.outputs import answers_text as answers_text
from instbench.recognition.recogniser import Recogniser, find_files
from instbench.workspace import DEFAULT_DATASET, Workspace

if TYPE_CHECKING:
    from instbench.evaluation.ensembles import AnyPlan
    from instbench.evaluation.given import Features


def fit(
    recipe: Any = None,
    dataset: AnyDataset = DEFAULT_DATASET,
    *,
    features: "Features | None" = None,
    output: AnyPath | None = None,
) -> Any:
    """A scikit-learn pipeline fitted on every clip. It takes rows of the recipe's features.

    An ensemble gives a list of its members' pipelines. `output` saves the model for `load_model`.
    """
    from instbench.recognition import model_files, own

    plan = _plan(recipe, dataset, features)
    if target := None if output is None else writable(plan.dataset, output):
        model_files.check_savable(plan)
    model = own.fit(plan)
    if target:
        model_files.save_model(model, plan, target)
    pipelines = [member.estimator for member in model.members]
    return pipelines if plan.recipe.ensemble else pipelines[0]


def load_model(path: AnyPath | None = None) -> Recogniser:
    """A model that `fit` saved, or else the default one. It has `predict(samples, rate)`."""
    if path is None:
        from instbench.recognition.default import default_model

        return default_model()
    from instbench.recognition import model_files

    return model_files.load_model(Workspace(), Path(path))


def predict(
    paths: AnyPath | Iterable[AnyPath],
    recipe: Any = None,
    dataset: AnyDataset | None = None,
    *,
    features: "Features | None" = None,
    model: AnyPath | Recogniser | None = None,
    window: float | None = None,
    output: AnyPath | None = None,
    sort_into: AnyPath | None = None,
    copy: bool = False,
) -> Predictions:
    """Name the instrument in files and folders: `answers`, and `failures` by path."""
    typed = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    workspace, fits = Workspace(), any(each is not None for each in (recipe, dataset, features))
    if fits and model is not None:
        raise UsageError("A saved model has its own recipe, dataset and classes. Leave those out.")
    if copy and sort_into is None:
        raise UsageError("--copy goes with --sort-into DIR.")
    if output is not None:
        outputs.check_format(Path(output), len(typed) > 1 or any(map(os.path.isdir, typed)))
        target = check_output(workspace, Path(output))
    if sort_into is not None:
        sorting.check_folder(workspace, Path(sort_into))

    empty: dict[str, str] = {}
    files = list(find_files(typed, empty, None if sort_into is None else Path(sort_into)))
    if fits:
        from instbench.recognition.own import fit_and_predict

        plan = _plan(recipe, DEFAULT_DATASET if dataset is None else dataset, features)
        found = fit_and_predict(plan, files, window)
    else:
        loaded = model if isinstance(model, Recogniser) else load_model(model)
        found = loaded.predict_files(files, window)
    found = replace(found, failures={**empty, **found.failures})

    if output is not None and found.answers:
        outputs.write_timelines(found.answers, target, Path(output).suffix)
    if sort_into is None:
        return found
    return replace(found, sorted=sorting.sort_into(workspace, found.answers, Path(sort_into), copy))


def _plan(recipe: Any, dataset: AnyDataset, features: "Features | None") -> "AnyPlan":
    from instbench.api.evaluating import plan_of

    opened = open_dataset(dataset)
    return plan_of(opened, opened.task.default_recipe if recipe is None else recipe, features)
