"""Where a clip first gets loud, found without copying a clip that may be an hour long."""

import numpy as np

from instbench.arrays import Floats

_BLOCK_SAMPLES = 2**14


def peak_from(centre: np.floating, samples: Floats) -> float:
    """The greatest distance of any sample from `centre`."""
    return float(max(samples.max() - centre, centre - samples.min()))


def first_reaching(level: float, centre: np.floating, samples: Floats) -> int:
    """The position of the first sample that is `level` or more from `centre`, or else 0."""
    for start in range(0, len(samples), _BLOCK_SAMPLES):
        reaches = np.abs(samples[start : start + _BLOCK_SAMPLES] - centre) >= level
        if reaches.any():
            return start + int(reaches.argmax())
    return 0


def earliest_onset(peak: float, centre: np.floating, samples: Floats, rate: int) -> int:
    """Shortly before the first loud sample. Noise long before it is not an onset."""
    return max(0, first_reaching(peak / 4, centre, samples) - rate // 8)
