"""Random variants of a clip: the same kind of instrument, tuned, recorded and edited otherwise."""

import numpy as np
import scipy
from numpy.random import Generator

from instbench.arrays import Floats
from instbench.audio import resample
from instbench.features.sets.timbre.note import excerpt

VERSION = 1


def seconds(signal: Floats, rate: int) -> Floats:
    return np.arange(len(signal)) / rate


def filtered(signal: Floats, rate: int, kind: str, corner_hz: float) -> Floats:
    return scipy.signal.lfilter(
        *scipy.signal.butter(2, min(corner_hz, 0.45 * rate), kind, fs=rate), signal
    )


def sustains(signal: Floats, rate: int) -> bool:
    """Whether the sound rings on after a third of a second, as strings and cymbals do."""
    return bool(np.sum(signal[rate // 3 :] ** 2) > 0.02 * np.sum(signal**2))


def retune(signal: Floats, rate: int, rng: Generator) -> Floats:
    """A smaller or larger instrument. Short sounds move further: drums have no standard tuning."""
    semitones = rng.uniform(-1, 1) * (2 if sustains(signal, rate) else 4)
    return resample(signal, round(rate * 2 ** (semitones / 12)), rate)


def sweep(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Start sharp and settle, like a drum head that is hit hard. Drum machines exaggerate this."""
    if sustains(signal, rate):
        return signal
    time = seconds(signal, rate)
    since_start = np.maximum(time - time[np.argmax(np.abs(signal) >= np.abs(signal).max() / 4)], 0)
    settling = rng.uniform(0.005, 0.025)
    ahead = rng.uniform(0, 1.5) * settling * (1 - np.exp(-since_start / settling))
    return np.interp(time + ahead, time, signal, right=0)


def damp(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Let the sound die away sooner or later."""
    return signal * np.exp(-rng.uniform(-0.7, 2) * seconds(signal, rate))


def age(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Let the treble die sooner than the bass, as it does on old strings and damped heads."""
    dull = filtered(signal, rate, "lowpass", 2 ** rng.uniform(8, 11))
    return dull + (signal - dull) * np.exp(-seconds(signal, rate) / rng.uniform(0.1, 0.5))


def move_pickup(signal: Floats, rate: int, rng: Generator) -> Floats:
    """A comb filter, as from another pickup or plucking point, or a wall near the microphone."""
    delay = round(rate * 2 ** rng.uniform(-1.5, 1.5) / 1000)
    return signal + rng.uniform(-0.9, 0.9) * np.pad(signal, (delay, 0))[: len(signal)]


def saturate(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Squash the peaks, like a limiter or a driven amplifier."""
    return np.tanh(signal * 2 ** rng.uniform(0, 4) / (np.abs(signal).max() or 1.0))


def add_room(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Add the reverberation of a small room."""
    length = max(2, round(rng.uniform(0.15, 0.7) * rate))
    response = rng.normal(size=length) * np.geomspace(1, 1e-3, length)
    response *= 10 ** (rng.uniform(-25, -8) / 20) / np.linalg.norm(response)
    response[0] = 1
    return scipy.signal.fftconvolve(signal, response)[: len(signal)]


def equalise(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Another microphone, pickup or tone control: a tilt, and a random gain in each octave."""
    octaves = np.arange(-5, 6) + rng.uniform(-0.5, 0.5)
    gains = rng.normal(0, 4, len(octaves)) + rng.normal(0, 2.5) * octaves
    size = scipy.fft.next_fast_len(len(signal) + rate // 10, real=True)
    position = np.log2(np.maximum(scipy.fft.rfftfreq(size, 1 / rate), 1) / 640)
    log_gain = np.interp(position, octaves, gains * np.log(10) / 20).astype(np.float32)
    # The minimum-phase filter with these gains, since any other would ring before the attack.
    cepstrum = scipy.fft.irfft(log_gain, size)
    cepstrum[1 : (size + 1) // 2] *= 2
    cepstrum[size // 2 + 1 :] = 0
    return scipy.fft.irfft(scipy.fft.rfft(signal, size) * np.exp(scipy.fft.rfft(cepstrum)), size)[
        : len(signal)
    ]


def cut_bass(signal: Floats, rate: int, rng: Generator) -> Floats:
    """The low cut that engineers use against rumble and thumps."""
    return filtered(signal, rate, "highpass", 2 ** rng.uniform(5, 7.5))


def cut_treble(signal: Floats, rate: int, rng: Generator) -> Floats:
    """The roll-off of a loudspeaker or an old sampler."""
    return filtered(signal, rate, "lowpass", 2 ** rng.uniform(11, 13))


def add_noise(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Add hiss or rumble, so that a studio's noise floor doesn't name the instrument."""
    noise = filtered(rng.normal(size=len(signal)), rate, "lowpass", 2 ** rng.uniform(5, 14))
    level = np.abs(signal).max() * 10 ** (rng.uniform(-70, -38) / 20)
    return signal + noise * level / np.sqrt(np.mean(noise**2))


def roughen(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Add noise that follows the signal in time and frequency, as a lossy codec does."""
    noise = filtered(rng.normal(size=len(signal)), rate, "lowpass", 2 ** rng.uniform(7, 10))
    return signal * (1 + noise * 10 ** (rng.uniform(-50, -30) / 20) / np.sqrt(np.mean(noise**2)))


def cut_short(signal: Floats, rate: int, rng: Generator) -> Floats:
    """Fade out early, as many sample libraries do."""
    kept = signal[: int(np.abs(signal).argmax()) + 1 + round(rate * 2 ** rng.uniform(-3.5, 0))]
    return kept * np.minimum(np.linspace(1, 0, len(kept)) / rng.uniform(0.05, 0.8), 1)


# In the order of a recording chain, each with the chance that it is applied.
CHANGES = (
    (retune, 1.0),
    (sweep, 0.2),
    (damp, 0.7),
    (age, 0.2),
    (move_pickup, 0.4),
    (saturate, 0.25),
    (add_room, 0.25),
    (equalise, 0.9),
    (cut_bass, 0.2),
    (cut_treble, 0.15),
    (add_noise, 0.35),
    (roughen, 0.4),
    (cut_short, 0.3),
)


def augment(samples: Floats, rate: int, rng: Generator) -> Floats:
    """One random variant of the clip's first note, at the same rate."""
    signal = excerpt(samples, rate, seconds=1.5)
    for change, chance in CHANGES:
        if rng.random() < chance:
            signal = change(signal, rate, rng).astype(np.float32)
    return signal
