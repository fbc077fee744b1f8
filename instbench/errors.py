"""Expected failures, and the wording that their messages share."""

import difflib
from collections.abc import Iterable, Sequence
from importlib.util import find_spec


class InstbenchError(Exception):
    """The data or a check failed. The message names the cause and the next step."""

    exit_status = 1


class UsageError(InstbenchError):
    """The request itself is wrong, such as a name that does not exist."""

    exit_status = 2


class DoesNotFit(InstbenchError):
    """A recipe or a split can't be used on this dataset, though nothing is broken."""


class Unavailable(DoesNotFit):
    """The values can't be computed on this machine, so only stored ones will do."""


def require_neural(subject: str, libraries: Sequence[str]) -> None:
    """Without importing them."""
    if not all(map(find_spec, libraries)):
        raise Unavailable(
            f"{subject} needs the extra instbench[neural]. In a clone of instbench, run: "
            'pip install ".[neural]"'
        )


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> str:
    """Say that `name` does not exist, with the nearest choice and the others."""
    known = {choice.casefold(): choice for choice in sorted(choices)}
    nearest = difflib.get_close_matches(name.casefold(), known, n=1)
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    return f"Unknown {kind} {name!r}.{hint} Choices: {some(known.values(), 40) or 'none'}."


def some(items: Iterable[object], limit: int = 10) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 clip`, `1,455 clips`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
