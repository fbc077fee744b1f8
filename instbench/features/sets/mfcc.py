"""Mean and deviation of a clip's MFCCs, with the conventions of librosa's defaults."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from instbench.arrays import Array, Floats
from instbench.audio import resample
from instbench.numerics import windows

VERSION = 1
RATE = 22_050
FRAME = 2048
HOP = 512
MELS = 128
RANGE_DB = 80.0
FRAMES_AT_ONCE = 160
BANDS_PER_TILE = 16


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


def short_time_spectra(samples: Floats, frame: int = FRAME, hop: int = HOP) -> Iterator[Array]:
    """Yield the DFTs, divided by `frame`, of Hann-windowed frames centred on each hop.

    They come a block at a time, as frames by bins, so a long clip's are never all in memory.
    """
    padded = np.zeros(len(samples) + frame, np.float32)
    padded[frame // 2 :][: len(samples)] = samples
    frames = windows(padded, frame, hop)
    for start in range(0, len(frames), FRAMES_AT_ONCE):
        # With the default `norm`, numpy converts float32 to float64 and back, several times slower.
        yield np.fft.rfft(frames[start : start + FRAMES_AT_ONCE] * _hann(frame), norm="forward")


def mel_spectrogram(
    samples: Floats, rate: int, frame: int = FRAME, hop: int = HOP, mels: int = MELS
) -> Floats:
    """Power as frames by mel bands."""
    blocks = []
    for spectra in short_time_spectra(samples, frame, hop):
        parts = spectra.view(np.float32)
        parts *= parts
        bands = [parts[:, span] @ weights for span, weights in _mel_tiles(rate, frame, mels)]
        blocks.append(np.concatenate(bands, axis=1))
    return np.concatenate(blocks)


@cache
def _hann(frame: int) -> Floats:
    return np.hanning(frame + 1)[:-1].astype(np.float32)


@cache
def _mel_tiles(rate: int, frame: int, mels: int) -> list[tuple[slice, Floats]]:
    """The filters, which are mostly zeros, as a few small matrices and the inputs that each reads.

    Each weight appears twice, for a bin's squared real and imaginary parts.
    """
    filters = mel_filters(rate, frame, mels).repeat(2, axis=0) * frame**2
    tiles = []
    for start in range(0, mels, BANDS_PER_TILE):
        weights = filters[:, start : start + BANDS_PER_TILE]
        used = np.flatnonzero(weights.sum(axis=1))
        span = slice(used[0], used[-1] + 1) if used.size else slice(0)
        tiles.append((span, weights[span].copy()))
    return tiles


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
    means = cepstra.sum(axis=0) / len(cepstra)
    deviations = np.sqrt(np.square(cepstra - means).sum(axis=0) / len(cepstra))
    return dict(zip(_names(coefficients), means.tolist() + deviations.tolist(), strict=True))


@cache
def _names(coefficients: int) -> list[str]:
    return [f"{figure}_{n + 1}" for figure in ("mean", "std") for n in range(coefficients)]
