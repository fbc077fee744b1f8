import tracemalloc

import numpy as np
import pytest

from instbench.features.sets import bands, timbre

RATE = 44_100
TIMES = np.arange(2 * RATE) / RATE
NOTE = (np.sin(2 * np.pi * 220 * TIMES) * np.exp(-2 * TIMES)).astype(np.float32)


@pytest.mark.parametrize("feature_set", [bands, timbre])
def test_a_long_clip_is_not_copied(feature_set):
    samples = np.pad(NOTE, (120 * RATE, 0))
    feature_set.features(NOTE, RATE)  # Its imports and tables are no part of the cost.
    tracemalloc.start()
    feature_set.features(samples, RATE)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < samples.nbytes / 2


@pytest.mark.parametrize("feature_set", [bands, timbre])
def test_a_late_note_is_found(feature_set):
    hum = np.resize(np.float32([1e-4, -1e-4]), 21 * RATE)
    early = feature_set.features(np.concatenate([hum[:RATE], NOTE, hum[RATE:]]), RATE)
    assert feature_set.features(np.concatenate([hum, NOTE]), RATE) == pytest.approx(early, abs=0.01)
