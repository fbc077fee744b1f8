"""A feature set that a Python program passes, known by its code and all that the code refers to.

Pickle would know a function of an imported module by its name alone, and a worker would import the
module afresh: neither sees that it was redefined, or that one of its globals was changed.
"""

import hashlib
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from instbench.data.dataset import Dataset
from instbench.features.adapters import adapt
from instbench.features.extractor import Extractor, fingerprint_of
from instbench.features.joining import join
from instbench.features.loading import share_out
from instbench.features.store import resolve_features
from instbench.parallel import new_ticket

_LIBRARY_FOLDERS = (
    *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
    str(Path(__file__).parents[1]),
)
# What Python itself keeps in a class or a module.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "_abc_impl", "__slotnames__", "__firstlineno__", "__builtins__"),
    *("__spec__", "__loader__", "__cached__", "__warningregistry__", "__dataclass_fields__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__"),
}


def given_features(dataset: Dataset, wanted: Any, params: Mapping[str, Any]) -> Extractor:
    """From a name, a function, or a list of those to join."""
    if isinstance(wanted, str):
        return resolve_features(dataset, wanted, params, trusted=True)
    if not isinstance(wanted, list | tuple) or not wanted:
        return extractor_of(wanted, params)
    shares = share_out([_name_of(each) for each in wanted], params)
    return join(
        [given_features(dataset, *each) for each in zip(wanted, shares, strict=True)], params
    )


def _name_of(target: Any) -> str:
    return target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)


def extractor_of(target: Any, params: Mapping[str, Any]) -> Extractor:
    """`target` is a function, or a class or an object with `transform`."""
    name = _name_of(target)
    features = adapt(name, "", parcel := _Parcel(target), params)
    describer = _Describer()
    try:
        describer.dump((target, sorted(features.params.items())))
    except Exception:
        # It holds something opaque, such as a lock or a session: nothing tells it from another.
        unique = fingerprint_of(new_ticket())
        return replace(features, fingerprint=unique, runs_on="this thread", worth_storing=False)
    if not describer.tied_to_this_process:
        with suppress(Exception):
            parcel.pack(describer.own_modules)
    return replace(
        features,
        fingerprint=fingerprint_of(name, describer.digest.hexdigest()),
        runs_on=features.runs_on if parcel.packed else "this thread",
    )


class _Parcel:
    """Gives the object itself here, and in a worker a copy of it as it was when packed."""

    def __init__(self, target: Any) -> None:
        self.target, self.packed = target, b""

    def __call__(self) -> Any:
        return self.target

    def pack(self, own_modules: set[str]) -> None:
        with ExitStack() as stack:
            for name in own_modules - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            self.packed = cloudpickle.dumps(self.target)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.packed:
            raise pickle.PicklingError(f"{self.target!r} can't be pickled")
        return _Received, (self.packed,)


class _Received:
    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @cached_property
    def target(self) -> Any:
        return pickle.loads(self.packed)

    def __call__(self) -> Any:
        return self.target


class _Describer(pickle.Pickler):
    """Hashes an object: libraries' code by name, and the user's own by content."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.own_modules: set[str] = set()
        self.tied_to_this_process = False
        super().__init__(SimpleNamespace(write=self.digest.update), protocol=5)

    def persistent_id(self, thing: Any) -> Any:
        # The order of a set of strings changes from one process to the next.
        is_set = type(thing) in (set, frozenset) and all(type(item) is str for item in thing)
        return repr(sorted(thing)) if is_set else None

    def reducer_override(self, thing: Any) -> Any:
        content = self._content(thing)
        # As an object's state, which may refer back to the object.
        return NotImplemented if content is None else (list, (), content)

    def _content(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            names = thing.co_names, thing.co_varnames, thing.co_freevars, thing.co_argcount
            return thing.co_code, thing.co_consts, thing.co_exceptiontable, names
        if isinstance(thing, ModuleType):
            own = self._is_own(thing.__name__)
            return thing.__name__, _members(thing) if own else None
        if isinstance(thing, FunctionType):
            return self._function(thing)
        if isinstance(thing, type) and self._is_own(thing.__module__):
            return thing.__name__, thing.__bases__, _members(thing)
        if isinstance(thing, property):
            return thing.fget, thing.fset
        if isinstance(thing, staticmethod | classmethod):
            return (thing.__func__,)
        if hasattr(type(thing), "cache_info") and self._is_own(thing.__module__):
            self.tied_to_this_process = True  # functools.cache pickles by name.
            return (thing.__wrapped__,)
        return None

    def _function(self, function: FunctionType) -> Any:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        bound = function.__code__, cells, function.__defaults__, function.__kwdefaults__
        if not self._is_own(function.__globals__.get("__name__", "__main__")):
            # A library's wrapper of the user's code, or a closure that a library made.
            is_local = "<" in function.__qualname__ or self._is_own(function.__module__)
            return bound if is_local else None
        names = sorted(set(_names(function.__code__)))
        used = [
            (name, function.__globals__[name]) for name in names if name in function.__globals__
        ]
        imported = [
            sys.modules[name]
            for name in names
            if name in sys.modules and name not in function.__globals__ and self._is_own(name)
        ]
        self.tied_to_this_process |= bool(imported)
        return bound, used, imported, vars(function)

    def _is_own(self, name: str) -> bool:
        if name == "__main__" or name not in sys.modules:
            return True
        file = getattr(sys.modules[name], "__file__", None) or ""
        if own := file.endswith(".py") and not file.startswith(_LIBRARY_FOLDERS):
            self.own_modules.add(name)
        return own


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _members(holder: ModuleType | type | Callable[..., Any]) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in vars(holder).items() if name not in _BOOKKEEPING]
