"""What a sound's samples show, measured a block at a time: faults, peak, clipping, cancelling."""

import math
from collections.abc import Iterable

import numpy as np

from instbench.arrays import Floats
from instbench.audio.backends import Block
from instbench.audio.checks import AudioError

MIN_FRAMES = 32
# The largest 8-bit value, so that clipping is seen at every bit depth.
_FULL_SCALE = 127 / 128
# Channels cancel when their mean peaks this far (40 dB) below them.
CANCELLED = 0.01
# A run of three that crosses into a block depends on no more of the frames before it.
_RUN_CONTEXT = 4


class Levels:
    def __init__(self) -> None:
        self.frames = 0
        self.lowest, self.highest = math.inf, -math.inf
        self._samples = self._clipped_samples = 0
        self._last_frames: Floats | None = None

    @property
    def peak(self) -> float:
        return max(self.highest, -self.lowest, 0.0)

    @property
    def clipped(self) -> float:
        return self._clipped_samples / (self._samples or 1)

    def add(self, values: Floats) -> None:
        if not len(values):
            return
        lowest, highest = float(values.min()), float(values.max())
        if not math.isfinite(highest - lowest):
            raise AudioError("non-finite samples (NaN or infinity); export it again")
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)
        self.frames += len(values)
        self._samples += values.size
        before = self._last_frames
        if max(highest, -lowest) >= _FULL_SCALE:
            if before is not None:
                values = np.concatenate([before, values])
                self._clipped_samples -= _count_clipped(before)
            self._clipped_samples += _count_clipped(values)
        self._last_frames = values[-_RUN_CONTEXT:]

    def check_usable(self, is_constant: bool) -> None:
        """Raise unless this is a sound. `is_constant` covers channels at different constants."""
        if self.frames < MIN_FRAMES:
            raise AudioError(
                f"too short ({self.frames} of at least {MIN_FRAMES} samples); remove it"
            )
        if is_constant or self.lowest == self.highest:
            raise AudioError("silent (every sample is the same); remove it or export it again")


def _count_clipped(values: Floats) -> int:
    middle = values[1:-1]
    centres = (middle == values[:-2]) & (middle == values[2:])
    centres &= (middle >= _FULL_SCALE) | (middle <= -_FULL_SCALE)
    in_run = np.zeros(values.shape, bool)
    for neighbours in (in_run[:-2], in_run[1:-1], in_run[2:]):
        neighbours |= centres
    return int(np.count_nonzero(in_run))


def mix_down(values: Floats, sole_channel: int | None = None) -> Floats:
    """The mean of the columns; `mean(axis=1)` is ten times slower on so narrow an array."""
    if sole_channel is not None:
        return values[:, sole_channel].copy()
    first, *others = values.T
    return sum(others, first) / values.shape[1] if others else first


def find_sole_channel(blocks: Iterable[Block]) -> int | None:
    """The strongest channel if the channels cancel when mixed, and otherwise None.

    That is a fact about the whole file, but it stops once the mix is too loud for it to be so.
    """
    lows, highs = np.array(np.inf, np.float32), np.array(-np.inf, np.float32)
    for block in blocks:
        if block.values.shape[1] == 1:
            return None
        with np.errstate(invalid="ignore"):
            signals = [mix_down(block.values), *block.values.T]
            lows = np.minimum(lows, [signal.min() for signal in signals])
            highs = np.maximum(highs, [signal.max() for signal in signals])
            mixed, *ranges = np.atleast_1d(highs - lows)
        if not mixed <= CANCELLED * 2 * block.ceiling:
            return None
    return int(np.argmax(ranges)) if mixed <= CANCELLED * max(ranges) else None


def usable_mono(whole: Block) -> tuple[Floats, int | None, Levels]:
    """The samples, the one channel that gave them if the mix cancels, and what they show."""
    levels = Levels()
    levels.add(whole.values)
    samples, sole_channel = mix_down(whole.values), None
    if whole.values.shape[1] > 1 and np.ptp(samples) <= CANCELLED * (
        levels.highest - levels.lowest
    ):
        sole_channel = find_sole_channel([whole])
        samples = mix_down(whole.values, sole_channel)
    levels.check_usable(is_constant=sole_channel is not None and not np.ptp(samples))
    return samples, sole_channel, levels
