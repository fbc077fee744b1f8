"""Users' own code: a Python file in recipes/, or an entry point of an installed package."""

import ast
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from instbench.errors import InstbenchError
from instbench.files import sha256
from instbench.workspace import Workspace

# What a plugin file defines, and so what it offers.
Kind = Literal["features", "model"]
_ENTRY_POINT_GROUPS = {"features": "instbench.features", "model": "instbench.models"}

_helper_modules: set[str] = set()


@dataclass(frozen=True)
class Plugin:
    target: Callable[..., Any]
    code_checksum: str

    def load(self) -> Callable[..., Any]:
        """The function or class, in whichever process calls this."""
        return self.target


def file_checksum(workspace: Workspace, name: str) -> str | None:
    """The `code_checksum` of a plugin in recipes/, found without running it; None if absent."""
    path = workspace.root / "recipes" / f"{name.partition(':')[0].removesuffix('.py')}.py"
    try:
        return _checksum(_sources(path))
    except (OSError, SyntaxError, ValueError):
        return None


def plugin_names(workspace: Workspace, kind: Kind) -> list[str]:
    """The plugins on offer, found without running any."""
    files = [path.stem for path in workspace.root.glob("recipes/*.py") if _defines(path, kind)]
    return sorted({*files, *_entry_points(kind)})


def load_plugin(workspace: Workspace, name: str, kind: Kind) -> Plugin | None:
    """`name` is a file's stem, `stem:attribute`, or an entry point. None if there is none."""
    stem, _, attribute = name.partition(":")
    files = {path.stem: path for path in workspace.root.glob("recipes/*.py")}
    path = files.get(stem.removesuffix(".py"))
    try:
        if path:
            sources = _sources(path)
            return Plugin(getattr(_run_file(path, sources), attribute or kind), _checksum(sources))
        if entry := _entry_points(kind).get(name):
            target = entry.load()
            return Plugin(target, sha256(entry.value + _checksum(_package_files(entry.module))))
    except (Exception, SystemExit) as error:
        raise InstbenchError(f"The plugin {path or name} is broken: {explain(error)}") from error
    return None


def explain(error: BaseException) -> str:
    """An error from a user's code in one line, with the plugin's line if there is one."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).parent.name == "recipes"]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _entry_points(kind: Kind) -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=_ENTRY_POINT_GROUPS[kind])}


def _defines(path: Path, name: str) -> bool:
    import symtable

    try:
        return name in symtable.symtable(path.read_text("utf-8-sig"), "", "exec").get_identifiers()
    except (SyntaxError, ValueError):
        return False


def _sources(path: Path) -> list[Path]:
    """The file, and the files beside it that it imports, directly or not."""
    sources = [path]
    for source in sources:
        for node in ast.walk(ast.parse(source.read_bytes(), source.name)):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in (module.partition(".")[0] for module in modules):
                local = [
                    *path.parent.glob(f"{top}.py"),
                    *sorted(path.parent.glob(f"{top}/**/*.py")),
                ]
                sources += [file for file in local if file not in sources]
    return sources


def _package_files(module: str) -> list[Path]:
    package = sys.modules[module.partition(".")[0]]
    folders = getattr(package, "__path__", [])
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    return files or [Path(package.__file__ or "")]


def _checksum(files: list[Path]) -> str:
    # Line endings differ between checkouts of the same code.
    return sha256(b"\0".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files))


def _run_file(path: Path, sources: list[Path]) -> ModuleType:
    """Run the current source, never stale bytecode, so that workers can be sent it by value."""
    import cloudpickle

    for name in _helper_modules:
        sys.modules.pop(name, None)
    _helper_modules.clear()
    module = ModuleType(f"instbench_plugin_{path.stem}")
    module.__file__ = str(path)
    known = set(sys.modules)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = was_off
    own_files = set(map(str, sources))
    for name in set(sys.modules) - known:
        if getattr(sys.modules[name], "__file__", None) in own_files:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            _helper_modules.add(name)
    return module
