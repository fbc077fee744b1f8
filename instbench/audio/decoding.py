"""A file's bytes to checked, mono samples."""

import os
from dataclasses import dataclass
from pathlib import Path

from instbench.arrays import Floats
from instbench.audio.backends import read_whole
from instbench.audio.checks import CLIP
from instbench.audio.containers import Container
from instbench.audio.levels import usable_mono

# Below this rate, sound that tells instruments apart is missing.
LOW_RATE = 16_000


@dataclass(frozen=True, eq=False)
class Audio:
    samples: Floats  # Mono float32: the mean of the channels.
    rate: int
    channels: int = 1
    format: str = "wav"  # From the content, whatever the file is called.
    warnings: tuple[str, ...] = ()
    peak: float = 0.0  # The largest magnitude in any channel; full scale is 1.
    clipped: float = 0.0  # The share of samples in flat runs of three or more at full scale.


def read_file(path: Path | str) -> bytes:
    """A file's bytes, unless there are more than MAX_FILE_BYTES."""
    with open(path, "rb", buffering=0) as file:
        CLIP.check_file_size(os.fstat(file.fileno()).st_size)
        return file.readall()


def decode(data: bytes) -> Audio:
    """Decode a whole file, or raise an AudioError that says what is wrong with it."""
    whole, container = read_whole(data)
    samples, sole_channel, levels = usable_mono(whole)
    channels = whole.values.shape[1]
    warnings = list_warnings(container, whole.rate, sole_channel)
    return Audio(
        samples, whole.rate, channels, container.format, warnings, levels.peak, levels.clipped
    )


def list_warnings(container: Container, rate: int, sole_channel: int | None) -> tuple[str, ...]:
    warnings = []
    if container.all_samples:
        warnings.append("its header declares only part of its audio, so it is read to its end")
    if sole_channel is not None:
        warnings.append("its channels cancel when mixed, so only one is used")
    if rate < LOW_RATE:
        warnings.append(f"sampled at {rate:,} Hz, so there is nothing above {rate / 2000:g} kHz")
    return tuple(warnings)
