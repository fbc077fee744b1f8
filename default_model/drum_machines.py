"""Seeded hits, made as analogue drum machines make them. studio32's drums are all recorded."""

import numpy as np
import scipy
from numpy.random import Generator
from other_sounds import RATE, SAMPLES, TIME, between, unit

from instbench.arrays import Floats


def decay(seconds: float) -> Floats:
    return np.exp(-TIME / seconds)


def band(signal: Floats, low: float, high: float, order: int = 2) -> Floats:
    edges = [low, min(high, 0.49 * RATE)]
    sections = scipy.signal.butter(order, edges, "bandpass", fs=RATE, output="sos")
    return unit(scipy.signal.sosfilt(sections, signal))


def rush(rng: Generator, low: float, high: float) -> Floats:
    return band(rng.normal(size=SAMPLES), low, high, rng.integers(1, 3))


def falling_tone(hertz: float, octaves: float, settling: float) -> Floats:
    return np.sin(2 * np.pi * np.cumsum(hertz * 2 ** (octaves * decay(settling))) / RATE)


def click(rng: Generator, loudest: float) -> Floats:
    level = between(rng, 0.003, loudest)
    return level * rush(rng, 200, between(rng, 1000, 10_000)) * decay(between(rng, 0.001, 0.015))


def metal(rng: Generator) -> Floats:
    """Six square waves out of tune with each other, or plain noise."""
    pitches = between(rng, 180, 330) * np.array([1, 1.48, 1.8, 2.55, 2.63, 3.9])
    pitches *= rng.uniform(0.93, 1.07, 6)
    squares = np.sign(np.sin(2 * np.pi * pitches[:, None] * TIME + rng.uniform(0, 7, (6, 1))))
    return unit(squares.sum(axis=0)) + between(rng, 0.005, 2) * rng.normal(size=SAMPLES)


def bass_drum(rng: Generator) -> Floats:
    tone = falling_tone(between(rng, 40, 65), between(rng, 0.1, 3), between(rng, 0.005, 0.05))
    return np.tanh(between(rng, 0.3, 5) * (tone * decay(between(rng, 0.04, 0.4)) + click(rng, 0.4)))


def tenor_drum(rng: Generator) -> Floats:
    tone = falling_tone(between(rng, 75, 220), between(rng, 0.08, 1), between(rng, 0.03, 0.3))
    noise = between(rng, 0.002, 0.15) * rush(rng, 100, between(rng, 500, 6000))
    return (tone + noise) * decay(between(rng, 0.04, 0.25)) + click(rng, 0.3)


def snare_drum(rng: Generator) -> Floats:
    hertz, octaves, seconds = (
        between(rng, 150, 260),
        between(rng, 0.02, 1),
        between(rng, 0.012, 0.07),
    )
    shell = falling_tone(hertz, octaves, 0.015) * decay(seconds)
    shell += rng.random() * falling_tone(hertz * rng.uniform(1.4, 2), octaves, 0.015) * decay(0.015)
    wires = rush(rng, between(rng, 400, 3000), between(rng, 5000, 14_000))
    wires *= between(rng, 0.08, 0.7) * decay(between(rng, 0.02, 0.1))
    return np.tanh(between(rng, 0.3, 3) * (shell + wires))


def hihat(rng: Generator) -> Floats:
    seconds = between(rng, 0.006, 0.04) if rng.random() < 0.6 else between(rng, 0.04, 0.2)
    return band(metal(rng), between(rng, 3500, 9000), RATE, rng.integers(1, 4)) * decay(seconds)


def cymbal(rng: Generator) -> Floats:
    source, seconds = metal(rng), between(rng, 0.25, 0.9)
    sizzle = band(source, between(rng, 5000, 8000), RATE) * decay(seconds * rng.uniform(0.15, 0.8))
    return sizzle + between(rng, 0.15, 1) * band(source, between(rng, 1500, 3500), 6000) * decay(
        seconds
    )


def clap(rng: Generator) -> Floats:
    """A few quick bursts, and a tail."""
    gap, bursts = rng.uniform(0.007, 0.014), rng.integers(2, 5)
    envelope = np.exp(-(TIME - gap * np.minimum(TIME // gap, bursts)) / between(rng, 0.002, 0.012))
    envelope += between(rng, 0.1, 0.6) * decay(between(rng, 0.02, 0.12)) * (gap * bursts < TIME)
    return rush(rng, between(rng, 600, 1200), between(rng, 1500, 6000)) * envelope


# Each is named after its class.
DRUMS = (bass_drum, tenor_drum, snare_drum, hihat, cymbal, clap)
