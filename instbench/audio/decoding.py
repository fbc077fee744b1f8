"""A file's bytes to checked, mono samples."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from instbench.arrays import Floats
from instbench.audio.backends import read_frames
from instbench.audio.checks import AudioError, check_file_size

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd"}
    | {".flac", ".wv", ".mp3", ".mp2", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".wma"}
    | {".webm", ".weba", ".mka"}
)
MIN_FRAMES = 32
# Below this rate, sound that tells instruments apart is missing.
LOW_RATE = 16_000
# The largest 8-bit value, so that clipping is seen at every bit depth.
_FULL_SCALE = 127 / 128
# Channels cancel when their mean peaks this far (40 dB) below them.
_CANCELLED = 0.01


@dataclass(frozen=True, eq=False)
class Audio:
    samples: Floats  # Mono float32: the mean of the channels.
    rate: int
    channels: int = 1
    format: str = "wav"  # From the content, whatever the file is called.
    warnings: tuple[str, ...] = ()
    peak: float = 0.0  # The largest magnitude in any channel; full scale is 1.
    clipped: float = 0.0  # The share of samples in flat runs of three or more at full scale.


def read_file(path: Path) -> bytes:
    """A file's bytes, unless there are more than MAX_FILE_BYTES."""
    check_file_size(path.stat().st_size)
    return path.read_bytes()


def decode(data: bytes) -> Audio:
    """Decode a whole file, or raise an AudioError that says what is wrong with it."""
    check_file_size(len(data))
    values, rate, format = read_frames(data)
    frames, channels = values.shape
    if frames < MIN_FRAMES:
        raise AudioError(f"too short ({frames} of at least {MIN_FRAMES} samples); remove it")
    lowest, highest = float(values.min()), float(values.max())
    if not np.isfinite(highest - lowest):
        raise AudioError("non-finite samples (NaN or infinity); export it again")
    peak = max(highest, -lowest)

    warnings = []
    samples = mix_down(values)
    if channels > 1 and np.ptp(samples) <= _CANCELLED * (highest - lowest):
        ranges = [np.ptp(channel) for channel in values.T]
        if np.ptp(samples) <= _CANCELLED * max(ranges):
            samples = values[:, np.argmax(ranges)].copy()
            warnings.append("its channels cancel when mixed, so only one is used")
    if lowest == highest or (warnings and not np.ptp(samples)):
        raise AudioError("silent (every sample is the same); remove it or export it again")
    if rate < LOW_RATE:
        warnings.append(f"sampled at {rate:,} Hz, so there is nothing above {rate / 2000:g} kHz")
    clipped = _clipped_share(values) if peak >= _FULL_SCALE else 0.0
    return Audio(samples, rate, channels, format, tuple(warnings), peak, clipped)


def mix_down(values: Floats) -> Floats:
    """The mean of the columns; `mean(axis=1)` is ten times slower on so narrow an array."""
    first, *others = values.T
    return sum(others, first) / values.shape[1] if others else first


def _clipped_share(values: Floats) -> float:
    middle = values[1:-1]
    centres = (middle == values[:-2]) & (middle == values[2:])
    centres &= (middle >= _FULL_SCALE) | (middle <= -_FULL_SCALE)
    in_run = np.zeros(values.shape, bool)
    for neighbours in (in_run[:-2], in_run[1:-1], in_run[2:]):
        neighbours |= centres
    return np.count_nonzero(in_run) / in_run.size
