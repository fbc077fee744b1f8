"""Recipes: short TOML files that name features, a model and their parameters."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from instbench.errors import InstbenchError, UsageError, unknown_name
from instbench.features.registry import JOINER
from instbench.files import read_text, write_file
from instbench.workspace import Workspace, check_name

PRIOR_KINDS = ("uniform", "training", "estimated")
MAX_RECIPE_BYTES = 2**20
MAX_MEMBERS = 64
# An ensemble's other keys are its members' own.
_ENSEMBLE_KEYS = {
    *("ensemble", "weights", "members", "description", "classes", "prior", "slow"),
    *("designed_on", "tuned_on"),
}


class Recipe(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """See docs/recipes.md for each key."""

    description: str = ""
    task: str = "single"
    features: str = ""
    model: str = ""
    ensemble: tuple[str, ...] = ()
    weights: tuple[Annotated[float, Meta(gt=0, le=1e9)], ...] = ()
    # What the names in `ensemble` stood for when it was loaded. No file has this key.
    members: tuple["Recipe", ...] = ()
    standardise: bool | None = None
    classes: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    select: Literal["forward", "backward"] | None = None
    inner_folds: Annotated[int, Meta(ge=2, le=100)] = 3
    augment: Annotated[int, Meta(ge=0, le=100)] = 0
    remix: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    prior: str | dict[str, Annotated[float, Meta(ge=0)]] | None = None
    max_training_rows: int | None = None
    slow: bool = False
    designed_on: tuple[str, ...] = ()
    tuned_on: tuple[str, ...] = ()
    feature_params: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Meta(min_length=1)]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Here, as a result's recipe may be a stranger's.
        if not (self.ensemble or (self.features and self.model)):
            raise ValueError("a recipe needs `features` and `model`, or else `ensemble`")
        for key in ("weights", "members"):
            if (given := len(getattr(self, key))) not in (0, len(self.ensemble)):
                raise ValueError(f"`ensemble` names {len(self.ensemble)}, and `{key}` has {given}")
        if self.ensemble and (stray := msgspec.to_builtins(self).keys() - _ENSEMBLE_KEYS):
            raise ValueError(f"an ensemble takes no `{min(stray)}`. Put it in a member's recipe")

    def leaves(self, name: str, share: float = 1) -> Iterator[tuple[str, "Recipe", float]]:
        """The name, recipe and share of all that is fitted: itself, or its members' leaves."""
        if not self.members:
            yield name, self, share
            return
        weights = self.weights or [1] * len(self.members)
        for own, member, weight in zip(self.ensemble, self.members, weights, strict=True):
            prior, classes = self.prior or member.prior, member.classes or self.classes
            member = msgspec.structs.replace(member, prior=prior, classes=classes)
            yield from member.leaves(own, share * weight / sum(weights))

    @property
    def searches(self) -> bool:
        return bool(self.grid or self.select) or any(each.searches for each in self.members)

    @property
    def method(self) -> bytes:
        """Equal for recipes that differ only in their words and the order of their keys."""
        grid = list(self.grid.items())  # Its order breaks ties.
        words = {"description": "", "designed_on": (), "tuned_on": (), "max_training_rows": None}
        essence = msgspec.structs.replace(self, **words, slow=False, members=())
        own = msgspec.json.encode((essence, grid), order="sorted")
        return own + b"".join(member.method for member in self.members)


def recipe_files(workspace: Workspace) -> dict[str, Path]:
    """By name. A recipe in the workspace takes the place of a built-in one."""
    layers = reversed(workspace.layers("recipes"))
    files = {path.stem: path for layer in layers for path in layer.glob("[!.]*.toml")}
    return dict(sorted(files.items()))


def load_recipe(workspace: Workspace, name: str, within: tuple[str, ...] = ()) -> Recipe:
    files = recipe_files(workspace)
    if name not in files:
        raise UsageError(unknown_name("recipe", name, files))
    check_name(name, "recipe")
    return with_members(workspace, read_recipe(files[name]), (*within, name))


def with_members(workspace: Workspace, recipe: Recipe, within: tuple[str, ...]) -> Recipe:
    """An ensemble with its members' definitions and marks. `within` names it and its parents."""
    if not recipe.ensemble:
        return recipe
    members, fitted = [], 0
    for name in recipe.ensemble:
        if name in within:
            cycle = " -> ".join([*within[within.index(name) :], name])
            raise InstbenchError(f"An ensemble can't contain itself: {cycle}.")
        if name not in (files := recipe_files(workspace)):
            raise UsageError(unknown_name(f"member of {within[-1]}", name, files))
        if len(within) < MAX_MEMBERS:
            members.append(load_recipe(workspace, name, within))
            fitted += len(list(members[-1].leaves(name)))
        if not 0 < fitted <= MAX_MEMBERS:
            raise InstbenchError(f"{within[0]} is over the limit of {MAX_MEMBERS} members in all.")
    everyone = recipe, *members
    return msgspec.structs.replace(
        recipe,
        members=tuple(members),
        slow=any(each.slow for each in everyone),
        designed_on=tuple(dict.fromkeys(name for each in everyone for name in each.designed_on)),
        tuned_on=tuple(dict.fromkeys(name for each in everyone for name in each.tuned_on)),
    )


def read_recipe(path: Path) -> Recipe:
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise InstbenchError(f"{path} is over the limit for a recipe, 1 MiB.")
    try:
        document = msgspec.toml.decode(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InstbenchError(f"{path}: {error}.") from None
    return recipe_of(document, path, path.parent)


def recipe_of(document: Mapping[str, Any], where: object, folder: Path) -> Recipe:
    """Check a recipe's keys. A prior file's path starts from `folder`."""
    keys = set(Recipe.__struct_fields__) - {"members"}
    for key in sorted(set(document) - keys):
        raise InstbenchError(f"{where}: {unknown_name('key', key, keys)}")
    if isinstance(sets := document.get("features"), list | tuple) and sets:
        document = {**document, "features": JOINER.join(map(str, sets))}
    try:
        # Through JSON, so that a recipe read back from a result equals this one.
        content = msgspec.json.encode(dict(document), enc_hook=_plain)
        recipe = msgspec.json.decode(content, type=Recipe)
    except (ValueError, TypeError, RecursionError) as error:
        raise InstbenchError(f"{where}: {error}.") from None
    return with_prior(recipe, recipe.prior, folder) if isinstance(recipe.prior, str) else recipe


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, as in a grid from `logspace`."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"{value!r} is not text, a number or a list")
    return value.tolist()


def with_prior(recipe: Recipe, prior: str, folder: Path) -> Recipe:
    """Set a kind of prior, or a file's shares, which are then part of the recipe itself."""
    if prior in PRIOR_KINDS:
        return msgspec.structs.replace(recipe, prior=prior)
    if not (path := folder / prior).is_file():
        raise UsageError(f"{unknown_name('prior', prior, PRIOR_KINDS)} Or give a file.")
    from instbench.data.ingest.mappings import read_shares

    return msgspec.structs.replace(recipe, prior=read_shares(path))


def save_recipe(workspace: Workspace, name: str, recipe: Recipe) -> Path:
    path = workspace.root / "recipes" / f"{name}.toml"
    write_file(path, msgspec.toml.encode(recipe))
    return path


def check_new_name(workspace: Workspace, name: str) -> None:
    if check_name(name, "recipe").casefold() in map(str.casefold, recipe_files(workspace)):
        raise UsageError(f"There is already a recipe called {name}. Choose another name.")
