"""When two labels are one class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from instbench.errors import UsageError, unknown_name

_INVISIBLE = re.compile("[\\x00-\\x08\\x0e-\\x1b\\x7f\\u200b\\ufeff]")


def tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def label_key(text: str) -> str:
    """Equal for labels that differ only in case, spacing or Unicode form."""
    return tidy(text).casefold().replace(" ", "")


def one_spelling(texts: Iterable[str], preferred: Iterable[str] = ()) -> dict[str, str]:
    """Map each text to its class's spelling: a preferred one, else the commonest."""
    counts = Counter(texts)
    ranked = sorted(counts, key=lambda text: (counts[text], tidy(text)))
    chosen = {label_key(text): tidy(text) for text in [*ranked, *preferred]}
    return {text: chosen[label_key(text)] for text in counts}


def resolve_classes(wanted: Iterable[str], classes: Sequence[str]) -> tuple[str, ...]:
    """The classes that the user means, sorted and spelt as the dataset spells them."""
    known = {label_key(name): name for name in classes}
    names = [name for name in wanted if name.strip()]
    for name in names:
        if label_key(name) not in known:
            raise UsageError(unknown_name("class", name.strip(), classes))
    return tuple(sorted({known[label_key(name)] for name in names}))
