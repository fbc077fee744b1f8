"""Two log-frequency spectrograms for a network: one sharp in time, and one sharp in frequency.

Bands are quarter tones, so a change of pitch is a shift. Frames are spaced ever wider after the
onset, as an attack changes quickly and a decay doesn't, so that few of them describe a note.
"""

from functools import cache

import numpy as np

from instbench.arrays import Floats, Ints
from instbench.audio import resample
from instbench.features.sets.onsets import earliest_onset, first_reaching, peak_from

VERSION = 1
RATE = 32_000
WINDOWS = (512, 4096)
BAND_HZ = 440 * 2 ** (np.arange(-84, 124) / 24)
ONSET_LEVEL = 0.02
FLOOR_DB = -90
MOST_SECONDS, MOST_FRAMES = 600, 1024


def features(
    samples: Floats, rate: int, seconds: float = 1.4, frames: int = 16, even: bool = False
) -> Floats:
    """By window, band and frame, in dB below that window's highest value.

    The frames cover `seconds` from the onset, with silence past the clip's end. `even` spaces them
    evenly, which suits music better than single notes.
    """
    if not (0 < seconds <= MOST_SECONDS and type(frames) is int and 0 < frames <= MOST_FRAMES):
        raise ValueError(f"seconds must be up to {MOST_SECONDS}, and frames 1 to {MOST_FRAMES}")
    centres = (np.linspace(0, 1, frames) ** (1 if even else 2) * seconds * RATE).astype(int)
    margin = max(WINDOWS) // 2
    sound = _from_onset(samples, rate, seconds + margin / RATE)
    sound = np.pad(sound, (margin, max(0, centres[-1] + margin - len(sound))))
    return np.stack([_levels(sound, centres + margin, size) for size in WINDOWS])


def _from_onset(samples: Floats, rate: int, seconds: float) -> Floats:
    centre = samples.mean()
    peak = peak_from(centre, samples) or 1.0
    start = earliest_onset(peak, centre, samples, rate)
    start += first_reaching(peak * ONSET_LEVEL, centre, samples[start:])
    return resample((samples[start : start + int(seconds * rate)] - centre) / peak, rate, RATE)


def _levels(sound: Floats, centres: Ints, size: int) -> Floats:
    pieces = sound[np.add.outer(centres, np.arange(size) - size // 2)] * np.hanning(size)
    power = _filters(size) @ np.abs(np.fft.rfft(pieces)).T ** 2
    return 10 * np.log10(power / (power.max() or 1) + 10 ** (FLOOR_DB / 10))


@cache
def _filters(size: int) -> Floats:
    """A triangle for each band. One that is narrower than a bin interpolates between two."""
    widths = np.maximum(BAND_HZ * (2 ** (1 / 24) - 1), RATE / size)[:, np.newaxis]
    distances = np.abs(np.subtract.outer(BAND_HZ, np.fft.rfftfreq(size, 1 / RATE)))
    return np.maximum(1 - distances / widths, 0)
