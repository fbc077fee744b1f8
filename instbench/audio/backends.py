"""A file's content to blocks of frames, through libsndfile where it is reliable, or else FFmpeg."""

import functools
import io
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from instbench.arrays import Array
from instbench.audio.checks import CLIP, AudioError, Limits, truncated
from instbench.audio.containers import Container, examine
from instbench.audio.containers.chunks import Encoding
from instbench.audio.content import Content

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

# Not MP3: libsndfile drops most of some, and writes warnings to stderr.
_LIBSNDFILE_FORMATS = {"wav", "flac", "ogg", "opus", "aiff", "caf", "au", "w64"}
# Each sample of these stands alone, so their lengths and seeks are exact. FLAC counts as PCM.
_PLAIN_SUBTYPES = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_DEMUXERS = {"m4a": "mov", "opus": "ogg", "wma": "asf", "webm": "matroska"}
_UNKNOWN_FRAMES = 2**63 - 1
# Lossy codecs overshoot full scale, though not by 6 dB. Stored floats can be of any size.
_LOSSY_CEILING = 2.0


class Block(NamedTuple):
    values: Array  # One row a frame and one column a channel; full scale is 1.
    start: int  # In frames.
    rate: int
    ceiling: float  # No sample of the file is larger.


class Request(NamedTuple):
    limits: Limits
    block_samples: int
    dtype: str = "float32"
    # Given the rate, the first frame that is still needed. Earlier ones may be left out.
    first_needed: Callable[[int], int] = lambda rate: 0
    # Likewise, the frame at which the caller will stop. Blocks may end there.
    end_needed: Callable[[int], int] = lambda rate: _UNKNOWN_FRAMES

    def block_frames(self, position: int, frames: int, channels: int, rate: int) -> int:
        wanted = min(self.block_samples // channels, self.end_needed(rate) - position)
        return min(max(wanted, 1), frames - position)


def read_whole(data: bytes, dtype: str = "float32") -> tuple[Block, Container]:
    """Every frame of a clip, or an AudioError."""
    CLIP.check_file_size(len(data))
    container = examine(Content(io.BytesIO(data), 0, len(data)))
    first, *others = read_blocks(container, Request(CLIP, CLIP.samples, dtype))
    if others:
        first = first._replace(values=np.concatenate([b.values for b in (first, *others)]))
    return first, container


def read_blocks(container: Container, request: Request) -> Iterator[Block]:
    """At least one block, in order and all of one rate and width, or an AudioError."""
    if len(container.parts) > 1:
        # Nothing can be left out, as a part's place is known only from the lengths before it.
        request = Request(request.limits, request.block_samples, request.dtype)
    shape, end = None, 0
    for part in container.parts:
        offset = end
        for values, start, rate, ceiling in _decoded(container, part, request):
            if shape not in (None, (values.shape[1], rate)):
                raise _changes_midway()
            shape, end = (values.shape[1], rate), offset + start + len(values)
            request.limits.check_decoded_size(end, *shape)
            yield Block(_to_float(values, request.dtype), offset + start, rate, ceiling)
    if not end:
        raise AudioError("no audio frames; export it again")


def _decoded(container: Container, part: Content, request: Request) -> Iterator[Block]:
    if container.encoding and container.encoding.subtype == "PCM_16":
        return _plain_blocks(part, container.encoding, request)
    if (file := _open_with_libsndfile(container, part)) is not None:
        return _libsndfile_blocks(file, request)
    return _ffmpeg_blocks(container, part, request)


def _plain_blocks(samples: Content, encoding: Encoding, request: Request) -> Iterator[Block]:
    """For a short clip, opening a decoder would take longer than all the rest."""
    rate, channels, width = encoding.rate, encoding.channels, 2 * encoding.channels
    frames, position = len(samples) // width, 0
    request.limits.check_decoded_size(frames, channels, rate)
    while position < frames:
        position = max(position, min(request.first_needed(rate), frames - 1))
        step = request.block_frames(position, frames, channels, rate)
        if len(data := samples.at(position * width, step * width)) < step * width:
            raise truncated("it became shorter while it was read")
        yield Block(np.frombuffer(data, "<i2").reshape(-1, channels), position, rate, 1)
        position += step


def _changes_midway() -> AudioError:
    return AudioError("its sample rate or channels change midway; export it again")


def _check_duration(seconds: float, declared: float) -> None:
    # Containers round their durations, and some count the codec's padding.
    if seconds < 0.95 * declared - 0.2:
        raise truncated(f"{seconds:.1f} of {declared:.1f} seconds")


def _to_float(values: Array, dtype: str) -> Array:
    if values.dtype.kind == "f":
        return values.astype(dtype, copy=False)
    scaled = np.multiply(values, 2.0 ** (1 - 8 * values.itemsize), dtype=dtype)
    return scaled - 1 if values.dtype.kind == "u" else scaled


@functools.cache
def _sound_file_class() -> Any:
    import soundfile

    class SequentialFile(soundfile.SoundFile):
        def seekable(self) -> bool:
            """Or soundfile seeks after each read, which is slow and disturbs lossy decoders."""
            return False

    return SequentialFile


def _open_with_libsndfile(container: Container, part: Content) -> Any:
    """None if the file needs the other decoder."""
    import soundfile

    if container.format not in _LIBSNDFILE_FORMATS:
        return None
    try:
        if container.encoding:
            return _open_samples(part, container.encoding)
        file = _sound_file_class()(part.part(0))
    except soundfile.LibsndfileError:
        return None
    if container.all_samples and file.subtype.startswith(_PLAIN_SUBTYPES):
        with file:
            usual = "LITTLE" if container.format in ("wav", "w64") else "BIG"
            endian = usual if file.endian == "FILE" else file.endian
            encoding = Encoding(file.samplerate, file.channels, file.subtype, endian)
            return _open_samples(container.all_samples, encoding)
    if file.frames in (0, _UNKNOWN_FRAMES) or file.subtype.startswith("MPEG"):
        file.close()
        return None
    if container.all_samples:
        file.close()
        raise truncated("its header declares only part of its audio")
    return file


def _open_samples(samples: Content, encoding: Encoding) -> Any:
    return _sound_file_class()(samples.part(0), "r", *encoding, "RAW")


def _libsndfile_blocks(file: Any, request: Request) -> Iterator[Block]:
    import soundfile

    with file:
        frames, rate, subtype = file.frames, file.samplerate, file.subtype
        request.limits.check_decoded_size(frames, file.channels, rate)
        is_plain = subtype.startswith(_PLAIN_SUBTYPES)
        can_seek = is_plain and file.format != "OGG"
        ceiling = math.inf if subtype in ("FLOAT", "DOUBLE") else 1 if is_plain else _LOSSY_CEILING
        # libsndfile converts in small blocks, each of which would call back into Python.
        dtype = "int16" if subtype == "PCM_16" else request.dtype
        position = 0
        while position < frames:
            try:
                needed = min(request.first_needed(rate), frames - 1)
                if can_seek and needed > position:
                    position = file.seek(needed)
                step = request.block_frames(position, frames, file.channels, rate)
                values = file.read(step, dtype, always_2d=True)
            except soundfile.LibsndfileError:
                raise truncated("decoding failed part of the way through") from None
            if not len(values):
                break
            yield Block(values, position, rate, ceiling)
            position += len(values)
    if is_plain and position < frames:
        raise truncated(f"{position:,} of {frames:,} frames")
    _check_duration(position / rate, frames / rate)


def _ffmpeg_blocks(container: Container, part: Content, request: Request) -> Iterator[Block]:
    import av

    format = container.format
    # With the demuxer named and no protocol allowed, FFmpeg can read only these bytes.
    options = {"protocol_whitelist": "none"}
    if container.all_samples and format == "wav":
        options["ignore_length"] = "1"
    elif container.all_samples:
        raise truncated("its header declares only part of its audio")
    # Before PyAV 19, a tag that isn't UTF-8 stops a file from opening unless we say so.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if _is_before_19(av.__version__) else {}
    try:
        with av.open(
            part.part(0), "r", _DEMUXERS.get(format, format), container_options=options, **lenient
        ) as opened:
            stream = _sound_track(opened, format)
            declared = _declared_seconds(opened, stream) if container.states_duration else 0
            yield from _gather(opened, stream, declared, request)
    except av.FFmpegError:
        raise truncated(f"it does not decode as {format}") from None


def _is_before_19(version: str) -> bool:
    return int(version.partition(".")[0]) < 19


def _sound_track(opened: "InputContainer", format: str) -> "AudioStream":
    for stream in opened.streams.audio:
        if stream.codec_context:
            return stream
    if opened.streams.video and not opened.streams.audio and format not in ("mp3", "flac"):
        raise AudioError("a video with no sound; remove it, or export it with its sound track")
    raise truncated(f"no readable audio in this {format} file")


def _declared_seconds(opened: "InputContainer", stream: "AudioStream") -> float:
    # In a video, the only duration may be the picture's, and the sound can end sooner.
    has_own = len(opened.streams) == 1 or opened.format.name.startswith(("mov", "mp3", "flac"))
    if not has_own:
        return 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (opened.duration or 0) / 1e6 if len(opened.streams) == 1 else 0


def _gather(
    opened: "InputContainer", stream: "AudioStream", declared_seconds: float, request: Request
) -> Iterator[Block]:
    """Join the codec's small frames into blocks."""
    codec = stream.codec_context
    rate, channels = codec.sample_rate, codec.layout.nb_channels
    if rate and channels:
        request.limits.check_decoded_size(round(declared_seconds * rate), channels, rate)
    ceiling = math.inf if codec.name.startswith(("pcm_f", "wavpack")) else _LOSSY_CEILING
    pieces: list[Array] = []
    start = end = 0
    for frame in _frames(opened, stream):
        if end and (rate, channels) != (frame.sample_rate, frame.layout.nb_channels):
            raise _changes_midway()
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        end += frame.samples
        request.limits.check_decoded_size(end, channels, rate)
        if not pieces and start and end <= request.first_needed(rate):
            start = end
            continue
        piece = frame.to_ndarray()
        pieces.append(piece.T if frame.format.is_planar else piece.reshape(-1, channels))
        if (end - start) * channels >= request.block_samples:
            yield Block(np.concatenate(pieces), start, rate, ceiling)
            pieces, start = [], end
    _check_duration(end / (rate or 1), declared_seconds)
    if pieces:
        values, pieces = np.concatenate(pieces), []
        yield Block(values, start, rate, ceiling)


def _frames(opened: "InputContainer", stream: "AudioStream") -> Iterator["AudioFrame"]:
    import av

    for packet in opened.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            # Tags and padding are common between and after an MP3's frames.
            if opened.format.name != "mp3":
                raise
