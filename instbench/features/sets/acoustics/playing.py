"""How a note is played: its breath, how it speaks, and how it wavers."""

import numpy as np

from instbench.arrays import Floats
from instbench.features.sets.acoustics.tracks import HOP, NUMBERS, Tracks
from instbench.features.sets.timbre.note import RATE, TINY, named
from instbench.numerics import weighted_mean as mean

CENTS_PER_NEPER = 1200 / np.log(2)
RISE_FRAMES = 70
SCOOP_FRAMES = np.array([1, 4, 8, 14, 26, 50])
WAVER_HZ = np.array([0, 4, 8, 16, 36])


def breath_features(tracks: Tracks) -> dict[str, float]:
    """The noise between the partials, from air, a bow or a pick."""
    alike, attack = np.ones(len(NUMBERS)), tracks.heard * (tracks.seconds < 0.06)
    values = tracks.by_group("clarity", tracks.clarity(tracks.steady), alike)
    return values | tracks.by_group("attack_clarity", tracks.clarity(attack), alike)


def speech_features(tracks: Tracks) -> dict[str, float]:
    """How soon each partial sounds. In brass, the high ones come last."""
    reached = np.maximum.accumulate(np.sqrt(tracks.power[:, :RISE_FRAMES]), axis=1)
    reached /= reached[:, -1:] + TINY
    values, trust = {}, tracks.trust
    for name, lacking in (("rise", 1 - reached), ("delay", np.maximum(1 - 4 * reached, 0))):
        times = np.log(lacking.sum(axis=1) + 0.5)
        values[name] = usual = float(mean(times, trust / NUMBERS))
        values |= tracks.by_group(name, times - usual)
        scatter = mean(np.abs(times[1:] - times[:-1]), trust[1:] * trust[:-1])
        values[f"{name}_scatter"] = float(np.log(scatter + 0.03))
    return values


def brightness_features(tracks: Tracks) -> dict[str, float]:
    """How each partial follows the level, and how the attack's balance differs from the rest."""
    values, heard, seconds = dict[str, float](), tracks.heard, tracks.seconds
    for name, weights in (("follows", heard), ("attack_follows", heard * (seconds < 0.2))):
        swing = tracks.total_level - mean(tracks.total_level, weights)
        slopes = tracks.levels @ (swing * weights) / ((swing * weights) @ swing + 20)
        values |= tracks.by_group(name, slopes - mean(slopes, tracks.trust / NUMBERS))
    balance = tracks.levels - tracks.total_level
    usual = mean(balance, tracks.steady, 1e-2)
    for start, stop in ((0, 25), (25, 80)):
        change = mean(balance, heard * (seconds >= start / 1000) * (seconds < stop / 1000)) - usual
        values |= tracks.by_group(f"balance_{start}ms", change)
        roughness = mean(np.abs(change[1:] - change[:-1]), tracks.trust_in_pairs)
        values[f"balance_roughness_{start}ms"] = float(np.log(roughness + 0.3))
    return values


def tuning(tracks: Tracks) -> tuple[Floats, Floats]:
    """From the second frame on: the note's cents from its steady pitch, and each partial's own."""
    steps = tracks.amplitudes[:, 1:] * tracks.amplitudes[:, :-1].conj()
    turns = tracks.turns[:, None]
    each = np.angle(steps * np.exp(-1j * turns).astype(np.complex64)) * (CENTS_PER_NEPER / turns)
    cents = mean(each[:6].T, (np.sqrt(np.abs(steps[:6])) * NUMBERS[:6, None]).T)
    return cents - mean(cents, tracks.steady[1:]), each - cents


def scoop_features(tracks: Tracks, cents: Floats, own_cents: Floats) -> dict[str, float]:
    """How the pitch is found, and whether the partials agree on it."""
    heard = tracks.heard[1:]
    sums, weights = np.add.reduceat([cents * heard, heard], SCOOP_FRAMES, axis=1)[:, :-1]
    scoop = np.arcsinh(sums / (weights + 0.3) / 6)
    values = named("scoop_{}ms", SCOOP_FRAMES[:-1] * HOP * 1000 / RATE, scoop)
    discord = np.log(mean(np.abs(own_cents), tracks.steady[1:]) + 0.2)
    return values | tracks.by_group("discord", discord)


def waver_features(tracks: Tracks, cents: Floats) -> dict[str, float]:
    """Vibrato and tremolo. A wooden body turns vibrato into another tremolo for each partial."""
    seconds, total = tracks.seconds[1:], tracks.total_level[1:]
    window = tracks.steady[1:] * np.clip((seconds[-1] - seconds) / 0.08, 0, 1)
    time = seconds - mean(seconds, window)
    curves = np.vstack([cents, total, tracks.levels[:, 1:] - total])
    curves -= mean(curves, window)[:, None]
    curves -= (mean(curves * time, window) / (mean(time**2, window) + 1e-4))[:, None] * time
    curves *= window
    # The transform spans a second, so its bins are hertz.
    power = np.abs(np.fft.rfft(curves, RATE // HOP)) ** 2 / (window @ window + 1) / (RATE / HOP / 2)
    bands = np.add.reduceat(power, WAVER_HZ, axis=1)
    own = np.log(bands[2:] + 1e-3)
    values = named("vibrato_{}hz", WAVER_HZ, np.log(bands[0] + 1e-2))
    values |= named("tremolo_{}hz", WAVER_HZ, np.log(bands[1] + 1e-4))
    values |= named("shimmer_{}hz", WAVER_HZ, mean(own.T, tracks.trust / np.sqrt(NUMBERS)))
    values |= tracks.by_group("shimmer", own[:, :3].mean(axis=1))

    pitch, level, partials = curves[0], curves[1], curves[2:] + curves[1]
    shapes, pitch_size = _directions(partials), np.sqrt(pitch @ pitch)
    for name, rows in (("slow", shapes), ("fast", _directions(partials[:, 4:] - partials[:, :-4]))):
        alike = (rows[1:] * rows[:-1]).sum(axis=1)
        values[f"{name}_unison"] = float(mean(alike, tracks.trust_in_pairs))
    per_cent = mean(np.abs(partials @ pitch), tracks.trust) / (pitch_size**2 + 5)
    return values | {
        "shimmer_per_cent": np.log(per_cent + 0.003),
        "shimmer_with_pitch": mean(np.abs(shapes @ pitch), tracks.trust) / (pitch_size + 1),
        "level_with_pitch": level @ pitch / (np.sqrt(level @ level) * pitch_size + 1),
    }


def _directions(rows: Floats) -> Floats:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 0.05)


def phase_features(tracks: Tracks) -> dict[str, float]:
    """A driven note's partials stay in step. Those of a free string drift apart."""
    phases, trust = tracks.amplitudes / (np.abs(tracks.amplitudes) + 1e-7), tracks.trust
    steps = phases[1:] * phases[:-1].conj()
    with_first = mean(steps[:5] * phases[0].conj(), tracks.steady, 1e-2)
    bends = mean(steps[1:] * steps[:-1].conj(), tracks.steady, 1e-2)
    both = trust[2:] * trust[:-2]
    return {
        "phase_drift": float(np.log(1.002 - mean(np.abs(with_first), trust[1:6]))),
        "phase_smoothness": float(mean(bends.real, both)),
        "phase_restlessness": float(np.log(1.002 - mean(np.abs(bends), both))),
    }


def playing_features(tracks: Tracks) -> dict[str, float]:
    cents, own_cents = tuning(tracks)
    values = breath_features(tracks) | speech_features(tracks) | brightness_features(tracks)
    values |= scoop_features(tracks, cents, own_cents) | waver_features(tracks, cents)
    return values | phase_features(tracks)
