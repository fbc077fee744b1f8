"""What sets plucked strings apart: how they fade, where they are plucked, and their pulses."""

from functools import cache, partial

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import (
    RATE,
    TINY,
    TOP_HZ,
    decibels,
    frame_powers,
    mean_square,
    named,
)
from instbench.features.sets.timbre.pitch import NUMBERS, String
from instbench.numerics import weighted_mean

FRAME = 2048
HOP = 1024
FADE_HZ = np.array([150, 400, 1000, 2500])
PLUCK_POINTS = np.linspace(0.06, 0.5, 45)

mean = partial(weighted_mean, doubt=0.05)


def tracks(note: Floats, string: String) -> tuple[Floats, Floats]:
    """Each partial's level in dB in each frame, and how clearly it is heard there, from 0 to 1."""
    power = frame_powers(note, FRAME, HOP).T
    power /= power.max() + TINY

    def level(frequencies: Floats) -> Floats:
        places = frequencies[:, None] * FRAME / RATE
        bins = np.rint(places).astype(int) + np.array([-1, 0, 1])
        near = (1 - np.abs(bins - places) / 1.5) * (bins < TOP_HZ * FRAME / RATE)
        return decibels((near[:, None] @ power.take(bins, axis=0, mode="clip"))[:, 0], -80)

    peaks = level(string.partials)
    return peaks, np.clip((peaks - level(string.partials + string.pitch / 2) - 6) / 12, 0, 1)


def fade_features(levels: Floats, heard: Floats, string: String) -> dict[str, float]:
    """Thick strings lose their high partials sooner; a body drains some partials and not others."""
    seconds = np.arange(levels.shape[1]) * HOP / RATE
    time = seconds - mean(seconds, heard)[:, None]
    change = levels - mean(levels, heard)[:, None]
    slopes = (heard * time * change).sum(axis=1) / ((heard * time**2).sum(axis=1) + 1e-3)
    beating = np.log1p(mean(np.abs(change - slopes[:, None] * time), heard) * 4)
    rates = np.arcsinh(-slopes / 8)
    trust = np.minimum(heard.sum(axis=1) / 5, 1) ** 2
    low = trust / NUMBERS
    near = trust * np.exp(-(np.log2(string.partials / FADE_HZ[:, None]) ** 2))
    usual = mean(rates, low)
    values = named("fade_of_{}", NUMBERS[:3], rates[:3])
    values |= named("fade_near_{}hz", FADE_HZ, usual + mean(rates - usual, near))
    values |= named("beating_near_{}hz", FADE_HZ, mean(beating, near))
    values["fade"] = float(usual)
    values["fade_unevenness"] = float(mean(np.abs(np.diff(rates)), low[1:] * trust[:-1]))
    values["beating"] = float(mean(beating, low))
    for name, frames in (("start", slice(0, 3)), ("sustain", slice(5, 10))):
        audible = heard[:, frames].mean(axis=1).sum()
        values[f"{name}_partial_count"] = float(np.log2(1 + audible))
        values[f"{name}_reach"] = float(np.log2((1 + audible) * string.pitch))
    return values


@cache
def ripples() -> Floats:
    """What each plucking point does to the first partials' levels, beyond any smooth trend."""
    numbers = NUMBERS[:14]
    trends = np.vander(np.log(numbers), 3)
    combs = -np.cos(2 * np.pi * PLUCK_POINTS[:, None] * numbers) / np.sqrt(numbers)
    return combs - combs @ trends @ np.linalg.pinv(trends)


def comb_features(levels: Floats, string: String) -> dict[str, float]:
    """The pick and the pickup each weaken the partials that have a node where they sit."""
    match = ripples() @ levels[:14, :3].mean(axis=1)
    weights = np.exp((match - match.max()) / 3)
    point = weights @ np.log2(PLUCK_POINTS) / weights.sum()
    return {
        "comb_depth": match.max(),
        "comb_position": point,
        "comb_frequency": np.log2(string.pitch) - point,
    }


def pulse_features(note: Floats, string: String) -> dict[str, float]:
    """A pickup hears sharp pulses that repeat from the first period; a body smears them."""
    length, (period, fraction) = RATE // 5, divmod(RATE / string.pitch, 1)
    wave, values = note[: length + int(period) + 1], {}
    for name, signal in (("wave", wave), ("slope", np.convolve(wave, [1, 2, 0, -2, -1]))):
        now, next_period = signal[:length], signal[int(period) :]
        later = next_period[:length] * (1 - fraction) + next_period[1 : length + 1] * fraction
        floor = 1e-6 * mean_square(now) + TINY
        for start, stop in ((0, 20), (20, 60), (60, 200)):
            part = slice(start * RATE // 1000, stop * RATE // 1000)
            energy = (mean_square(now[part]) + mean_square(later[part])) / 2 + floor
            mismatch = mean_square(now[part] - later[part]) / energy
            values[f"{name}_aperiodicity_{start}ms"] = float(decibels(mismatch, -35))
        scaled = now[RATE // 50 :] / (now.std() + TINY)
        squares, power = scaled**2, mean_square(scaled) + 1e-4
        values[f"{name}_skew"] = float(np.log(0.1 + abs(np.mean(squares * scaled)) / power**1.5))
        values[f"{name}_kurtosis"] = float(np.log(1 + mean_square(squares) / power**2))
    return values


def string_features(note: Floats, string: String) -> dict[str, float]:
    """Fading, comb and pulse features. Drums get them too, for whatever pitch fits them best."""
    levels, heard = tracks(note, string)
    return (
        fade_features(levels, heard, string)
        | comb_features(levels, string)
        | pulse_features(note, string)
    )
