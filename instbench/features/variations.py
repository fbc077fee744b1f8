"""Changes to a clip's audio whose features are stored like any others."""

from functools import partial

import numpy as np

from instbench.arrays import Floats
from instbench.audio import decode, encode_wav, resample, through_mp3
from instbench.features import augment
from instbench.features.extractor import Variation

Varied = tuple[Floats, int]


def augmentation(number: int) -> Variation:
    """The `number`th random variant of each clip, for training."""
    return Variation(f"augmentation {augment.VERSION}.{number}", _augmented, for_training=True)


def mp3(kbps: int) -> Variation:
    return Variation(f"{kbps} kbps MP3", partial(_mp3, kbps=kbps))


def _augmented(samples: Floats, rate: int, rng: np.random.Generator) -> Varied:
    return augment.augment(samples, rate, rng), rate


def _mp3(samples: Floats, rate: int, _rng: object, kbps: int) -> Varied:
    return through_mp3(samples, rate, kbps)


def _resampled(samples: Floats, rate: int, _rng: object) -> Varied:
    return resample(samples, rate, 22_050), 22_050


def _quieter(samples: Floats, rate: int, _rng: object) -> Varied:
    # Through 16 bits, as a quieter file would be.
    return decode(encode_wav(samples / 10, rate)).samples, rate


def _delayed(samples: Floats, rate: int, _rng: object) -> Varied:
    return np.pad(samples, (rate // 2, 0)), rate


# What happens to recordings in ordinary handling, and should not change an answer.
EVERYDAY = (
    mp3(128),
    Variation("resampled to 22,050 Hz", _resampled),
    Variation("20 dB quieter, in 16 bits", _quieter),
    Variation("0.5 s of leading silence", _delayed),
)
