"""A few of SciPy's functions, in NumPy. Importing SciPy would double the time to name a file."""

from functools import cache
from itertools import count

import numpy as np

from instbench.arrays import Array, Floats

# After this many periods of its corner, the high-pass filter has rung down to rounding error.
_RINGING_PERIODS = 9


def moving_mean(values: Floats, size: int) -> Floats:
    """`ndimage.uniform_filter1d`, along the last axis. `size` is odd."""
    margins = [(0, 0)] * (values.ndim - 1) + [(size // 2 + 1, size // 2)]
    sums = np.cumsum(np.pad(values, margins, "symmetric"), axis=-1)
    return (sums[..., size:] - sums[..., :-size]) / size


def high_pass(signal: Floats, corner_hz: float, rate: int) -> Floats:
    """`signal.lfilter` with a second-order Butterworth filter."""
    size = fast_length(len(signal) + round(_RINGING_PERIODS * rate / corner_hz))
    response = _high_pass_response(corner_hz / rate, size)
    return np.fft.irfft(np.fft.rfft(signal, size) * response, size)[: len(signal)]


@cache
def _high_pass_response(corner: float, size: int) -> Array:
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(size)) / np.tan(np.pi * corner)
    return s**2 / (s**2 + np.sqrt(2) * s + 1)


@cache
def fast_length(least: int) -> int:
    """`fft.next_fast_len`: the next with no prime factor above 5."""
    return next(length for length in count(least) if 30**32 % length == 0)


def log_sum_exp(values: Floats) -> Floats:
    """Along the second axis, which is kept."""
    greatest = values.max(axis=1, keepdims=True)
    return greatest + np.log(np.exp(values - greatest).sum(axis=1, keepdims=True))
