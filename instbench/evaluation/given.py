"""Plans from what a Python program passes: an estimator, a function for features, or a dict."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from instbench.data.dataset import Dataset
from instbench.errors import InstbenchError, UsageError
from instbench.evaluation.ensembles import AnyPlan, plan_for
from instbench.evaluation.plan import GIVEN, Plan
from instbench.evaluation.recipes import recipe_of, with_members
from instbench.features.given import given_features
from instbench.files import sha256
from instbench.models.registry import ModelMaker

Features = str | Callable[..., Any] | Sequence[Any]


def given_plan(
    dataset: Dataset, recipe: Any, features: Features | None, name: str | None
) -> AnyPlan:
    """`recipe` is a dict of a recipe's keys, whose `model` may be an estimator, or just that."""
    keys = dict(recipe) if isinstance(recipe, Mapping) else {"model": recipe}
    if features is not None:
        keys["features"] = features
    if "ensemble" in keys:
        checked = recipe_of(keys, "The recipe", Path())
        checked = with_members(dataset.workspace, checked, ("the ensemble",))
        return plan_for(dataset, name or f"ensemble-{sha256(checked.method)[:6]}", checked)
    keys.setdefault("task", dataset.task.recipe_tasks[0])
    if "features" not in keys:
        raise UsageError('Say which features to use, as in features="mfcc", or pass a function.')
    extractor = maker = None
    sets = keys["features"] if isinstance(keys["features"], list | tuple) else [keys["features"]]
    if not all(isinstance(each, str) for each in sets):
        extractor = given_features(dataset, keys["features"], keys.get("feature_params", {}))
        keys["features"] = GIVEN + extractor.name
    if not isinstance(model := keys.get("model", ""), str):
        model = model() if isinstance(model, type) else model
        if written := _written_out(model):
            keys["model"], keys["params"] = written[0], written[1] | keys.get("params", {})
        else:
            maker = _maker_of(model)
            keys["model"] = maker.name
    checked = recipe_of(keys, "The recipe", Path())
    if not name:
        code = (extractor.fingerprint if extractor else "") + (maker.code_checksum if maker else "")
        words = [re.split(r"[.:]", text)[-1] for text in (checked.features, checked.model)]
        stem = "-".join(re.sub(r"\W+", "", word).lower()[:40] or "own" for word in words)
        name = f"{stem}-{sha256(checked.method + code.encode())[:6]}"
    return Plan.of(dataset, name, checked, extractor, maker, given=True)


def _written_out(model: Any) -> tuple[str, dict[str, Any]] | None:
    """A scikit-learn class with plain parameters, as a recipe that anyone can run again."""
    import sklearn

    kind = type(model)
    package, module, *_ = *kind.__module__.split("."), ""
    if (
        package != "sklearn"
        or getattr(getattr(sklearn, module, None), kind.__name__, 0) is not kind
    ):
        return None
    try:
        defaults = kind().get_params(deep=False)
        own = model.get_params(deep=False)
        params = {key: value for key, value in own.items() if repr(value) != repr(defaults[key])}
        # JSON has no tuples, infinity or numbers as keys.
        if (
            not hasattr(kind, "predict")
            or msgspec.json.decode(msgspec.json.encode(params)) != params
        ):
            return None
    except TypeError:
        return None
    return f"sklearn.{module}.{kind.__name__}", params


def _maker_of(model: Any) -> ModelMaker:
    import cloudpickle
    from sklearn.base import clone

    try:
        # A fitted model must not bring what it has learnt into the folds.
        blank = clone(model)
    except TypeError:
        raise UsageError(
            f"A recipe is a name, a dict or a scikit-learn estimator, not {type(model).__name__}."
        ) from None
    try:
        checksum = sha256(cloudpickle.dumps(blank))
    except Exception as error:
        raise InstbenchError(f"The estimator can't be sent to workers: {error}.") from error
    return ModelMaker(GIVEN + type(model).__name__, partial(_factory, blank), checksum)


def _factory(blank: Any) -> Callable[..., Any]:
    from sklearn.base import clone

    return lambda **params: clone(blank).set_params(**params)
