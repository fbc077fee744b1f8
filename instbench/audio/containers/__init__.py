"""What a file's own bytes say: its format, where its audio lies, and whether all of it is there.

The decoders return part of a truncated file without complaint, so its headers are checked here.
"""

import re
from typing import NamedTuple

from instbench.audio.checks import AudioError
from instbench.audio.containers import chunks, mpeg, ogg, sizes
from instbench.audio.content import Content

_SIGNATURES = re.compile(
    rb"""(?P<wav>(RIFF|RIFX|RF64|BW64)....WAVE)
    | (?P<flac>fLaC)
    | (?P<opus>OggS.{24}OpusHead)
    | (?P<ogg>OggS)
    | (?P<aiff>FORM....AIF[FC])
    | (?P<m4a>....(ftyp|moov|mdat|wide)|\0...(free|skip|pnot))
    | (?P<caf>caff)
    | (?P<au>\.snd)
    | (?P<w64>riff\x2e\x91\xcf\x11)
    | (?P<wma>\x30\x26\xb2\x75)
    | (?P<webm>\x1a\x45\xdf\xa3)
    | (?P<wv>wvpk)
    | (?P<avi>RIFF....AVI\x20)
    | (?P<flv>FLV\x01)
    | (?P<mpeg>\0\0\x01\xba)
    | (?P<mpegts>(G.{187}){4}|(....G.{187}){4})""",
    re.DOTALL | re.VERBOSE,
)
_SIGNATURE_BYTES = 768
# FFmpeg guesses these formats' durations, from the bit rate or from time stamps.
_NO_DURATION = {"aac", "wav", "aiff", "avi", "flv", "mpeg", "mpegts"}


class Container(NamedTuple):
    format: str
    parts: list[Content]  # Each can be decoded alone. Only a chained Ogg file has several.
    states_duration: bool = True
    all_samples: Content | None = None  # Where the header declares only some of them.
    encoding: chunks.Encoding | None = None  # Where the parts are samples with no header.


def examine(content: Content) -> Container:
    """Raise if the content isn't audio, or ends before its headers say that it should."""
    if plain := chunks.plain_samples(content):
        return Container("wav", [plain[0]], encoding=plain[1])
    head = content.at(0, _SIGNATURE_BYTES)
    if not head:
        raise AudioError("empty file; copy or download it again")
    if head.startswith(b"version https://git-lfs"):
        raise AudioError("a Git LFS pointer, not audio; run `git lfs pull` in its repository")
    signature = _SIGNATURES.match(head)
    if signature is None:
        content = mpeg.after_tags(content)
        signature = _SIGNATURES.match(content.at(0, _SIGNATURE_BYTES))
    if signature is None:
        return _bare_frames(content, tagged=head.startswith(b"ID3"))

    format = str(signature.lastgroup)
    if format in ("ogg", "opus"):
        return Container(format, ogg.links(content))
    if format == "wav" and (vorbis := chunks.wrapped_vorbis(content)):
        return Container("ogg", ogg.links(vorbis, strict=False))
    states_duration = format not in _NO_DURATION
    if format in chunks.FORMATS:
        all_samples = chunks.undeclared_samples(content)
        if format == "w64" and (extensible := chunks.extensible_samples(content)):
            samples, encoding = extensible
            return Container(format, [all_samples or samples], True, all_samples, encoding)
        return Container(format, [content], states_duration, all_samples)
    sizes.check_complete(format, content)
    return Container(format, [content], states_duration)


def _bare_frames(content: Content, tagged: bool) -> Container:
    found = mpeg.first_frame(content)
    if found is None and not tagged:
        raise AudioError("not audio in a supported format; convert it to WAV or FLAC")
    format, start = found or ("mp3", 0)
    frames = content.part(start)
    return Container(format, [frames], format == "mp3" and mpeg.check_xing(frames))
