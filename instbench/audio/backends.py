"""Bytes to frames, through libsndfile where it is reliable and FFmpeg elsewhere."""

import io
import os
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from instbench.arrays import Array
from instbench.audio.checks import AudioError, check_decoded_size, truncated
from instbench.audio.containers import check_complete, identify, states_duration

if TYPE_CHECKING:
    from av.container import InputContainer

# Not MP3: libsndfile drops most of some, and writes warnings to stderr.
_LIBSNDFILE_FORMATS = {"wav", "flac", "ogg", "opus", "aiff", "caf", "au", "w64"}
_DEMUXERS = {"m4a": "mov", "opus": "ogg", "wma": "asf", "webm": "matroska"}
_UNKNOWN_FRAMES = 2**63 - 1


class Frames(NamedTuple):
    values: Array  # One row a frame and one column a channel; full scale is 1.
    rate: int
    format: str


class _Memory(io.BytesIO):
    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """Ignore the seeks that a damaged header asks for, as raising would print a traceback."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return self.tell()


def read_frames(data: bytes, dtype: str = "float32") -> Frames:
    """Every frame of a file, or an AudioError."""
    format, body = identify(data)
    check_complete(format, body)
    frames = _libsndfile(body, format, dtype) if format in _LIBSNDFILE_FORMATS else None
    frames = frames or _ffmpeg(body, format, dtype)
    if not frames.values.size:
        raise AudioError("no audio frames; export it again")
    return frames


def _libsndfile(data: bytes, format: str, dtype: str) -> Frames | None:
    """None if the file needs the other decoder."""
    import soundfile

    try:
        file = soundfile.SoundFile(_Memory(data))
    except soundfile.LibsndfileError:
        return None
    with file:
        if file.frames in (0, _UNKNOWN_FRAMES) or file.subtype.startswith("MPEG"):
            return None
        check_decoded_size(file.frames, file.channels, file.samplerate)
        # libsndfile converts in small blocks, each of which would call back into Python.
        is_16_bit = file.subtype == "PCM_16"
        try:
            values = file.read(file.frames, "int16" if is_16_bit else dtype, always_2d=True)
        except soundfile.LibsndfileError:
            raise truncated("decoding failed part of the way through") from None
        if format == "flac" and len(values) < file.frames:
            raise truncated(f"{len(values):,} of {file.frames:,} frames")
        return Frames(_to_float(values, dtype), file.samplerate, format)


def _ffmpeg(data: bytes, format: str, dtype: str) -> Frames:
    import av

    try:
        # With the demuxer named and no protocol allowed, FFmpeg can read only these bytes.
        with av.open(
            _Memory(data),
            "r",
            format=_DEMUXERS.get(format, format),
            container_options={"protocol_whitelist": "none"},
            **({"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}),
        ) as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise truncated(f"no readable audio in this {format} file")
            declared = _declared_seconds(container) if states_duration(format, data) else 0
            values, rate = _decode_stream(container, declared)
    except av.FFmpegError:
        raise truncated(f"it does not decode as {format}") from None
    # Containers round their durations, and some count the codec's padding.
    if len(values) < (0.95 * declared - 0.2) * rate:
        raise truncated(f"{len(values) / rate:.1f} of {declared:.1f} seconds")
    return Frames(_to_float(values, dtype), rate, format)


def _declared_seconds(container: "InputContainer") -> float:
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0


def _decode_stream(container: "InputContainer", declared_seconds: float) -> tuple[Array, int]:
    import av

    stream = container.streams.audio[0]
    if stream.rate and stream.channels:
        check_decoded_size(round(declared_seconds * stream.rate), stream.channels, stream.rate)
    blocks: list[Array] = []
    total = rate = channels = 0
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            # Tags and padding are common between and after an MP3's frames.
            if container.format.name != "mp3":
                raise
            continue
        for frame in frames:
            if blocks and (rate, channels) != (frame.sample_rate, frame.layout.nb_channels):
                raise AudioError("its sample rate or channels change midway; export it again")
            rate, channels = frame.sample_rate, frame.layout.nb_channels
            total += frame.samples
            check_decoded_size(total, channels, rate)
            block = frame.to_ndarray()
            blocks.append(block.T if frame.format.is_planar else block.reshape(-1, channels))
    return np.concatenate(blocks or [np.empty((0, 1))]), rate


def _to_float(values: Array, dtype: str) -> Array:
    if values.dtype.kind == "f":
        return values.astype(dtype, copy=False)
    scaled = np.multiply(values, 2.0 ** (1 - 8 * values.itemsize), dtype=dtype)
    return scaled - 1 if values.dtype.kind == "u" else scaled
