"""Whether a stored result still comes from the recipe that its name stands for."""

from msgspec.structs import replace

from instbench.errors import InstbenchError
from instbench.evaluation.recipes import Recipe, load_recipe, recipe_files
from instbench.evaluation.results import Result, is_superseded
from instbench.features.registry import JOINER, TABLE
from instbench.plugins import file_checksum
from instbench.workspace import Workspace


def feature_checksum(workspace: Workspace, recipe: Recipe) -> str | None:
    """Of the user's plugins and table that give the features; None if there are none here."""
    plugins = file_checksum(workspace, recipe.features)
    if TABLE not in recipe.features.split(JOINER):
        return plugins
    from instbench.features.outside import table_checksum

    table = table_checksum(workspace.root, recipe.feature_params)
    return table + (plugins or "") if table else plugins


def is_outdated(workspace: Workspace, result: Result) -> bool:
    """No plugin is run to find out."""
    if not (stored := result.definition):
        return False
    members = [member for _, member, _ in stored.leaves("")]
    features = zip(members, result.feature_checksum.split(","), strict=False)
    if any(was and feature_checksum(workspace, each) not in (None, was) for each, was in features):
        return True
    models = zip(members, result.model_checksum.split(","), strict=False)
    if any(was and file_checksum(workspace, each.model) not in (None, was) for each, was in models):
        return True
    files = recipe_files(workspace)
    if result.recipe not in files and is_superseded(workspace, result):
        return True
    # `--prior` runs a recipe under its name with a suffix.
    name = result.recipe if result.recipe in files else result.recipe.rpartition("+")[0]
    if name not in files or (name != result.recipe and not stored.prior):
        return False
    try:
        current = load_recipe(workspace, name)
    except InstbenchError:
        return True
    if name != result.recipe:
        current = replace(current, prior=stored.prior)
    return current.method != stored.method
