"""Bytes to frames, through libsndfile where it is reliable and FFmpeg elsewhere."""

import io
from typing import NamedTuple

import numpy as np

from instbench.arrays import Array
from instbench.audio.checks import AudioError, check_decoded_size, truncated
from instbench.audio.containers import check_complete, identify

# Not MP3: libsndfile drops most of some, and writes warnings to stderr.
_LIBSNDFILE_FORMATS = {"wav", "flac", "ogg", "opus", "aiff", "caf", "au", "w64"}
_DEMUXERS = {"m4a": "mov", "opus": "ogg", "wma": "asf", "webm": "matroska"}
_UNKNOWN_FRAMES = 2**63 - 1


class Frames(NamedTuple):
    values: Array  # One row a frame and one column a channel; full scale is 1.
    rate: int
    format: str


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
        file = soundfile.SoundFile(io.BytesIO(data))
    except soundfile.LibsndfileError:
        return None
    with file:
        if file.frames in (0, _UNKNOWN_FRAMES):
            return None
        check_decoded_size(file.frames, file.channels, file.samplerate)
        # libsndfile converts in small blocks, each of which would call back into Python.
        is_16_bit = file.subtype == "PCM_16"
        try:
            values = file.read(file.frames, "int16" if is_16_bit else dtype, always_2d=True)
        except soundfile.LibsndfileError:
            raise truncated("decoding failed part of the way through") from None
        return Frames(_to_float(values, dtype), file.samplerate, format)


def _ffmpeg(data: bytes, format: str, dtype: str) -> Frames:
    import av

    blocks: list[Array] = []
    total = rate = 0
    try:
        # With the demuxer named and no protocol allowed, FFmpeg can read only these bytes.
        with av.open(
            io.BytesIO(data),
            "r",
            format=_DEMUXERS.get(format, format),
            container_options={"protocol_whitelist": "none"},
            metadata_errors="ignore",
        ) as container:
            for frame in container.decode(audio=0):
                rate, channels = frame.sample_rate, frame.layout.nb_channels
                total += frame.samples
                check_decoded_size(total, channels, rate)
                block = frame.to_ndarray()
                blocks.append(block.T if frame.format.is_planar else block.reshape(-1, channels))
    except av.FFmpegError:
        raise truncated(f"it does not decode as {format}") from None
    return Frames(_to_float(np.concatenate(blocks or [np.empty((0, 1))]), dtype), rate, format)


def _to_float(values: Array, dtype: str) -> Array:
    if values.dtype.kind == "f":
        return values.astype(dtype, copy=False)
    scaled = np.multiply(values, 2.0 ** (1 - 8 * values.itemsize), dtype=dtype)
    return scaled - 1 if values.dtype.kind == "u" else scaled
