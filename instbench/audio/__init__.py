"""The one place that decodes, resamples and encodes audio."""

from instbench.audio.checks import MAX_FILE_BYTES, MAX_SAMPLES, MAX_SECONDS, AudioError
from instbench.audio.converting import cut_to_wav, encode_mp3, encode_wav, resample, through_mp3
from instbench.audio.decoding import AUDIO_SUFFIXES, Audio, decode, read_file

__all__ = [
    "AUDIO_SUFFIXES",
    "MAX_FILE_BYTES",
    "MAX_SAMPLES",
    "MAX_SECONDS",
    "Audio",
    "AudioError",
    "cut_to_wav",
    "decode",
    "encode_mp3",
    "encode_wav",
    "read_file",
    "resample",
    "through_mp3",
]
