"""What a workspace offers. A broken file is listed with its fault, and no plugin is run."""

from pathlib import Path

from instbench.data.manifest_store import manifest_files, read_header
from instbench.errors import InstbenchError
from instbench.evaluation.recipes import read_recipe, recipe_files
from instbench.features.registry import BUILT_IN_FEATURES
from instbench.models.registry import BUILT_IN_MODELS
from instbench.plugins import plugin_names
from instbench.text_tables import Table
from instbench.workspace import Workspace

Inventory = dict[str, list[dict[str, object]]]


def inventory() -> Inventory:
    """The datasets and their versions, the recipes, the feature sets and the models."""
    workspace = Workspace()
    features = BUILT_IN_FEATURES | dict.fromkeys(plugin_names(workspace, "features"), "plugin")
    models = {name: model.path.rpartition(".")[2] for name, model in BUILT_IN_MODELS.items()}
    models |= dict.fromkeys(plugin_names(workspace, "model"), "plugin")
    return {
        "datasets": [
            {"name": name, "version": version, **_dataset(path)}
            for name, versions in manifest_files(workspace).items()
            for version, path in versions.items()
        ],
        "recipes": [
            {"name": n, "description": _recipe(p)} for n, p in recipe_files(workspace).items()
        ],
        "features": [{"name": name, "description": text} for name, text in features.items()],
        "models": [{"name": name, "description": text} for name, text in models.items()],
    }


def _dataset(path: Path) -> dict[str, object]:
    try:
        header = read_header(path)
    except InstbenchError as error:
        return {"clips": 0, "digest": f"broken: {error}"}
    return {"clips": header.clips, "digest": header.digest}


def _recipe(path: Path) -> str:
    try:
        recipe = read_recipe(path)
    except InstbenchError as error:
        return f"broken: {error}"
    return recipe.description or f"{recipe.features}, {recipe.model}"


def inventory_text(found: Inventory) -> str:
    return "\n\n".join(
        Table([kind, *list(entries[0])[1:]], [list(entry.values()) for entry in entries]).text()
        for kind, entries in found.items()
        if entries
    )
