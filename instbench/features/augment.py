"""Random variants of a clip: the same kind of instrument, tuned, recorded and edited otherwise."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from instbench.arrays import Array, Floats
from instbench.features.sets.onsets import first_reaching, peak_from
from instbench.numerics import at_positions, fast_length, spectrum_of

VERSION = 2
# A longer clip is taken for a phrase, which has no one attack or decay to reshape.
LONGEST_NOTE_SECONDS = 5


def since_onset(signal: Floats, rate: int) -> Floats:
    """Each sample's time in seconds, which is 0 until the first loud one."""
    zero = np.float32(0)
    onset = first_reaching(peak_from(zero, signal) / 4, zero, signal)
    return np.maximum(np.arange(-onset, len(signal) - onset, dtype=np.float32), 0) / rate


def sustains(signal: Floats, rate: int) -> bool:
    """Whether the sound rings on after a third of a second, as strings and cymbals do."""
    late = signal[since_onset(signal, rate).searchsorted(1 / 3) :]
    return bool(late @ late > 0.02 * (signal @ signal))


def low_pass(hertz: Floats, corner_hz: float) -> Array:
    """The response of a second-order Butterworth filter."""
    s = hertz * (1j / corner_hz)
    return 1 / (s * (s + 2**0.5) + 1)


def frequencies(size: int, rate: int) -> Floats:
    return np.arange(size // 2 + 1, dtype=np.float32) * (rate / size)


def noise_below(corner_hz: float, length: int, rate: int, rng: Generator) -> Floats:
    """Of unit power."""
    size = fast_length(length + 1)
    white = rng.random(2 * (size // 2 + 1), np.float32) - 0.5
    bins = white.view(np.complex64) * low_pass(frequencies(size, rate), corner_hz)
    noise = np.fft.irfft(bins, size)
    return noise[:length] / noise.std()


def played_ahead(signal: Floats, samples_ahead: Floats) -> Floats:
    places = np.arange(len(signal), dtype=float) + samples_ahead
    return at_positions(signal, np.maximum(places, 0)).astype(np.float32)


def sweep(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Start sharp and settle, like a drum head that is hit hard. Drum machines exaggerate this."""
    if sustains(signal, rate):
        return signal
    settling = rng.uniform(0.005, 0.025)
    ahead = rng.uniform(0, 1.5) * settling * (1 - np.exp(-since_onset(signal, rate) / settling))
    return played_ahead(signal, ahead * rate)


def waver(signal: Floats, rate: int, rng: Generator) -> Floats:
    """A slight vibrato, or an unsteady hand."""
    speed = 2 * np.pi * rng.uniform(1, 6.5)
    swing = np.sin(speed * since_onset(signal, rate) + rng.uniform(0, 2 * np.pi))
    return played_ahead(signal, rng.uniform(0, 0.008) * rate / speed * (swing - swing[0]))


def soften(signal: Floats, rate: int, rng: Generator) -> Floats:
    """A gentler attack, or one that an editor faded in."""
    rise_seconds = 2 ** rng.uniform(-9, -4)
    return signal * (1 - np.exp(-(since_onset(signal, rate) + 0.001) / rise_seconds))


def damp(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Let the sound die away sooner or later."""
    return signal * np.exp(-rng.uniform(-0.7, 2) * np.minimum(since_onset(signal, rate), 1.5))


def age(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Let the treble die sooner than the bass, as it does on old strings and damped heads."""
    size = fast_length(len(signal) + rate // 50 + 1)
    response = low_pass(frequencies(size, rate), 2 ** rng.uniform(8, 11))
    dull = np.fft.irfft(spectrum_of(signal, size) * response, size)[: len(signal)]
    return dull + (signal - dull) * np.exp(-since_onset(signal, rate) / rng.uniform(0.1, 0.5))


def cut_short(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Fade out early, as many sample libraries do."""
    kept = signal[: int(np.abs(signal).argmax()) + 1 + round(rate * 2 ** rng.uniform(-3.5, 0))]
    fade = np.linspace(1, 0, len(kept), dtype=np.float32) / rng.uniform(0.05, 0.8)
    return kept * np.minimum(fade, 1)


def saturate(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Squash the peaks, like a limiter or a driven amplifier."""
    return np.tanh(signal * 2 ** rng.uniform(0, 4) / (np.abs(signal).max() or 1.0))


def add_noise(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Add hiss or rumble, so that a studio's noise floor doesn't name the instrument."""
    level = np.abs(signal).max() * 10 ** (rng.uniform(-70, -38) / 20)
    return signal + level * noise_below(2 ** rng.uniform(5, 14), len(signal), rate, rng)


def roughen(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Add noise that follows the signal in time and frequency, as a lossy codec does."""
    depth = 10 ** (rng.uniform(-50, -30) / 20)
    return signal * (1 + depth * noise_below(2 ** rng.uniform(7, 10), len(signal), rate, rng))


# Filters give their response at the bins of a spectrum of that size.


def move_pickup(size: int, rate: int, rng: Generator) -> Array:
    """A comb filter, as from another pickup or plucking point, or a wall near the microphone."""
    turns = frequencies(size, rate) * (2 * np.pi * 2 ** rng.uniform(-1.5, 1.5) / 1000)
    return 1 + rng.uniform(-0.9, 0.9) * (np.cos(turns) - 1j * np.sin(turns))


def with_echoes(envelope: Floats, decibels: float, size: int, rng: Generator) -> Array:
    """The direct sound, and random echoes whose total energy is `decibels` above it."""
    echoes = rng.standard_normal(len(envelope), np.float32) * envelope
    echoes *= 10 ** (decibels / 20) / np.linalg.norm(echoes)
    echoes[0] = 1
    return spectrum_of(echoes, size)


def add_resonances(size: int, rate: int, rng: Generator) -> Array:
    """Another body, which favours other frequencies."""
    time = np.arange(rate // 16 + 2, dtype=np.float32) / rate
    return with_echoes(np.exp(-time / 2 ** rng.uniform(-10, -7)), rng.uniform(-10, 0), size, rng)


def add_room(size: int, rate: int, rng: Generator) -> Array:
    """From a booth to a hall, with the microphone near or far."""
    time = np.arange(rate // 2 + 2, dtype=np.float32) / rate
    fading = np.exp(-6.9 * time / 2 ** rng.uniform(-2, 0.7)) * (time > rng.uniform(0.002, 0.02))
    return with_echoes(fading, rng.uniform(-14, 3), size, rng)


def equalise(size: int, rate: int, rng: Generator) -> Array:
    """Another microphone, pickup or tone control: a tilt, and a random gain in each octave."""
    octaves = np.arange(-5, 6) + rng.uniform(-0.5, 0.5)
    gains = rng.normal(0, 3, len(octaves)) + rng.normal(0, 1.5) * octaves
    short = fast_length(rate // 10 + 2)
    position = np.log2(np.maximum(frequencies(short, rate), 1) / 640)
    # The minimum-phase filter with these gains, since any other would ring before the attack.
    cepstrum = np.fft.irfft(np.interp(position, octaves, gains * np.log(10) / 20), short)
    cepstrum[1 : (short + 1) // 2] *= 2
    cepstrum[short // 2 + 1 :] = 0
    return spectrum_of(np.fft.irfft(np.exp(np.fft.rfft(cepstrum)), short), size)


def cut_bass(size: int, rate: int, rng: Generator) -> Array:
    """The low cut that engineers use against rumble and thumps."""
    hertz, corner = frequencies(size, rate), 2 ** rng.uniform(5, 7.5)
    return -((hertz / corner) ** 2) * low_pass(hertz, corner)


def cut_treble(size: int, rate: int, rng: Generator) -> Array:
    """The roll-off of a loudspeaker or an old sampler."""
    return low_pass(frequencies(size, rate), 2 ** rng.uniform(11, 13))


def narrow(size: int, rate: int, rng: Generator) -> Array:
    """A recording at a low sample rate."""
    return np.clip((rng.uniform(6500, 8500) - frequencies(size, rate)) / 400, 0, 1)


Change = Callable[[Any, int, Generator], Array]
# In the order of a recording chain, each with the chance that it is applied.
PLAYING = ((sweep, 0.15), (waver, 0.25), (soften, 0.3), (damp, 0.2), (age, 0.07))
AMPLIFYING = ((saturate, 0.07),)
FILTERS = (
    (move_pickup, 0.3),
    (add_resonances, 0.3),
    (add_room, 0.45),
    (equalise, 0.4),
    (cut_bass, 0.12),
    (cut_treble, 0.08),
    (narrow, 0.12),
)
RECORDING = ((add_noise, 0.3), (roughen, 0.2))
EDITING = ((cut_short, 0.08),)


def drawn(changes: Sequence[tuple[Change, float]], rng: Generator) -> list[Change]:
    return [change for change, chance in changes if rng.random() < chance]


def retune_and_filter(
    signal: Floats, rate: int, semitones: float, filters: Sequence[Change], rng: Generator
) -> Floats:
    """Both at once, on one spectrum."""
    # With room for the filters to ring out, so that the end doesn't wrap round to the start.
    size = fast_length(len(signal) + round(rate * (0.7 if add_room in filters else 0.15)) + 2)
    new_size = fast_length(round(size * 2 ** (-semitones / 12 - 0.015)))
    bins = spectrum_of(signal, size)[: new_size // 2 + 1]
    for response in filters:
        bins *= response(new_size, rate, rng)[: len(bins)]
    return np.fft.irfft(bins, new_size)[: max(1, len(signal) * new_size // size)]


def augment(samples: Floats, rate: int, rng: Generator) -> Floats:
    """One random variant of the whole clip, at its rate and about its level."""
    if not len(samples) or samples.min() == samples.max():
        return samples
    centre = samples.mean(dtype=np.float64)
    scale = np.float32(peak_from(centre, samples))
    original = signal = (samples - np.float32(centre)) / scale
    is_note = len(signal) <= LONGEST_NOTE_SECONDS * rate
    # Short sounds move further: drums have no standard tuning.
    semitones = rng.uniform(-1, 1) * (3 if sustains(signal, rate) else 4)
    for change in drawn(PLAYING * is_note + AMPLIFYING, rng):
        signal = change(signal, rate, rng)
    signal = retune_and_filter(signal, rate, semitones, drawn(FILTERS, rng), rng)
    for change in drawn(RECORDING, rng):
        signal = change(signal, rate, rng)
    signal *= scale * np.sqrt(np.mean(original**2) / (np.mean(signal**2) or 1.0))
    for change in drawn(EDITING * is_note, rng):
        signal = change(signal, rate, rng)
    return signal
