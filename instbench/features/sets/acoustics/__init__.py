"""`timbre`, and what it misses of blown, bowed and tuned instruments: formants, breath, attacks.

It hears the same second of the same note, and follows pitches up to the top of the piano.
"""

from instbench.arrays import Floats
from instbench.features.sets import timbre
from instbench.features.sets.acoustics.contours import contour_features
from instbench.features.sets.acoustics.formants import formant_features
from instbench.features.sets.acoustics.modes import mode_features
from instbench.features.sets.acoustics.playing import playing_features
from instbench.features.sets.acoustics.tracks import follow_partials
from instbench.features.sets.timbre.note import first_note
from instbench.features.sets.timbre.note import opening as opening
from instbench.features.sets.timbre.pitch import Combs

VERSION = 1
# The floor keeps the thump of a high piano or mallet note from being taken for its pitch.
_COMBS = Combs(octaves=7.3, top_hz=10_000, roll_off=0.3, compression=0.3, floor=1e-3)


def features(samples: Floats, rate: int) -> dict[str, float]:
    """How the first second after the onset is made, and how it is played."""
    note = first_note(samples, rate)
    values, string = timbre.measure(note, _COMBS)
    values |= contour_features(note) | playing_features(follow_partials(note, string))
    values |= formant_features(note, string) | mode_features(note, string)
    return {name: float(value) for name, value in values.items()}
