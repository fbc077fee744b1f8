"""Ogg files: pages that are numbered, and that mark where each stream begins and ends."""

import struct
from itertools import pairwise

from instbench.audio.checks import truncated
from instbench.audio.content import Content

# The magic number, flags, stream, page number, and count of the lengths that follow.
_PAGE = struct.Struct("<4sxB8xII4xB")
_BEGINS, _ENDS = 2, 4
_SEARCH_BYTES = 2**20


def links(content: Content, strict: bool = True) -> list[Content]:
    """The files that were chained to make this one; decoders stop after the first.

    Unless `strict`, pages may be missing, as they are by design where a WAV file wraps them.
    """
    starts = [0]
    next_pages: dict[int, int] = {}  # For each stream that has begun and not ended.
    position = 0
    while (page := content.at(position, _PAGE.size + 255)).startswith(b"OggS"):
        _, flags, stream, number, count = _PAGE.unpack_from(page.ljust(_PAGE.size))
        if strict and flags & _BEGINS and position and not next_pages:
            starts.append(position)
        if strict and number > next_pages.get(stream, number):
            raise truncated("some of its pages are missing")
        if flags & _BEGINS or stream in next_pages:
            next_pages[stream] = number + 1
        position += _PAGE.size + count + sum(page[_PAGE.size : _PAGE.size + count])
        if position > len(content):
            raise truncated("its last page is incomplete")
        if flags & _ENDS:
            next_pages.pop(stream, None)
        if content.at(position, 4) != b"OggS":  # Perhaps a tag, between two files.
            position += max(content.at(position, _SEARCH_BYTES).find(b"OggS\0"), 0)
    if strict and next_pages:
        raise truncated("its last page is missing")
    if len(starts) == 1:
        return [content]
    return [content.part(start, end) for start, end in pairwise([*starts, len(content)])]
