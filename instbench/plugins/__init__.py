"""Users' own code: a Python file in recipes/, or an entry point of an installed package."""

import ast
import os
import symtable
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal

from instbench.errors import InstbenchError
from instbench.files import sha256
from instbench.parallel import new_ticket, once_per_worker
from instbench.plugins.importing import PREFIX, Code
from instbench.workspace import Workspace

# What a plugin file defines, and so what it offers.
Kind = Literal["features", "model"]
_ENTRY_POINT_GROUPS = {"features": "instbench.features", "model": "instbench.models"}


@dataclass(frozen=True)
class Plugin:
    """Where a function or class is. Each process loads it for itself, so it is never pickled."""

    # A file's stem in `code`, or else an installed module.
    module: str
    attribute: str
    code: Code | None
    code_checksum: str = ""
    # New for each use, as a data file that the code reads as it loads may have changed.
    ticket: str = field(default_factory=new_ticket)

    def load(self) -> Any:
        """The function or class, or with no `attribute` the module, in the calling process."""
        place = self.code.folder / f"{self.module}.py" if self.code else self.module
        try:
            if self.code:
                self.code.bring_forward()
                run = partial(self.code.run, self.module)
                module = once_per_worker(self.code.package, self.ticket, run)
            else:
                module = import_module(self.module)
            return attrgetter(self.attribute)(module) if self.attribute else module
        except (Exception, SystemExit) as error:
            raise _broken(place, error) from error


def _broken(place: object, error: BaseException) -> InstbenchError:
    return InstbenchError(f"The plugin {place} is broken: {explain(error)}")


def file_checksum(workspace: Workspace, name: str) -> str | None:
    """The `code_checksum` of a plugin in recipes/, found without running it; None if absent."""
    path = workspace.root / "recipes" / f"{name.partition(':')[0].removesuffix('.py')}.py"
    try:
        return _checksum(_sources(path).values())
    except (OSError, SyntaxError, ValueError):
        joined = [file_checksum(workspace, part) for part in name.split("+") if part != name]
        return sha256(repr(joined)) if any(joined) else None


def plugin_names(workspace: Workspace, kind: Kind | Literal["get_scene_embeddings"]) -> list[str]:
    """The plugins on offer, found without running any."""
    files = [path.stem for path in workspace.root.glob("recipes/*.py") if _defines(path, kind)]
    return sorted({*files, *_entry_points(kind)})


def load_plugin(workspace: Workspace, name: str, kind: Kind) -> Plugin | None:
    """`name` is a file's stem, `stem:attribute`, or an entry point. None if there is none."""
    stem, _, attribute = name.partition(":")
    files = {path.stem: path for path in workspace.root.glob("recipes/*.py")}
    path = files.get(stem.removesuffix(".py"))
    if path:
        plugin = _file_plugin(path, attribute or kind)
        plugin.load()
        return plugin
    if entry := _entry_points(kind).get(name):
        plugin = Plugin(entry.module, entry.attr or "", None)
        plugin.load()
        return replace(plugin, code_checksum=sha256(entry.value + _package_checksum(entry.module)))
    return None


def find_module(workspace: Workspace, name: str, functions: Iterable[str]) -> Plugin | None:
    """A file in recipes/, or an installed module, that has these functions."""
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    if (path := workspace.root / "recipes" / f"{name}.py").is_file():
        plugin = _file_plugin(path, "")
    elif (top := name.partition(".")[0]) not in sys.stdlib_module_names and find_spec(top):
        plugin = Plugin(name, "", None)
    else:
        return None
    if not all(hasattr(plugin.load(), function) for function in functions):
        return None
    return plugin if plugin.code else replace(plugin, code_checksum=_package_checksum(name))


def _file_plugin(path: Path, attribute: str) -> Plugin:
    path = path.absolute()
    try:
        sources = _sources(path)
    except (OSError, SyntaxError, ValueError) as error:
        raise _broken(path, error) from error
    package = PREFIX + sha256(os.fsencode(f"{path}:{attribute}"))[:12]
    code = Code(package, path.parent, sources)
    return Plugin(path.stem, attribute, code, _checksum(sources.values()))


def explain(error: BaseException) -> str:
    """An error from a user's code in one line, with the plugin's line if there is one."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent.name == "recipes"]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _entry_points(kind: str) -> dict[str, Any]:
    from importlib.metadata import entry_points

    group = _ENTRY_POINT_GROUPS.get(kind)
    return {entry.name: entry for entry in entry_points(group=group)} if group else {}


def _defines(path: Path, name: str) -> bool:
    try:
        return name in symtable.symtable(path.read_text("utf-8-sig"), "", "exec").get_identifiers()
    except (SyntaxError, ValueError):
        return False


def _sources(path: Path) -> dict[Path, bytes]:
    """The file, and the files beside it that it imports, directly or not."""
    sources, contents = [path], {}
    for source in sources:
        contents[source] = source.read_bytes()
        for node in ast.walk(ast.parse(contents[source], source.name)):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in (module.partition(".")[0] for module in modules):
                local = [
                    *path.parent.glob(f"{top}.py"),
                    *sorted(path.parent.glob(f"{top}/**/*.py")),
                ]
                sources += [file for file in local if file not in sources]
    return contents


def _package_checksum(module: str) -> str:
    """Of all the code in the package that holds an imported module."""
    package = sys.modules[module.partition(".")[0]]
    folders = getattr(package, "__path__", [])
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    return _checksum(file.read_bytes() for file in files or [Path(package.__file__ or "")])


def _checksum(contents: Iterable[bytes]) -> str:
    # Line endings differ between checkouts of the same code.
    return sha256(b"\0".join(content.replace(b"\r\n", b"\n") for content in contents))
