"""Random variants of a clip: the same kind of instrument, tuned, recorded and edited otherwise."""

import numpy as np

from instbench.arrays import Floats
from instbench.audio import resample

VERSION = 1


def retune(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Play up to two semitones faster or slower, like a smaller or larger instrument."""
    return resample(signal, round(rate * 2 ** (rng.uniform(-2, 2) / 12)), rate)


def equalise(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Another microphone, pickup or tone control: a tilt, and a random gain in each octave."""
    from scipy import fft

    octaves = np.arange(-5, 6) + rng.uniform(-0.5, 0.5)
    gains = rng.normal(0, 4, len(octaves)) + rng.normal(0, 2) * octaves
    size = fft.next_fast_len(len(signal) + rate // 10, real=True)
    position = np.log2(np.maximum(fft.rfftfreq(size, 1 / rate), 1) / 640)
    log_gain = np.interp(position, octaves, gains * np.log(10) / 20).astype(np.float32)
    # The minimum-phase filter with these gains, since any other would ring before the attack.
    cepstrum = fft.irfft(log_gain, size)
    cepstrum[1 : (size + 1) // 2] *= 2
    cepstrum[size // 2 + 1 :] = 0
    return fft.irfft(fft.rfft(signal, size) * np.exp(fft.rfft(cepstrum)), size)[: len(signal)]


def damp(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Let the sound die away sooner or later."""
    seconds = np.minimum(np.arange(len(signal)) / rate, 1.5)
    return signal * np.exp(-rng.uniform(-0.7, 2) * seconds)


def add_room(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Add the reverberation of a small room."""
    from scipy.signal import fftconvolve

    length = max(2, round(rng.uniform(0.15, 0.7) * rate))
    response = rng.normal(size=length) * np.geomspace(1, 1e-3, length)
    response *= 10 ** (rng.uniform(-25, -8) / 20) / np.linalg.norm(response)
    response[0] = 1
    return fftconvolve(signal, response)[: len(signal)]


def saturate(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Squash the peaks, like a limiter or a driven amplifier."""
    return np.tanh(signal * rng.uniform(1, 5) / (np.abs(signal).max() or 1.0))


def add_noise(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Add hiss or rumble, so that a studio's noise floor doesn't name the instrument."""
    from scipy.signal import lfilter

    noise = lfilter([1], [1, -(1 - 10 ** rng.uniform(-2.5, 0))], rng.normal(size=len(signal)))
    level = np.abs(signal).max() * 10 ** (rng.uniform(-75, -45) / 20)
    return signal + noise * level / np.sqrt(np.mean(noise**2))


def cut_short(signal: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """Fade out early, as many sample libraries do."""
    peak = int(np.abs(signal).argmax())
    kept = signal[: peak + round(rate * 2 ** rng.uniform(-3, 0))]
    return kept * np.minimum(np.linspace(1, 0, len(kept)) / rng.uniform(0.1, 0.8), 1)


# In the order of a recording chain, each with the chance that it is applied.
CHANGES = (
    (retune, 1.0),
    (damp, 0.7),
    (add_room, 0.25),
    (equalise, 1.0),
    (saturate, 0.2),
    (add_noise, 0.4),
    (cut_short, 0.3),
)


def augment(samples: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """One random variant of the clip's first note, at the same rate."""
    signal = samples[: int(1.5 * rate)]
    signal = signal - signal.mean()
    for change, chance in CHANGES:
        if rng.random() < chance:
            signal = change(signal, rate, rng).astype(np.float32)
    return signal
