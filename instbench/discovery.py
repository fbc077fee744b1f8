"""Packages in which each file adds one kind of thing, such as a task, with no list to edit."""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from instbench.errors import UsageError, unknown_name


def members(package: str) -> list[str]:
    """The package's modules, without `base`, which says what each must offer."""
    folders = import_module(package).__path__
    return sorted({path.stem for f in folders for path in Path(f).glob("[a-z]*.py")} - {"base"})


@cache
def member(package: str, name: str, kind: str) -> ModuleType:
    if name not in (names := members(package)):
        raise UsageError(unknown_name(kind, name, names))
    return import_module(f"{package}.{name}")
