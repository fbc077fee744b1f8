"""The timbre of one note or hit: its envelope, its bands over time, and its partials.

Everything is measured on the first second after the onset, below 10 kHz, in decibels relative to
the note itself. Gain, sample rate, DC and leading silence therefore don't move the values.
"""

from instbench.arrays import Floats
from instbench.features.sets.timbre.bands import (
    band_features,
    envelope_features,
    peakiness_features,
)
from instbench.features.sets.timbre.note import first_note, spectrum
from instbench.features.sets.timbre.note import opening as opening
from instbench.features.sets.timbre.partials import partial_features
from instbench.features.sets.timbre.pitch import Combs, String, fit_string
from instbench.features.sets.timbre.strings import string_features

VERSION = 1
_COMBS = Combs()


def measure(note: Floats, combs: Combs) -> tuple[dict[str, float], String]:
    """The values, and the string that was fitted for them."""
    whole = spectrum(note, 20, 700, taper=0.6)
    string = fit_string(whole, combs)
    values = envelope_features(note) | band_features(note) | peakiness_features(whole)
    values |= partial_features(note, string) | string_features(note, string)
    return {name: float(value) for name, value in values.items()}, string


def features(samples: Floats, rate: int) -> dict[str, float]:
    """Envelope, band levels, pitch and partials of the first second after the onset."""
    return measure(first_note(samples, rate), _COMBS)[0]
