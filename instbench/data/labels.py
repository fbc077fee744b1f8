"""When two labels are one class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from instbench.errors import UsageError, some, unknown_name

_INVISIBLE = re.compile("[\\x00-\\x08\\x0e-\\x1b\\x7f\\u200b\\ufeff]")


def tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def case_key(text: str) -> str:
    """Equal for labels that differ only in spacing or Unicode form."""
    return tidy(text).replace(" ", "")


def label_key(text: str) -> str:
    """Equal for labels that differ only in case, spacing or Unicode form."""
    return tidy(text).casefold().replace(" ", "")


def loose_key(text: str) -> str:
    """Two publishers write `French horn` and `french_horn`."""
    return re.sub(r"(?<=\w)[_-](?=\w)", "", label_key(text))


def case_twins(classes: Iterable[str]) -> set[str]:
    """The keys of the classes that only letter case tells from another, as `CM7` from `Cm7`."""
    return {key for key, number in Counter(map(label_key, classes)).items() if number > 1}


def one_spelling(
    texts: Iterable[str], preferred: Iterable[str] = (), key: Callable[[str], str] = label_key
) -> dict[str, str]:
    """Map each text to its class's spelling: a preferred one, else the commonest."""
    counts = Counter(texts)
    ranked = sorted(counts, key=lambda text: (counts[text], tidy(text)))
    chosen = {key(text): tidy(text) for text in [*ranked, *preferred]}
    return {text: chosen[key(text)] for text in counts}


def finder(names: Iterable[str]) -> Callable[[str], list[str]]:
    """A function that gives the names a text may mean. Case counts only where it matches."""
    exact, loose = defaultdict(list), defaultdict(list)
    for name in sorted(names):
        exact[case_key(name)].append(name)
        loose[label_key(name)].append(name)
    return lambda text: exact.get(case_key(text)) or loose.get(label_key(text), [])


def resolve_classes(wanted: Iterable[str], classes: Sequence[str]) -> tuple[str, ...]:
    """The classes that the user means, sorted and spelt as the dataset spells them."""
    find = finder(classes)
    return tuple(sorted({only_one("class", n, find(n), classes) for n in wanted if n.strip()}))


def only_one(kind: str, text: str, found: Sequence[str], choices: Iterable[str]) -> str:
    """The one name that a `finder` found for the user's text."""
    if not found:
        raise UsageError(unknown_name(kind, text.strip(), choices))
    if len(found) > 1:
        raise UsageError(f"{text.strip()!r} could be any of {some(found)}. Match its letter case.")
    return found[0]
