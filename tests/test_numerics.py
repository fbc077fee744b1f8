"""Our stand-ins for SciPy's functions give SciPy's values."""

import numpy as np
import pytest
import scipy

from instbench import numerics

VALUES = np.random.default_rng(0).normal(size=(3, 500))


def test_the_moving_mean():
    for size in (1, 25, 151):
        expected = scipy.ndimage.uniform_filter1d(VALUES, size)
        assert numerics.moving_mean(VALUES, size) == pytest.approx(expected, abs=1e-12)


def test_the_high_pass_filter():
    expected = scipy.signal.lfilter(*scipy.signal.butter(2, 20, "highpass", fs=22_050), VALUES[0])
    assert numerics.high_pass(VALUES[0], 20, 22_050) == pytest.approx(expected, abs=1e-5)


def test_interpolation_between_samples():
    positions = np.random.default_rng(1).uniform(0, 520, 300)
    expected = np.interp(positions, np.arange(501), np.r_[VALUES[0], 0])
    assert numerics.at_positions(VALUES[0], positions) == pytest.approx(expected)


def test_lengths_and_sums():
    for least in (1, 880, 1764, 37_000):
        assert numerics.fast_length(least) == scipy.fft.next_fast_len(least, real=True)
    expected = scipy.special.logsumexp(1000 * VALUES, axis=1, keepdims=True)
    assert numerics.log_sum_exp(1000 * VALUES) == pytest.approx(expected)
