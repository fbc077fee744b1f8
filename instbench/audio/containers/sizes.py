"""Containers whose headers state how many bytes they should have."""

from instbench.audio.checks import truncated
from instbench.audio.content import Content

# Some writers count the header as audio.
SLACK_BYTES = 64
_HEADER_BYTES = 2**16
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def check_size(present: int, declared: int) -> None:
    if present + SLACK_BYTES < declared and not _is_placeholder(declared):
        raise truncated(f"{present:,} of {declared:,} bytes of audio")


def _is_placeholder(size: int) -> bool:
    """A writer that can't seek declares about 2 GiB, 4 GiB, or the most that the field holds."""
    return 0x7F000000 <= size <= 0x80001000 or 0xFF000000 <= size <= 2**32 or size >= 2**55


def check_complete(format: str, content: Content) -> None:
    if format in _DECLARED_SIZES:
        check_size(len(content), _DECLARED_SIZES[format](content))


def _asf_size(content: Content) -> int:
    _, _, properties = content.at(0, _HEADER_BYTES).partition(_ASF_PROPERTIES)
    return int.from_bytes(properties[24:32], "little")


def _avi_size(content: Content) -> int:
    return int.from_bytes(content.at(4, 4), "little")


def _matroska_size(content: Content) -> int:
    header, _, segment = content.at(0, 256).partition(_MATROSKA_SEGMENT)
    # The first set bit gives the number's width, and all ones after it mean unknown.
    width = 9 - int.from_bytes(segment[:1]).bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(segment[:width]) & unknown
    return 0 if size == unknown else len(header) + size


def _mp4_size(content: Content) -> int:
    """Where the last box of media data ends."""
    position = end = 0
    while len(header := content.at(position, 16)) == 16:
        size = int.from_bytes(header[:4])
        size = int.from_bytes(header[8:]) if size == 1 else size
        if size < 8:
            break
        position += size
        end = position if header[4:8] == b"mdat" else end
    return end


_DECLARED_SIZES = {"wma": _asf_size, "avi": _avi_size, "webm": _matroska_size, "m4a": _mp4_size}
