"""What the sketches and the comparison both need to know about a clip's samples."""

import numpy as np

from instbench.arrays import Floats
from instbench.audio import Audio

# Every codec and sample rate keeps the sound below half of this rate.
BAND_RATE = 8000
_LOSSY_FORMATS = frozenset({"mp3", "m4a", "aac", "ogg", "opus", "wma", "webm"})


class Signal:
    """A clip at full scale, so that float32 neither overflows nor underflows."""

    def __init__(self, audio: Audio) -> None:
        loudest = int(np.abs(audio.samples).argmax())
        peak = abs(float(audio.samples[loudest])) or 1.0
        step = _step(audio.samples[max(loudest - 2000, 0) : loudest + 2000])
        self.samples, self.rate = audio.samples / np.float32(peak), audio.rate
        # Rounding to 8 bits distorts as much as a codec.
        self.is_lossy = audio.format in _LOSSY_FORMATS or step >= 2**-8
        self._step = min(step / peak, 1)

    def rounding_noise(self, rate: int) -> float:
        """The power that rounding adds below half of `rate`."""
        return self._step**2 / 12 * rate / self.rate


def _step(samples: Floats) -> float:
    """The step to which the samples were rounded: that of 16 bits, unless they show a coarser."""
    changes = np.abs(samples[1:] - samples[:-1])
    step = float(changes[changes > 0].min(initial=1))
    if not 2**-15 < step <= 2**-7:
        return 2**-15
    multiples = changes / step
    return step if np.abs(multiples - np.rint(multiples)).max() < 0.01 else 2**-15


def fold(samples: Floats, length: int) -> Floats:
    """Wrap a clip round a circle, which samples its spectrum exactly, whatever its duration."""
    whole = len(samples) // length * length
    folded = samples[:whole].reshape(-1, length).sum(axis=0)
    folded[: len(samples) - whole] += samples[whole:]
    return folded
