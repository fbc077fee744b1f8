"""The options that a version records, so that the next is made in the same way."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from instbench.data.rows import Header
from instbench.errors import InstbenchError, UsageError, count, unknown_name
from instbench.progress import log


def cleared_options(clear: str | Iterable[str] | None, choices: Iterable[str]) -> set[str]:
    """The options that `--clear` names, however they are typed."""
    texts = [clear] if isinstance(clear, str) else clear or ()
    names = {n.strip().lstrip("-").replace("-", "_") for text in texts for n in text.split(",")}
    known = {*choices, "all"}
    for unknown in sorted(names - known):
        dashed = (name.replace("_", "-") for name in known)
        raise UsageError(unknown_name("option to clear", unknown.replace("_", "-"), dashed))
    return known if "all" in names else names


def inherited_options(
    before: Header, types: Mapping[str, Any], overridden: Iterable[str]
) -> dict[str, Any]:
    """What an earlier version recorded, but for the options that are given or cleared now."""
    wanted = types.keys() - set(overridden)
    try:
        return {k: msgspec.convert(v, types[k]) for k, v in before.options.items() if k in wanted}
    except msgspec.ValidationError as error:
        raise InstbenchError(
            f"The options recorded in {before.name}@{before.version} are damaged: {error}. "
            "Give them again, with --clear all."
        ) from None


@contextmanager
def inheriting(before: Header, inherited: Mapping[str, Any]) -> Iterator[None]:
    """Say what is inherited. A failure says so too, as its cause may be an option not typed."""
    if not inherited:
        yield
        return
    options = " ".join(_as_typed(name, value) for name, value in inherited.items())
    note = f"As in {before.name}@{before.version}: {options} (--clear OPTION drops one)."
    try:
        yield
    except InstbenchError as error:
        error.args = (f"{error}\n{note}",)
        raise
    log.info("%s", note)


def _as_typed(name: str, value: object) -> str:
    option = "--" + name.replace("_", "-")
    if isinstance(value, dict):
        return f"{option} ({count(len(value), 'line')})"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{option} {shlex.quote(str(each))}" for each in values)
