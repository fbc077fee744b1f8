"""WAV, AIFF and their kin: a header, then a chunk of samples whose size may be wrong."""

import re
import struct
from typing import NamedTuple

from instbench.audio.checks import AudioError
from instbench.audio.containers.sizes import check_size
from instbench.audio.content import Content

FORMATS = {"wav", "w64", "aiff", "caf", "au"}


class Encoding(NamedTuple):
    """How to read samples that have no header, in libsndfile's terms."""

    rate: int
    channels: int
    subtype: str
    endian: str = "LITTLE"


class _Layout(NamedTuple):
    first_chunk: int
    header: struct.Struct  # A chunk's name and size.
    audio_name: bytes = b"data"
    alignment: int = 2
    preamble: int = 0  # Bytes of the audio chunk that precede its samples.
    size_counts_header: bool = False

    def read_header(self, content: Content, position: int) -> tuple[bytes, int, int] | None:
        """A chunk's name, and its body's start and size."""
        header = content.at(position, self.header.size)
        if len(header) < self.header.size:
            return None
        name, size = self.header.unpack(header)
        size = max(size - len(header), 0) if self.size_counts_header else size
        return name, position + len(header), size


_LAYOUTS = {
    **dict.fromkeys((b"RIFF", b"RF64", b"BW64"), _Layout(12, struct.Struct("<4sI"))),
    b"RIFX": _Layout(12, struct.Struct(">4sI")),
    b"FORM": _Layout(12, struct.Struct(">4sI"), b"SSND", preamble=8),
    b"caff": _Layout(8, struct.Struct(">4sQ"), alignment=1, preamble=4),
    b"riff": _Layout(40, struct.Struct("<4s12xQ"), alignment=8, size_counts_header=True),
}
_VORBIS_TAGS = (b"Og", b"Pg", b"Qg", b"og", b"pg", b"qg")
_PLAIN = struct.Struct("<4s4x8sIHHI4xHH4sI")
_EXTENSIBLE, _EXTENSIBLE_TAG = struct.Struct("<HHi6xH8xH"), 0xFFFE
_NOT_INTEGERS = {(3, 32): "FLOAT", (3, 64): "DOUBLE", (6, 8): "ALAW", (7, 8): "ULAW"}
_CHUNK_NAME = re.compile(rb"(?=[A-Za-z_][\w ]{3})")
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN", b"LIST", b"id3 ")
# Fewer stray bytes than this, or than this share of the audio, are an editor's litter.
_LITTER_BYTES, _LITTER_SHARE = 512, 0.02
_TRAILER_BYTES = 2**16


def _find(content: Content, layout: _Layout, wanted: bytes) -> tuple[int, int]:
    """Where a chunk's body starts and its declared size, or zeros if it is not found."""
    position = layout.first_chunk
    while chunk := layout.read_header(content, position):
        name, start, size = chunk
        if name == wanted:
            return start, size
        position = start + size + -size % layout.alignment if any(name) else len(content)
    return 0, 0


def wrapped_vorbis(wav: Content) -> Content | None:
    head = wav.at(0, 22)
    if head[12:16] != b"fmt " or head[20:] not in _VORBIS_TAGS:
        return None
    start, _ = _find(wav, _LAYOUTS[head[:4]], b"data")
    return wav.part(start + max(wav.at(start, _TRAILER_BYTES).find(b"OggS"), 0))


def extensible_samples(w64: Content) -> tuple[Content, Encoding] | None:
    """The samples of an extensible Wave64 file that libsndfile would wrongly take for integers."""
    header = w64.at(_find(w64, _LAYOUTS[b"riff"], b"fmt ")[0], _EXTENSIBLE.size)
    tag, channels, rate, bits, true_tag = _EXTENSIBLE.unpack(header.ljust(_EXTENSIBLE.size))
    start, size = _find(w64, _LAYOUTS[b"riff"], b"data")
    if tag != _EXTENSIBLE_TAG or (true_tag, bits) not in _NOT_INTEGERS or not start:
        return None
    return w64.part(start, start + size), Encoding(rate, channels, _NOT_INTEGERS[true_tag, bits])


def plain_samples(wav: Content) -> tuple[Content, Encoding] | None:
    """The samples of the commonest kind of file: 16 bits, after the 44-byte header, to its end."""
    if len(head := wav.at(0, _PLAIN.size)) < _PLAIN.size:
        return None
    riff, *kind, channels, rate, frame, bits, name, size = _PLAIN.unpack(head)
    if (riff, *kind, bits, name) != (b"RIFF", b"WAVEfmt ", 16, 1, 16, b"data"):
        return None
    if not (channels in (1, 2) and frame == 2 * channels and size == len(wav) - len(head)):
        return None
    return wav.part(len(head)), Encoding(rate, channels, "PCM_16")


def undeclared_samples(content: Content) -> Content | None:
    """All the samples, if a recorder stopped before it had updated their size. Raise if cut off."""
    head = content.at(0, 36)
    layout = _LAYOUTS.get(head[:4], _LAYOUTS[b"RIFX"])
    if head.startswith(b".snd"):
        start, size = int.from_bytes(head[4:8]), int.from_bytes(head[8:12])
    else:
        start, size = _find(content, layout, layout.audio_name)
    if head[12:16] == b"ds64" and start:
        size = int.from_bytes(head[28:36], "little")
    check_size(len(content) - start, size)
    end = start + max(size, layout.preamble)
    litter = max(_LITTER_BYTES, _LITTER_SHARE * size)
    if not start or len(content) - end <= litter:
        return None
    # Writers differ on whether to pad a chunk.
    if any(_is_trailer(content, layout, end + pad) for pad in (0, -size % layout.alignment)):
        return None
    after_padding = content.after_zeros(end)
    if len(content) - after_padding <= litter or _is_trailer(content, layout, after_padding):
        return None
    offset = int.from_bytes(content.at(start, 4)) if head.startswith(b"FORM") else 0
    return content.part(start + layout.preamble + offset, _start_of_last_chunks(content, layout))


def _is_trailer(content: Content, layout: _Layout, position: int) -> bool:
    """Whether a tag or another chunk starts here, and not more samples."""
    head = content.at(position, 12)
    if head[:4] == content.at(0, 4):
        raise AudioError("several files joined into one; split it, or export it again")
    name, start, size = layout.read_header(content, position) or (b"", 0, 0)
    return head.startswith(_TAGS) or (
        bool(_CHUNK_NAME.match(name)) and start + size <= len(content)
    )


def _start_of_last_chunks(content: Content, layout: _Layout) -> int:
    """The earliest place near the end from which chunks lead exactly to the end."""
    first = max(len(content) - _TRAILER_BYTES, 0)
    earliest = len(content)
    for name in reversed(list(_CHUNK_NAME.finditer(content.at(first, _TRAILER_BYTES)))):
        found, start, size = layout.read_header(content, first + name.start()) or (b"", 0, 0)
        if found == layout.audio_name:
            break
        if size and earliest in (start + size, start + size + -size % layout.alignment):
            earliest = first + name.start()
    return earliest
