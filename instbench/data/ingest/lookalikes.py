"""Class names that may be one class, found by shared keys and not by comparing every pair."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

# Words that begin alike say little: a bass is no bassoon, and a harp no harpsichord.
_SHORT_FORMS = {
    "sax": "saxophone",
    "vibes": "vibraphone",
    "glock": "glockenspiel",
    "synth": "synthesizer",
    "perc": "percussion",
    "cello": "violoncello",
    "gtr": "guitar",
    "vox": "voice",
    "elec": "electric",
}
# One letter more or less makes another word of a shorter one.
_SHORTEST_MISTYPED = 5
_LONGEST_MISTYPED = 100


def lookalikes(classes: Sequence[str]) -> list[tuple[str, ...]]:
    """Sets of names that differ in punctuation, word order, a short form or one slip."""
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for name in classes:
        for key in _keys(name):
            holders[key][name] = None
    # `alto sax` beside `saxophone` is one source's habit, not a finer class.
    for name in classes:
        words = _words(name)
        if len(words) > 1 and (whole := _SHORT_FORMS.get(words[-1])):
            holders[f"{name}\n"] = {n: None for n in holders[whole] if _words(n) == [whole]}
            holders[f"{name}\n"][name] = None
    return sorted({tuple(sorted(names)) for names in holders.values() if len(names) > 1})


def _words(name: str) -> list[str]:
    """`C#` is not `C`, and chords that were kept apart by their case stay apart."""
    words = re.findall(r"(?:[^\W_]|[#♯♭+°])+", name)
    return [word.casefold() if word.isalpha() and len(word) > 2 else word for word in words]


def _keys(name: str) -> Iterator[str]:
    words = [_SHORT_FORMS.get(word, word) for word in _words(name)]
    if not words:
        return
    yield " ".join(words)
    if all(word.isalpha() for word in words):
        yield "".join(words)
        yield " ".join(sorted(words))
    if len(name) > _LONGEST_MISTYPED:
        return
    for place, word in enumerate(words):
        if len(word) >= _SHORTEST_MISTYPED and word.isalpha():
            for cut in range(len(word)):
                yield " ".join([*words[:place], word[:cut] + word[cut + 1 :], *words[place + 1 :]])
