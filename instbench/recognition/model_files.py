"""A saved model: a zip of `model.json` and each member's estimator. Opening one runs nothing."""

import io
import warnings
import zipfile
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from instbench.arrays import Floats
from instbench.errors import InstbenchError
from instbench.evaluation.ensembles import AnyPlan, plans_in
from instbench.evaluation.plan import GIVEN, Plan
from instbench.features.extraction import extract
from instbench.features.extractor import Extractor
from instbench.features.freshness import tone_request
from instbench.features.loading import load_features
from instbench.features.rows import Row
from instbench.files import write_file
from instbench.models.fitted import FeatureDefinition, FittedModel
from instbench.models.saving import MAX_BYTES, decode_estimator, encode_estimator, open_zip
from instbench.plugins import explain, load_plugin
from instbench.progress import log
from instbench.recognition.hearing import SHORTEST_WINDOW_SECONDS, Ear
from instbench.recognition.own import OwnModel
from instbench.tasks import Task, task_named
from instbench.workspace import Workspace

DESCRIPTION = "model.json"


class Member(Struct, frozen=True):
    name: str
    share: Annotated[float, Meta(gt=0)]
    features: str
    feature_params: dict[str, Any]
    feature_fingerprint: str
    # The features of a made-up note, which show a change that no fingerprint covers.
    test_tone: list[float]
    model: str
    # Empty unless the model is a plugin's.
    model_checksum: str
    dtype: Literal["float32", "float64"]


class Description(Struct, frozen=True):
    format: Literal[1]
    trained_on: str
    task: str
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    families: dict[str, str]
    phrase_seconds: Annotated[float, Meta(ge=SHORTEST_WINDOW_SECONDS)] | None
    clip_seconds: tuple[float, float]
    members: Annotated[list[Member], Meta(min_length=1)]


def check_savable(plan: AnyPlan) -> None:
    """Before the work of fitting."""
    for member in plans_in(plan):
        if member.recipe.features.startswith(GIVEN):
            raise InstbenchError(
                "A function that was passed in Python can't be saved with a model. Put it in a "
                "plugin in recipes/, and give that plugin's name as the features."
            )
        member.features.load()


def save_model(model: OwnModel, plan: AnyPlan, path: Path) -> None:
    """Only a file that opens again is written."""
    members = list(map(_member, plans_in(plan), model.members, model.shares))
    description = Description(
        1,
        f"{plan.dataset.name}@{plan.dataset.version}",
        model.task.name,
        model.classes,
        dict(model.families),
        model.ear.phrase_seconds,
        model.ear.clip_seconds,
        members,
    )
    content = io.BytesIO()
    try:
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(DESCRIPTION, msgspec.json.encode(description))
            for number, member in enumerate(model.members):
                archive.writestr(f"{number}.skops", encode_estimator(member.estimator))
        _decode(plan.dataset.workspace, content.getvalue())
    except Exception as error:
        raise InstbenchError(
            f"The model of {plan.name} can't be saved: {_cause(error)}."
        ) from error
    write_file(path, content.getvalue())


def load_model(workspace: Workspace, path: Path) -> OwnModel:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InstbenchError("it is over the limit for a model, 4 GiB")
        return _decode(workspace, path.read_bytes())
    except (InstbenchError, OSError) as error:
        raise InstbenchError(f"Can't use the model {path}: {_cause(error)}.") from error
    # A stranger's file can upset skops and the estimators in any way.
    except Exception as error:
        raise InstbenchError(
            f"{path} is damaged, or is not a model that this version of instbench can read "
            f"({_cause(error)}). Make one with `instbench fit -o FILE`."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).rstrip(".") if isinstance(error, InstbenchError) else explain(error)


def _member(plan: Plan, fitted: FittedModel, share: float) -> Member:
    return Member(
        fitted.name,
        share,
        plan.recipe.features,
        dict(plan.features.params),
        plan.features.fingerprint,
        _test_tone(plan.features).tolist(),
        plan.recipe.model,
        "" if plan.recipe.model.startswith(GIVEN) else plan.maker.code_checksum,
        "float32" if fitted.dtype is np.float32 else "float64",
    )


def _test_tone(features: Extractor) -> Floats:
    """Up to a thousand of its values; none if the feature set fails on it."""
    [[outcome]] = extract([features], [tone_request((0,))])
    values = outcome.row.values.ravel() if isinstance(outcome.row, Row) else np.zeros(0)
    return values[:: 1 + len(values) // 1000]


def _decode(workspace: Workspace, content: bytes) -> OwnModel:
    with open_zip(content) as archive:
        saved = msgspec.json.decode(archive.read(DESCRIPTION), type=Description)
        task = task_named(saved.task)
        features = tuple(_features(workspace, member) for member in saved.members)
        members = tuple(
            _fitted(workspace, member, archive.read(f"{number}.skops"), task, saved.classes)
            for number, member in enumerate(saved.members)
        )
    ear = Ear(features, saved.phrase_seconds, saved.clip_seconds)
    shares = tuple(each.share for each in saved.members)
    return OwnModel(ear, task, saved.classes, saved.families, members, shares)


def _features(workspace: Workspace, member: Member) -> Extractor:
    features = load_features(workspace, member.features, member.feature_params)
    if features.fingerprint == member.feature_fingerprint:
        then, now = np.array(member.test_tone), _test_tone(features)
        if then.shape == now.shape:
            # Another machine rounds otherwise, which can tip a few values of a built-in set.
            moved = np.abs(then - now) > 0.01 * (
                np.abs(then) + np.abs(then).sum() / (10 * len(then) + 1)
            )
            if moved.sum() <= (0 if features.libraries is None else len(then) // 10):
                return features
    raise InstbenchError(
        f"its features, {member.features}, have changed since it was fitted. Restore their code "
        "and the files that it reads, or run `instbench fit` again"
    )


def _fitted(
    workspace: Workspace, member: Member, content: bytes, task: Task, classes: tuple[str, ...]
) -> FittedModel:
    plugin = load_plugin(workspace, member.model, "model") if member.model_checksum else None
    if (plugin.code_checksum if plugin else "") != member.model_checksum:
        raise InstbenchError(
            f"the plugin {member.model} {'has changed' if plugin else 'is not here'}. Put the code "
            "that it was fitted with in recipes/, or run `instbench fit` again"
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimator = decode_estimator(content, plugin, workspace.cache)
    if any(each.category.__name__ == "InconsistentVersionWarning" for each in caught):
        log.warning(
            "%s was fitted with another scikit-learn. To be sure, fit it again.", member.name
        )
    definition = FeatureDefinition(
        member.features, member.feature_params, member.feature_fingerprint
    )
    return FittedModel(
        member.name, definition, task, classes, estimator, np.dtype(member.dtype).type
    )
