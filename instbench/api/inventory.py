"""What a workspace offers. A broken file is listed with its fault, and no plugin is run."""

from pathlib import Path

from instbench.data.catalogue.entry import entry_files, read_entry
from instbench.data.catalogue.presence import audio_is_here
from instbench.data.manifest_store import manifest_files, read_header
from instbench.errors import InstbenchError
from instbench.evaluation.recipes import read_recipe, recipe_files
from instbench.features.registry import feature_sets
from instbench.models.registry import BUILT_IN_MODELS
from instbench.plugins import plugin_names
from instbench.text_tables import Table
from instbench.workspace import Workspace

Inventory = dict[str, list[dict[str, object]]]


def inventory() -> Inventory:
    """The datasets and their versions, the catalogue, the recipes, feature sets and models."""
    workspace = Workspace()
    datasets = manifest_files(workspace)
    features = feature_sets(workspace)
    models = {name: model.path.rpartition(".")[2] for name, model in BUILT_IN_MODELS.items()}
    models |= dict.fromkeys(plugin_names(workspace, "model"), "plugin")
    return {
        "datasets": [
            {"name": name, "version": version, **_dataset(path)}
            for name, versions in datasets.items()
            for version, path in versions.items()
        ],
        "catalogue": [
            {"name": name, **_entry(path), "here": _is_here(workspace, datasets.get(name, {}))}
            for name, path in entry_files(workspace).items()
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


def _entry(path: Path) -> dict[str, object]:
    try:
        entry = read_entry(path)
    except InstbenchError as error:
        return {"clips": None, "size": "", "license": "", "description": f"broken: {error}"}
    return {
        "clips": entry.clips,
        "size": entry.size,
        "license": entry.license or "not stated",
        "description": entry.description,
    }


def _is_here(workspace: Workspace, versions: dict[str, Path]) -> bool:
    return bool(versions) and audio_is_here(workspace, list(versions.values())[-1])


def _recipe(path: Path) -> str:
    try:
        recipe = read_recipe(path)
    except InstbenchError as error:
        return f"broken: {error}"
    return recipe.description or " + ".join(recipe.ensemble) or f"{recipe.features}, {recipe.model}"


def inventory_text(found: Inventory) -> str:
    return "\n\n".join(
        Table([kind, *list(entries[0])[1:]], [list(map(_cell, e.values())) for e in entries]).text()
        for kind, entries in found.items()
        if entries
    )


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else value
