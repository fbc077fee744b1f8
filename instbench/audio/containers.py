"""What a file's own bytes say: its format, and whether all of it is there.

The decoders return part of a truncated file without complaint, so its headers are checked here.
"""

import re
import struct

from instbench.audio.checks import AudioError, truncated

_SIGNATURES = re.compile(
    rb"""(?P<wav>(RIFF|RIFX|RF64|BW64)....WAVE)
    | (?P<flac>fLaC)
    | (?P<opus>OggS.{24}OpusHead)
    | (?P<ogg>OggS)
    | (?P<aiff>FORM....AIF[FC])
    | (?P<m4a>....(ftyp|moov|mdat|wide))
    | (?P<caf>caff)
    | (?P<au>\.snd)
    | (?P<w64>riff\x2e\x91\xcf\x11)
    | (?P<wma>\x30\x26\xb2\x75)
    | (?P<webm>\x1a\x45\xdf\xa3)
    | (?P<wv>wvpk)
    | (?P<aac>\xff[\xf0\xf1\xf8\xf9])
    | (?P<mp3>\xff[\xe2-\xe7\xf2-\xf7\xfa-\xfd])""",
    re.DOTALL | re.VERBOSE,
)

# By magic number: where the chunks start, a chunk's header, the audio chunk, and the alignment.
_CHUNKED = {
    b"RIFF": (12, "<4sI", b"data", 2),
    b"RIFX": (12, ">4sI", b"data", 2),
    b"RF64": (12, "<4sI", b"data", 2),
    b"BW64": (12, "<4sI", b"data", 2),
    b"FORM": (12, ">4sI", b"SSND", 2),
    b"caff": (8, ">4sQ", b"data", 1),
    b"riff": (40, "<4s12xQ", b"data", 8),
}
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# A writer that can't seek declares about 2 or 4 GiB. No file that we accept is that large.
_UNKNOWN_SIZE = 0x7F000000
# Some writers count the header as audio.
_SLACK_BYTES = 64


def identify(data: bytes) -> tuple[str, bytes]:
    """The format, and the audio without any tag or wrapper that precedes it."""
    if not data:
        raise AudioError("empty file; copy or download it again")
    if data.startswith(b"version https://git-lfs"):
        raise AudioError("a Git LFS pointer, not audio; run `git lfs pull` in its repository")
    body = _after_id3(data)
    signature = _SIGNATURES.match(body)
    if signature is None and data.startswith(b"ID3"):
        return "mp3", body  # Its decoder searches for the first frame.
    if signature is None:
        raise AudioError("not audio in a supported format; convert it to WAV or FLAC")
    if signature.lastgroup == "wav" and _holds_vorbis(body):
        return "ogg", body[body.find(b"OggS", _audio_chunk(body)[0]) :]
    return str(signature.lastgroup), body


def _after_id3(data: bytes) -> bytes:
    start = 0
    while data.startswith(b"ID3", start):
        size = sum(byte << 7 * i for i, byte in enumerate(data[start + 6 : start + 10][::-1]))
        start += 10 + size
        if start > len(data):
            raise truncated("it ends inside its ID3 tag")
    # Zeros may pad the start of an MP3, but they belong to an M4A's first header.
    return data if _SIGNATURES.match(data) else data[start:].lstrip(b"\0")


def _holds_vorbis(wav: bytes) -> bool:
    return wav[12:16] == b"fmt " and wav[20:22] in (b"Og", b"Pg", b"Qg", b"og", b"pg", b"qg")


def _audio_chunk(data: bytes) -> tuple[int, int]:
    """Where the audio starts and its declared size, or zeros if the chunks don't lead there."""
    position, header, audio_name, alignment = _CHUNKED[data[:4]]
    header_size = struct.calcsize(header)
    while position + header_size <= len(data):
        name, size = struct.unpack_from(header, data, position)
        position += header_size
        if data.startswith(b"riff"):
            size = max(size - header_size, 0)  # Wave64's sizes include the header.
        if name == audio_name:
            is_rf64 = data[12:16] == b"ds64"
            return position, int.from_bytes(data[28:36], "little") if is_rf64 else size
        position += size + -size % alignment
    return 0, 0


def check_complete(format: str, data: bytes) -> None:
    """Raise if the file ends before its headers say that it should."""
    if data[:4] in _CHUNKED:
        _check_size(data, *_audio_chunk(data))
    elif format == "au":
        _check_size(data, int.from_bytes(data[4:8]), int.from_bytes(data[8:12]))
    elif format == "mp3":
        _check_size(data, 0, _xing_size(data))
    elif format == "wma" and (start := data.find(_ASF_PROPERTIES)) > 0:
        _check_size(data, 0, int.from_bytes(data[start + 40 : start + 48], "little"))
    elif format in ("ogg", "opus"):
        _check_last_page(data)


def states_duration(format: str, data: bytes) -> bool:
    """False where FFmpeg can only guess the duration from the bit rate."""
    if format == "mp3":
        return _xing_size(data) > 0.95 * len(data)  # It distrusts a header that covers less.
    return format not in ("aac", "wav")


def _check_size(data: bytes, start: int, declared: int) -> None:
    present = len(data) - start
    if present + _SLACK_BYTES < declared < _UNKNOWN_SIZE:
        raise truncated(f"{present:,} of {declared:,} bytes of audio")


def _xing_size(mp3: bytes) -> int:
    """The size declared in an MP3's first frame, or 0."""
    header = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", mp3[:64], re.DOTALL)
    return int.from_bytes(header[1]) if header else 0


def _check_last_page(ogg: bytes) -> None:
    page = ogg.rfind(b"OggS\0")
    lengths = page + 27
    segments = int.from_bytes(ogg[lengths - 1 : lengths])
    if lengths + segments + sum(ogg[lengths : lengths + segments]) > len(ogg):
        raise truncated("its last page is incomplete")
