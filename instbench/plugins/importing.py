"""Running a plugin's files as a package of their own, so that workspaces never share a helper.

`import helper` in those files is redirected into that package, wherever the statement stands.
"""

import builtins
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

PREFIX = "instbench_plugin_"


@dataclass(frozen=True)
class Code:
    """Source files, which travel with their place: a worker may be on another machine."""

    package: str
    folder: Path
    files: Mapping[Path, bytes]

    def run(self, stem: str) -> ModuleType:
        """Run a file and its helpers anew, from their source and never from stale bytecode."""
        import cloudpickle

        for name in [name for name in list(sys.modules) if name.startswith(self.package)]:
            del sys.modules[name]
        _FINDER.packages[self.package] = self
        self.bring_forward()
        # Other processes can't import the package, yet a model may send them its own objects.
        cloudpickle.register_pickle_by_value(import_module(self.package))
        return import_module(f"{self.package}.{stem}")

    def bring_forward(self) -> None:
        """Serve imports that bypass the statement, such as pickle's, from this folder."""
        while _FINDER.aliases:
            sys.modules.pop(_FINDER.aliases.pop(), None)
        _FINDER.foremost = self
        if _FINDER not in sys.meta_path:
            sys.meta_path.append(_FINDER)

    def locate(self, name: str) -> Path | None:
        """The file of a module or package in the folder, or the folder of a bare package."""
        base = self.folder.joinpath(*name.split(".")) if name else self.folder
        for file in (base / "__init__.py", base.with_name(f"{base.name}.py")) if name else ():
            if file in self.files or os.path.isfile(file):
                return file
        holds_code = any(base in file.parents for file in self.files) or any(base.glob("*.py"))
        return base if holds_code else None

    def owns(self, name: str) -> bool:
        """An installed module comes first, so that recipes/librosa.py can import librosa."""
        top = name.partition(".")[0]
        return bool(top and self.locate(top)) and not _is_installed(top)

    def redirect(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level or not self.owns(name):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{name.partition('.')[0]}"]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if not module.__name__.startswith(PREFIX):
            sys.modules[module.__name__] = import_module(f"{self.package}.{module.__name__}")
            _FINDER.aliases.append(module.__name__)
        elif (file := self.locate(module.__name__.partition(".")[2])) and file.suffix == ".py":
            own_builtins = vars(builtins) | {"__import__": self.redirect}
            vars(module).update(__file__=str(file), __builtins__=own_builtins)
            source = self.files[file] if file in self.files else file.read_bytes()
            exec(compile(source, file, "exec"), vars(module))


def _is_installed(top: str) -> bool:
    if top in sys.modules:
        origin = getattr(sys.modules[top], "__file__", "built-in")
    else:
        origin = getattr(find_spec(top), "origin", None)
    return bool(origin) and "recipes" not in Path(origin or "").parts[-3:-1]


class _Finder:
    """Asked last, for the modules that Python's own finders don't know."""

    def __init__(self) -> None:
        self.packages: dict[str, Code] = {}
        self.foremost: Code | None = None
        self.aliases: list[str] = []

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        top, _, inner = name.partition(".")
        if code := self.packages.get(top):
            file = code.locate(inner)
        elif (code := self.foremost) and (not inner or top in self.aliases):
            file = code.locate(name)
        else:
            return None
        if not file:
            return None
        is_package = file.suffix != ".py" or file.name == "__init__.py"
        return ModuleSpec(name, code, origin=str(file), is_package=is_package)  # type: ignore[arg-type]


_FINDER = _Finder()
