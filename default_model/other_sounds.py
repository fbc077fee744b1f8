"""Seeded sounds that are no instrument, from which the default model learns to say `unknown`."""

import numpy as np
import scipy
from numpy.random import Generator

from instbench.arrays import Floats
from instbench.features.augment import add_room, retune_and_filter

RATE = 22_050
SAMPLES = 2 * RATE
TIME = np.arange(SAMPLES) / RATE
HOP = 128
FRAME_HZ = np.fft.rfftfreq(4 * HOP, 1 / RATE)


def between(rng: Generator, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit(signal: Floats) -> Floats:
    return signal / (signal.std() or 1.0)


def wander(rng: Generator, hertz: float) -> Floats:
    """A smooth random curve with a deviation near 1, which turns about `hertz` times a second."""
    knots = np.arange(-1, 2 * hertz + 3) / hertz
    curve = scipy.interpolate.CubicSpline(knots, rng.normal(size=len(knots)))(TIME[::8])
    return np.interp(TIME, TIME[::8], curve)


def coloured(signal: Floats, rng: Generator, resonances: int = 0) -> Floats:
    """Through a random hill in the spectrum, with some narrow peaks on it."""
    hertz = np.fft.rfftfreq(SAMPLES, 1 / RATE) + 1
    octaves = np.log2(hertz / between(rng, 60, 5000))
    gains = -rng.uniform(1, 11) * np.hypot(octaves, 1)
    gains += np.interp(octaves, np.arange(-8, 8, 0.5), rng.normal(0, 3, 32))
    ringing = np.ones(len(hertz), complex)
    for _ in range(resonances):
        centre, sharpness = between(rng, 100, 8000), between(rng, 3, 80)
        ringing += between(rng, 1, 15) / (1 + 2j * sharpness * (hertz / centre - 1))
    return unit(np.fft.irfft(np.fft.rfft(signal) * 10 ** (gains / 20) * ringing, SAMPLES))


def hiss(rng: Generator, resonances: int = 0) -> Floats:
    return coloured(rng.normal(size=SAMPLES), rng, resonances)


def pulses(pitch: Floats) -> Floats:
    """Every harmonic below half the rate, equally loud."""
    phase = np.pi * (np.cumsum(pitch) / RATE % 1) + 1e-6
    return unit(np.sin((2 * np.floor(0.48 * RATE / pitch) + 1) * phase) / np.sin(phase) - 1)


def through_formants(source: Floats, centres: Floats, widths: Floats) -> Floats:
    """Resonators in series. `centres` has a row for each, with a frequency for each sample."""
    *_, spectra = scipy.signal.stft(source, nperseg=4 * HOP, noverlap=3 * HOP)
    frames = np.minimum(np.arange(spectra.shape[1]) * HOP, SAMPLES - 1)
    hertz = FRAME_HZ[:, None]
    for centre, width in zip(centres[:, frames], widths, strict=True):
        response = centre**2 / (centre**2 - hertz**2 + 1j * hertz * width)
        # A real tract has further formants, which hold up the treble.
        spectra *= response * np.hypot(1, hertz / (1.3 * centre)) ** 1.6
    return unit(scipy.signal.istft(spectra, nperseg=4 * HOP, noverlap=3 * HOP)[1][:SAMPLES])


def smooth(values: Floats, seconds: float) -> Floats:
    size = max(1, round(seconds * RATE))
    return scipy.ndimage.uniform_filter1d(scipy.ndimage.uniform_filter1d(values, size), size)


def bursts(rng: Generator, length: float, gap: float) -> Floats:
    """An envelope that turns on and off, at about these intervals in seconds."""
    lengths = np.tile([length, gap], 60) * np.exp(rng.normal(0, rng.uniform(0, 0.5), 120))
    on = np.searchsorted(np.cumsum(lengths), TIME - 0.1) % 2 == 0
    return smooth(on * (TIME > 0.1) * 1.0, length * between(rng, 0.02, 0.4))


def speech(rng: Generator) -> Floats:
    """Syllables of a consonant and a vowel, with an intonation."""
    pace, size = between(rng, 0.7, 1.8), rng.uniform(0.9, 1.25)
    voiced, hissed, formants = np.zeros(SAMPLES), np.zeros(SAMPLES), np.zeros((4, SAMPLES))
    start = 0
    while start < SAMPLES:
        consonant = rng.choice(["stop", "fricative", "nasal", "glide", "pause"])
        for sound in (consonant, *["vowel"] * rng.integers(1, 3)):
            seconds = rng.uniform(0.05, 0.25 if sound == "pause" else 0.12) * pace
            part = slice(start, start := start + round(seconds * RATE))
            first = rng.uniform(280, 800) if sound == "vowel" else rng.uniform(220, 380)
            place = [first, rng.uniform(850, 2500 - first), rng.uniform(2200, 3000), 3600]
            formants[:, part] = size * np.array(place)[:, None]
            voiced[part] = {"vowel": 1, "nasal": 0.4, "glide": 0.6}.get(sound, 0)
            voiced[part] *= rng.uniform(0.5, 1)
            if sound in ("stop", "fricative"):
                hissed[part.start if sound == "fricative" else part.stop - 500 : part.stop] = 1
    melody = between(rng, 0.04, 0.2) * wander(rng, 4 / pace) - rng.uniform(0, 0.2) * TIME
    pitch = between(rng, 85, 290) * np.exp(melody + between(rng, 0.003, 0.02) * wander(rng, 70))
    source = scipy.signal.lfilter([1], [1, -rng.uniform(0.7, 0.97)], pulses(pitch))
    source = unit(source) + between(rng, 0.01, 0.4) * rng.normal(size=SAMPLES)
    widths = np.array([80, 110, 160, 250]) * rng.uniform(0.8, 2)
    vowels = through_formants(source, smooth(formants, 0.04 * pace), widths)
    friction = unit(np.diff(hiss(rng, 2), prepend=0)) * between(rng, 0.03, 0.5)
    return vowels * smooth(voiced, rng.uniform(0.008, 0.04)) + friction * smooth(hissed, 0.01)


def cry(rng: Generator) -> Floats:
    """A bark, a wail, a laugh, a cough or a creak: a rough voice that arches with each breath."""
    length = between(rng, 0.08, 1.2)
    envelope = bursts(rng, length, between(rng, 0.05, 0.6))
    arch = smooth(envelope, length / 2)
    melody = rng.uniform(0, 0.6) * arch + between(rng, 0.03, 0.25) * wander(rng, 2 / length)
    melody += between(rng, 0.002, 0.06) * wander(rng, between(rng, 15, 200))
    source = pulses(np.minimum(between(rng, 40, 900) * np.exp(melody), 5000))
    source += between(rng, 0.03, 4) * rng.normal(size=SAMPLES)
    opening = np.exp(rng.uniform(0, 0.5) * arch + 0.1 * wander(rng, 2 / length))
    centres = between(rng, 300, 1000) * np.outer([1, 2.2, 3.7] * rng.uniform(0.8, 1.2, 3), opening)
    return through_formants(source, centres, centres[:, 0] * between(rng, 0.08, 0.4)) * envelope


def whistle(rng: Generator) -> Floats:
    """A bird, a siren or a squeak."""
    speed = between(rng, 1, 40)
    melody = between(rng, 0.06, 0.35) * wander(rng, speed)
    phase = 2 * np.pi * np.cumsum(between(rng, 500, 5000) * np.exp(melody)) / RATE
    tone = np.tanh(between(rng, 0.2, 4) * (np.sin(phase) + rng.uniform(0, 0.5)))
    return (tone - tone.mean()) * bursts(rng, between(rng, 1, 5) / speed, between(rng, 0.03, 0.3))


def noise(rng: Generator) -> Floats:
    """Rain, wind, surf, thunder or breath."""
    signal = sum(
        hiss(rng, rng.integers(4))
        * np.exp(between(rng, 0.02, 1) * wander(rng, between(rng, 0.5, 20)))
        for _ in range(rng.integers(1, 3))
    )
    return signal * (bursts(rng, between(rng, 0.4, 1.5), 0.4) if rng.random() < 0.3 else 1)


def static(rng: Generator) -> Floats:
    """Steady noise, from brown through pink and white to blue."""
    hertz = np.fft.rfftfreq(SAMPLES, 1 / RATE) + 1
    return np.fft.irfft(np.fft.rfft(rng.normal(size=SAMPLES)) * hertz ** rng.uniform(-1, 0.6))


def motor(rng: Generator) -> Floats:
    """An engine, a fan, a saw or a vacuum cleaner: firing, whine and rushing air."""
    speed = between(rng, 8, 250) * np.exp(between(rng, 0.001, 0.15) * wander(rng, 1))
    turns = np.cumsum(speed) / RATE
    firing = pulses(speed) * (1 + rng.uniform(0, 0.6) * wander(rng, 60))
    whine = sum(np.sin(2 * np.pi * turns * rng.uniform(2, 40)) * rng.random() for _ in range(4))
    air = hiss(rng, 3) * np.exp(rng.uniform(0, 1.5) * np.cos(2 * np.pi * turns))
    parts = [coloured(firing, rng, 5), unit(whine), unit(air)]
    return np.array([between(rng, 0.2, 1), between(rng, 0.02, 1), between(rng, 0.15, 2)]) @ parts


def hum(rng: Generator) -> Floats:
    """From the mains: a pure tone, or a buzz."""
    hertz = rng.choice([50.0, 60.0, 100.0, 120.0])
    buzz = coloured(pulses(np.full(SAMPLES, hertz)), rng, 6) + between(rng, 0.003, 0.5) * hiss(rng)
    tone = np.sin(2 * np.pi * (hertz * TIME + rng.random()))
    return tone + between(rng, 1e-4, 0.1) * buzz if rng.random() < 0.5 else buzz


def beep(rng: Generator) -> Floats:
    """An alarm, a telephone or a test tone."""
    pitches = between(rng, 200, 4000) * rng.uniform(1, 1.8, rng.integers(1, 3))
    drive = between(rng, 0.05, 20)
    tone = sum(np.tanh(drive * np.sin(2 * np.pi * pitch * TIME)) for pitch in pitches)
    on = bursts(rng, between(rng, 0.04, 3), between(rng, 0.03, 0.4))
    return tone * smooth(1.0 * (on > 0.5 * on.max()), 0.002)


def clatter(rng: Generator) -> Floats:
    """Fire, keys, paper, steps or a clock: many small impacts over a background."""
    signal = between(rng, 0.01, 0.5) * hiss(rng)
    for _ in range(rng.integers(1, 4)):
        often = between(rng, 3, 200) / RATE * np.exp(wander(rng, 6))
        hits = (rng.random(SAMPLES) < often) * rng.lognormal(0, 0.8, SAMPLES)
        decay = np.exp(-1 / (RATE * between(rng, 0.0005, 0.03)))
        envelope = scipy.signal.lfilter([1], [1, -decay], hits)
        signal += coloured(envelope * rng.normal(size=SAMPLES), rng, rng.integers(8))
    return signal


def warped(recording: Floats, rng: Generator) -> Floats:
    """A real sound, bent and chopped like speech, so that being real doesn't make an instrument."""
    speed = np.exp(between(rng, 0.08, 0.3) * wander(rng, between(rng, 3, 10)))
    position = np.cumsum(speed) * between(rng, 0.5, 1.3) + rng.uniform(0.05, 0.3) * RATE
    signal = np.interp(position, np.arange(len(recording)), recording, right=0)
    centres = np.array([500 * np.exp(0.3 * wander(rng, 7)), 1500 * np.exp(0.3 * wander(rng, 7))])
    signal = through_formants(signal, centres, np.array([200.0, 300.0]))
    return signal * bursts(rng, between(rng, 0.12, 0.6), between(rng, 0.04, 0.2))


def scattered(recording: Floats, rng: Generator) -> Floats:
    """Grains of a real sound, each at its own pitch."""
    signal, size = np.zeros(SAMPLES), round(between(rng, 0.01, 0.1) * RATE)
    for start in rng.integers(SAMPLES - size, size=round(between(rng, 1, 6) * SAMPLES / size)):
        position = rng.uniform(0, len(recording) / 3) + np.arange(size) * between(rng, 0.6, 1.6)
        grain = recording[position.astype(int) % len(recording)] * np.hanning(size)
        signal[start : start + size] += unit(grain) * rng.lognormal(0, 0.6)
    return signal


def in_a_place(signal: Floats, rng: Generator) -> Floats:
    """Perhaps in a room, and over a background."""
    signal = unit(signal)
    if rng.random() < 0.5:
        signal = retune_and_filter(signal, RATE, 0, [add_room], rng)
    if rng.random() < 0.6:
        signal = signal + between(rng, 0.003, 0.2) * hiss(rng)
    return signal.astype(np.float32)


# Each as often as it is listed.
SYNTHETIC = (*[speech] * 3, cry, cry, whistle, noise, static, motor, hum, beep, clatter, clatter)
FROM_RECORDINGS = (warped, warped, scattered)
