"""A few of SciPy's functions, in NumPy. Importing SciPy would double the time to name a file."""

from functools import cache
from itertools import count

import numpy as np

from instbench.arrays import Array, Floats

# After this many periods of its corner, the high-pass filter has rung down to rounding error.
_RINGING_PERIODS = 4


def moving_mean(values: Floats, size: int) -> Floats:
    """`ndimage.uniform_filter1d`, along the last axis. `size` is odd, and fits in `values`."""
    before, after = values[..., size // 2 :: -1], values[..., : -(size // 2) - 1 : -1]
    sums = np.concatenate([before, values, after], axis=-1).cumsum(axis=-1)
    return (sums[..., size:] - sums[..., :-size]) / size


def weighted_mean(values: Array, weights: Floats, doubt: float = 1e-3) -> Array:
    """Over the last axis. `doubt` takes it towards zero as the weights vanish."""
    return (values * weights).sum(axis=-1) / (weights.sum(axis=-1) + doubt)


def at_positions(values: Floats, positions: Floats) -> Floats:
    """`np.interp` along the last axis, at positions counted from 0. It is 0 past the end."""
    padded = np.concatenate([values, np.zeros_like(values[..., :2])], axis=-1)
    positions = np.minimum(positions, values.shape[-1])
    whole = np.floor(positions)
    below = padded.take(places := whole.astype(np.intp), axis=-1)
    return below + (positions - whole) * (padded[..., 1:].take(places, axis=-1) - below)


def high_pass(signal: Floats, corner_hz: float, rate: int) -> Floats:
    """`signal.lfilter` with a second-order Butterworth filter, in single precision."""
    size = fast_length(len(signal) + round(_RINGING_PERIODS * rate / corner_hz))
    response = _high_pass_response(corner_hz / rate, size)
    return np.fft.irfft(spectrum_of(signal, size) * response, size)[: len(signal)]


@cache
def _high_pass_response(corner: float, size: int) -> Array:
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(size)) / np.tan(np.pi * corner)
    return (s**2 / (s**2 + np.sqrt(2) * s + 1)).astype(np.complex64)


@cache
def fast_length(least: int) -> int:
    """`fft.next_fast_len`: the next with no prime factor above 5."""
    return next(length for length in count(least) if 30**32 % length == 0)


def log_sum_exp(values: Floats) -> Floats:
    """Along the second axis, which is kept."""
    greatest = values.max(axis=1, keepdims=True)
    return greatest + np.log(np.exp(values - greatest).sum(axis=1, keepdims=True))


def spectrum_of(signals: Floats, size: int) -> Array:
    """`fft.rfft` in single precision. With its default `norm`, NumPy works in double."""
    return np.fft.rfft(signals.astype(np.float32, copy=False), size, norm="forward") * size


def windows(samples: Floats, length: int, hop: int = 1) -> Floats:
    """`sliding_window_view(samples, length)[::hop]`, whose checks cost more than our sums."""
    shape = ((len(samples) - length) // hop + 1, length)
    strides = (hop * samples.itemsize, samples.itemsize)
    return np.ndarray(shape, samples.dtype, samples, strides=strides)
