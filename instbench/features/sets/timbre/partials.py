"""Features relative to a note's pitch: its partials, and what sounds between and below them."""

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.timbre.note import TINY, Spectrum, decibels, named, spectrum
from instbench.features.sets.timbre.pitch import NUMBERS, String

RESIDUAL_EDGES = np.array([30, 75, 140, 280, 560, 1120, 2240, 4480], float)
PARTIAL_GROUPS = np.array([1, 2, 3, 4, 6, 9, 14])


def partial_powers(part: Spectrum, string: String) -> Floats:
    """The power within a quarter of the pitch of each partial."""
    edges = string.partials[:, None] + np.array([-0.25, 0.25]) * string.pitch
    return part.between(edges.ravel())[::2]


def residual(part: Spectrum, string: String) -> Spectrum:
    """The spectrum away from the partials: a body's resonances, the room, a drum's noise."""
    number = np.interp(part.hertz, np.append(0, string.partials), np.append(0, NUMBERS))
    distance = np.abs(number - np.maximum(np.rint(number), 1))
    return Spectrum(part.hertz, part.power * np.clip((distance - 0.2) / 0.15, 0, 1))


def glide(early: Spectrum, late: Spectrum) -> float:
    """How far the strongest low peak falls, in cents: a drum's head slackens as it decays."""
    weights = (early.power**2) ** 2
    centre = weights @ early.hertz / (weights.sum() + TINY)
    centres = []
    for part in (early, late):
        near = np.exp(-(((part.hertz - centre) / (0.2 * centre + 1)) ** 2))
        weights = (part.power * near) ** 2 + TINY * near
        centres.append(weights @ part.hertz / weights.sum() + 1)
    return np.arcsinh(1200 * np.log2(centres[0] / centres[1]) / 5)


def partial_features(note: Floats, string: String) -> dict[str, float]:
    """Pitch, stiffness, the partials' levels and decays, and the residual in each band."""
    stages = {
        "start": spectrum(note, 5, 185),
        "sustain": spectrum(note, 120, 480),
        "tail": spectrum(note, 450, 1000),
    }
    total = stages["start"].power.sum() + TINY
    powers = {stage: partial_powers(part, string) / total for stage, part in stages.items()}
    levels = decibels(powers["start"], -65)
    steps = np.diff(levels[:10])
    values: dict[str, float] = {
        "pitch": np.log2(string.pitch),
        "pitch_salience": string.salience,
        "pitch_glide": glide(stages["start"], stages["sustain"]),
        "stiffness": string.log_stiffness,
        "stiffness_doubt": string.stiffness_doubt,
        # A string's stiffness grows with the square of its pitch as it is fretted higher.
        "string_gauge": string.log_stiffness - 2 * np.log10(string.pitch),
        "partial_roughness": float(np.abs(np.diff(steps)).mean()),
        "odd_over_even": float(levels[2:10:2].mean() - levels[1:9:2].mean()),
    }
    values |= named("partial_{}", NUMBERS[:10], levels[:10])
    grouped = {
        stage: decibels(np.add.reduceat(power, PARTIAL_GROUPS - 1), -70)
        for stage, power in powers.items()
    }
    values |= named("partials_from_{}", PARTIAL_GROUPS[3:], grouped["start"][3:])
    for stage, before in (("sustain", "start"), ("tail", "sustain")):
        values |= named(stage + "_decay_from_{}", PARTIAL_GROUPS, grouped[stage] - grouped[before])
    for stage in ("start", "sustain"):
        part = stages[stage]
        between = residual(part, string).between(RESIDUAL_EDGES)
        whole = part.between(RESIDUAL_EDGES) + total * 1e-6
        values |= named(
            stage + "_residual_{}hz", RESIDUAL_EDGES[:-1], decibels(between / total, -65)
        )
        values |= named(
            stage + "_residual_share_{}hz", RESIDUAL_EDGES[2:-1], decibels(between / whole, -45)[2:]
        )
        below = part.between(np.array([0.25, 0.7]) * string.pitch)[0]
        values[f"{stage}_below_pitch"] = float(decibels(below / total, -65))
    return values
