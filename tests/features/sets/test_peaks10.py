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
