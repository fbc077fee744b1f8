"""Mean and deviation of a clip's MFCCs, with the conventions of librosa's defaults."""

from functools import cache

import numpy as np

from instbench.arrays import Floats
from instbench.audio import resample

VERSION = 1
RATE = 22_050
FRAME = 2048
HOP = 512
MELS = 128
RANGE_DB = 80.0
FRAMES_AT_ONCE = 64


@cache
def mel_filters(rate: int, frame: int, mels: int) -> Floats:
    """Slaney's triangles of equal area, from 0 Hz to Nyquist, as DFT bins by bands."""
    # The scale is linear up to 1 kHz, which is 15 mels; then 27 mels multiply frequency by 6.4.
    nyquist, step = rate / 2, np.log(6.4) / 27
    top = 15 + np.log(nyquist / 1000) / step if nyquist > 1000 else nyquist * 0.015
    scale = np.linspace(0, top, mels + 2)
    edges = np.where(scale > 15, 1000 * np.exp(step * (scale - 15)), scale / 0.015)
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hz = np.fft.rfftfreq(frame, 1 / rate)[:, None]
    triangles = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(0)
    return (triangles * 2 / (high - low)).astype(np.float32)


@cache
def cosine_basis(mels: int, coefficients: int) -> Floats:
    """The orthonormal DCT-II, as bands by coefficients."""
    basis = np.cos(np.outer(np.arange(mels) + 0.5, np.arange(coefficients)) * np.pi / mels)
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)


def mel_spectrogram(
    samples: Floats, rate: int, frame: int = FRAME, hop: int = HOP, mels: int = MELS
) -> Floats:
    """Power as frames by mel bands. Frames are Hann-windowed and centred on each hop."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, frame // 2), frame)[::hop]
    window = np.hanning(frame + 1)[:-1].astype(np.float32)
    power = np.empty((len(frames), mels), np.float32)
    for start in range(0, len(frames), FRAMES_AT_ONCE):
        block = slice(start, start + FRAMES_AT_ONCE)
        power[block] = np.abs(np.fft.rfft(frames[block] * window)) ** 2 @ mel_filters(
            rate, frame, mels
        )
    return power


def decibels(power: Floats, range_db: float = RANGE_DB) -> Floats:
    """Power in dB, no lower than -100 dB nor than `range_db` below the loudest value."""
    levels = 10 * np.log10(np.maximum(power, 1e-10))
    return np.maximum(levels, levels.max() - range_db)


def features(samples: Floats, rate: int, coefficients: int = 20) -> dict[str, float]:
    """Mean and standard deviation, over the clip's frames, of its first MFCCs."""
    if not 1 <= coefficients <= MELS:
        raise ValueError(f"coefficients must be between 1 and {MELS}, not {coefficients}")
    levels = decibels(mel_spectrogram(resample(samples, rate, RATE), RATE))
    cepstra = (levels @ cosine_basis(MELS, coefficients)).astype(np.float64)
    return {
        f"{statistic}_{rank}": value
        for statistic, values in (("mean", cepstra.mean(axis=0)), ("std", cepstra.std(axis=0)))
        for rank, value in enumerate(values.tolist(), start=1)
    }
