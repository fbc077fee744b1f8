"""What rings around the strongest low peak. Bars, tines and drum heads have ratios of their own."""

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import TINY, decibels, named, spectrum
from instbench.features.sets.timbre.pitch import String

# Edges, as multiples of the peak. A free bar rings at 2.76 and 5.4, and a tuned one at 4 and 10.
RATIOS = np.array(
    [0.35, 0.7, 0.9, 1.1, 1.35, 1.65, 1.9, 2.1, 2.5, 2.92, 3.08, 3.75, 4.25, 5.2, 7, 8.8, 11]
)
DECAY_BANDS = np.array([0, 2, 3, 6, 7, 11, 12])


def mode_features(note: Floats, string: String) -> dict[str, float]:
    early, late = spectrum(note, 0, 150, taper=0.3), spectrum(note, 110, 480, taper=0.6)
    low_first = early.power * (early.hertz > 35) / np.maximum(early.hertz, 100)
    peak, total = early.hertz[low_first.argmax()] + 1, early.power.sum() + TINY
    shares = np.array([part.between(RATIOS * peak) for part in (early, late)]) / total
    before, after = decibels(np.add.reduceat(shares, DECAY_BANDS, axis=1), -65)
    lowest = early.hertz.take(
        early.power.cumsum().searchsorted([total / 100, total / 10]), mode="clip"
    )
    return (
        {
            "mode": np.log2(peak + 20),
            "mode_over_pitch": np.arcsinh(3 * np.log2(peak / string.pitch)),
        }
        | named("mode_at_{}", 100 * RATIOS[:-1], decibels(shares[0], -55))
        | named("mode_decay_at_{}", 100 * RATIOS[DECAY_BANDS], after - before)
        | named("lowest_{}_percent", (1, 10), np.log2(lowest + 20))
    )
