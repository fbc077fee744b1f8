"""MP3 and AAC files, which have no container: only tags, then frames that each state their size."""

import re

from instbench.audio.checks import truncated
from instbench.audio.containers.sizes import SLACK_BYTES
from instbench.audio.content import Content

MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MP2_KBPS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_SYNC = re.compile(
    rb"\xff(?=(?P<aac>[\xf0\xf1\xf8\xf9])|(?P<mp3>[\xe2-\xe7\xf2-\xf7\xfa-\xfd]))", re.DOTALL
)
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](....)(....)", re.DOTALL)
_HAS_FOOTER = 0x10
_SEARCH_BYTES = 2**20
# So many frames in a row don't happen by chance.
_CONVINCING_FRAMES = 5


def after_tags(content: Content) -> Content:
    """Without the ID3 tags at its start, and the zeros that pad them."""
    start = 0
    while (header := content.at(start, 10).ljust(10)).startswith(b"ID3"):
        start += 10 + sum(byte << 7 * i for i, byte in enumerate(header[:5:-1]))
        if header[5] & _HAS_FOOTER and content.at(start, 3) == b"3DI":
            start += 10
        if start > len(content):
            raise truncated("it ends inside its ID3 tag")
    # An MP4 file's first header begins with zeros.
    return content.part(
        start if content.at(start + 4, 4) == b"ftyp" else content.after_zeros(start)
    )


def first_frame(content: Content) -> tuple[str, int] | None:
    """The format and position of the first frame, after any junk or the end of a cut frame."""
    at_start = _SYNC.match(content.at(0, 2))
    if at_start and _count_frames(content, 0, 2) == 2:
        return str(at_start.lastgroup), 0
    for sync in _SYNC.finditer(content.at(0, _SEARCH_BYTES)):
        if _count_frames(content, sync.start(), _CONVINCING_FRAMES) == _CONVINCING_FRAMES:
            return str(sync.lastgroup), sync.start()
    return (str(at_start.lastgroup), 0) if at_start else None


def check_xing(mp3: Content) -> bool:
    """Raise if there is less than the first frame declares. True if it declares the whole file."""
    header = _XING.search(mp3.at(0, 64))
    if header is None:
        return False
    frames, size = int.from_bytes(header[1]), int.from_bytes(header[2])
    # Some encoders count tags in the size, so only missing frames prove anything.
    if len(mp3) + SLACK_BYTES < size and _count_frames(mp3, 0, frames) < frames:
        raise truncated(f"{len(mp3):,} of {size:,} bytes of audio")
    return size > 0.95 * len(mp3)  # FFmpeg distrusts a header that covers less.


def _count_frames(content: Content, position: int, enough: int) -> int:
    """How many whole frames of one kind follow each other from here."""
    kind = content.at(position, 2)
    for count in range(enough):
        header = content.at(position, 6)
        # The last bit of the kind says whether a frame has a checksum, and may vary.
        size = _frame_size(header) if len(header) == 6 and header[1] | 1 == kind[1] | 1 else 0
        position += size
        if size < len(header) or not size or position > len(content):
            return count
    return enough


def _frame_size(header: bytes) -> int:
    """0 unless this is the header of a frame of AAC, MP2 or MP3 that states its size."""
    sync = _SYNC.match(header)
    if sync is None:
        return 0
    if sync.lastgroup == "aac":
        is_plausible = header[2] >> 2 & 15 < 13  # The index of its sample rate.
        return int.from_bytes(header[3:]) >> 5 & 0x1FFF if is_plausible else 0
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    bit_rate, sample_rate, padding = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if layer == 1 or bit_rate in (0, 15) or sample_rate == 3:
        return 0
    is_mpeg1 = version == 3
    rate = (44100, 48000, 32000)[sample_rate] // {3: 1, 2: 2, 0: 4}[version]
    kbps = ((_MP2_KBPS if layer == 2 else MPEG1_KBPS) if is_mpeg1 else MPEG2_KBPS)[bit_rate - 1]
    samples = 1152 if is_mpeg1 or layer == 2 else 576
    return samples * kbps * 125 // rate + padding
