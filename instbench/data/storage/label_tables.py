"""Knowing a dataset's label table or alias file by what it says.

No note of it exists if it was moved, or if the dataset was built on another machine or by 0.1.0.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from instbench.data.labels import label_key
from instbench.data.manifest_store import read_header
from instbench.errors import InstbenchError

# Exports and predictions list clips with labels too, and can be written again.
_OUR_HEADER = re.compile(
    rb"(path|file),(.*,)?(group,sha256,cv,holdout,grouped|prediction|label,(family,)?score)\b"
)
_SEPARATOR = re.compile(r'[,;\t|=]|":')
_SAMPLED_LINES, _ENOUGH_ROWS = 200, 5


class _Labelled(msgspec.Struct, gc=False):
    path: str
    label: str = ""


def describe_table(head: bytes, datasets: Sequence[Sequence[Path]]) -> str | None:
    """`head` is how a file starts, and `datasets` has the manifests of each, oldest first."""
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = head.decode("utf-16" if wide else "utf-8-sig", "replace")
    if "\0" in text or _OUR_HEADER.match(head):
        return None
    lines = text.splitlines()[:_SAMPLED_LINES]
    rows = [[cell.strip(" \"'{}") for cell in _SEPARATOR.split(line)] for line in lines]
    # A table of features has one cell of text in a row, and it is the clip's.
    rows = [row for row in rows if not all(re.fullmatch(r"-?\d+\.\d\S*", c) for c in row[1:])]
    neighbours = {pair for row in rows for pair in pairwise(map(label_key, row))}
    for versions in datasets if rows else ():
        # A damaged manifest is reported by the commands that need it.
        with suppress(InstbenchError, ValueError):
            headers = list(map(read_header, versions))
            aliases = {label_key(a): label_key(b) for h in headers for a, b in h.aliases.items()}
            if any(a != b and aliases.get(a) == b for a, b in neighbours):
                return f"holds the aliases of {headers[-1].name}"
            if sum(_labelled(rows, versions[-1], aliases)) >= min(_ENOUGH_ROWS, len(rows) / 2):
                return f"is a table of the labels of {headers[-1].name}"
    return None


def _labelled(rows: list[list[str]], manifest: Path, aliases: dict[str, str]) -> Iterator[bool]:
    """For each row, whether one cell names a clip, and another that clip's label."""
    named = {_stem(cell) for row in rows for cell in row}
    decode = msgspec.json.Decoder(_Labelled).decode
    with manifest.open("rb") as file:
        next(file)
        clips = map(decode, file)
        known = {(stem, label_key(c.label)) for c in clips if (stem := _stem(c.path)) in named}
    labels = {label for _, label in known}
    for row in rows:
        words = {label_key(word) for cell in row for word in (cell, *re.split("[+&]", cell))}
        stated = {aliases.get(word, word) for word in words} & labels
        yield any(
            (_stem(cell), label) in known and label_key(cell) != label
            for cell in row
            for label in stated
        )


def _stem(path: str) -> str:
    """A table may give a file with any folder, or without its extension."""
    name = path.replace("\\", "/").rpartition("/")[2].casefold()
    stem, _, extension = name.rpartition(".")
    return stem if stem and not extension.isdecimal() else name
