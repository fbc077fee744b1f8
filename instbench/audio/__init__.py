"""The one place that decodes, resamples and encodes audio."""

from instbench.audio.checks import (
    MAX_FILE_BYTES,
    MAX_RECORDING_BYTES,
    MAX_RECORDING_SECONDS,
    MAX_SAMPLES,
    MAX_SECONDS,
    AudioError,
)
from instbench.audio.converting import cut_to_wav, encode_mp3, encode_wav, resample, through_mp3
from instbench.audio.decoding import Audio, decode, read_file
from instbench.audio.recordings import Scan, read_spans, scan
from instbench.files import AUDIO_SUFFIXES

__all__ = [
    "AUDIO_SUFFIXES",
    "MAX_FILE_BYTES",
    "MAX_RECORDING_BYTES",
    "MAX_RECORDING_SECONDS",
    "MAX_SAMPLES",
    "MAX_SECONDS",
    "Audio",
    "AudioError",
    "Scan",
    "cut_to_wav",
    "decode",
    "encode_mp3",
    "encode_wav",
    "read_file",
    "read_spans",
    "resample",
    "scan",
    "through_mp3",
]
