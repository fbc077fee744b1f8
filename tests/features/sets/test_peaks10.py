import tracemalloc

import numpy as np
import pytest

from instbench.features.sets import peaks10


def tones(partials, rate, seconds=2):
    times = np.arange(rate * seconds) / rate
    return sum(level * np.sin(2 * np.pi * hertz * times) for hertz, level in partials.items())


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 96_000])
@pytest.mark.parametrize("gain", [0.001, 1, 30])
def test_known_tones_come_back_in_order_of_power(rate, gain):
    samples = gain * (tones({1000: 1, 110: 3, 440: 2}, rate) + 0.5)
    found = peaks10.features(samples.astype(np.float32), rate)
    assert len(found) == 30
    for rank, (hertz, share) in enumerate([(110, 9 / 14), (440, 4 / 14), (1000, 1 / 14)], start=1):
        assert found[f"frequency_{rank}"] == hertz
        assert found[f"power_{rank}"] == pytest.approx(share, rel=1e-4)
        assert found[f"amplitude_{rank}"] == pytest.approx(share**0.5, rel=1e-4)
    assert found["power_4"] < 1e-9


def test_a_band_takes_in_a_quarter_tone_and_is_ranked_by_its_sum():
    found = peaks10.features(tones({1000: 2, 1025: 1.9, 1035: 1, 300: 2.5}, 8000), 8000)
    total = 4 + 1.9**2 + 1 + 2.5**2
    assert [found[f"frequency_{rank}"] for rank in (1, 2, 3)] == [1000, 300, 1035]
    assert found["power_1"] == pytest.approx((4 + 1.9**2) / total)
    assert found["amplitude_1"] == pytest.approx((4 / total) ** 0.5)


def test_rumble_is_no_peak():
    assert peaks10.features(tones({10: 5, 200: 1}, 8000), 8000)["frequency_1"] == 200


def test_the_count_and_the_width_are_parameters():
    found = peaks10.features(tones({1000: 2, 1025: 1}, 8000), 8000, peaks=2, band_cents=10)
    assert (len(found), found["frequency_2"]) == (6, 1025)


def test_a_long_clip_of_awkward_length_is_taken_in_pieces():
    rate = 32_768
    samples = np.resize(tones({440: 2, 1000: 1}, rate).astype(np.float32), 13_230_017)
    samples[-len(samples) // 4 :] = np.resize(tones({3000: 3}, rate), 3_307_505)
    tracemalloc.start()
    found = peaks10.features(samples + 1, rate)
    peak_bytes = tracemalloc.get_traced_memory()[1] - samples.nbytes
    tracemalloc.stop()
    assert [found[f"frequency_{rank}"] for rank in (1, 2, 3)] == [440, 3000, 1000]
    shares = [found[f"power_{rank}"] for rank in (1, 2, 3)]
    assert shares == pytest.approx([12 / 24, 9 / 24, 3 / 24], rel=0.001)
    assert peak_bytes < 100e6


def test_a_minute_is_still_one_dft():
    frequencies, _ = peaks10.spectrum(np.ones(60 * 48_000, np.float32), 48_000)
    assert frequencies[1] - frequencies[0] == pytest.approx(1 / 60)
