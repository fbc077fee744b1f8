"""A search over a pretrained model's layers. One table has them all, and settings pick columns."""

from collections.abc import Sequence
from typing import Any

from instbench.errors import UsageError
from instbench.evaluation.recipes import Recipe
from instbench.features import pretrained
from instbench.features.registry import JOINER

KEY = "layer"


def searched_layers(recipe: Recipe) -> list[int]:
    if pretrained.NAME not in recipe.features.split(JOINER):
        return []
    layers = recipe.grid.get(KEY, [])
    if not all(type(layer) is int for layer in layers):
        raise UsageError("In [grid], `layer` is a list of whole numbers, such as [1, 2, 3].")
    return layers


def with_layer(recipe: Recipe, layer: int | list[int]) -> dict[str, Any]:
    """The recipe's `feature_params`, with this in the place of any layer that they name."""
    params = recipe.feature_params
    if isinstance(own := params.get(pretrained.NAME), dict):
        return params | {pretrained.NAME: own | {KEY: layer}}
    return params | {KEY: layer}


def feature_params(recipe: Recipe) -> dict[str, Any]:
    layers = searched_layers(recipe)
    return with_layer(recipe, layers) if layers else recipe.feature_params


def columns_by_layer(recipe: Recipe, names: Sequence[str]) -> dict[int, frozenset[int]]:
    """For each layer, the columns that are its own or another feature set's."""
    joined = f"{pretrained.NAME}." * (JOINER in recipe.features)
    labels = {layer: joined + pretrained.layer_label(layer) for layer in searched_layers(recipe)}
    return {
        layer: frozenset(
            column
            for column, name in enumerate(names)
            if name.startswith(label) or not name.startswith(joined)
        )
        for layer, label in labels.items()
    }
