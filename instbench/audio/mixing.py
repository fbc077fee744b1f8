"""Rendering two recordings as one."""

from collections.abc import Sequence

import numpy as np

from instbench.arrays import Floats
from instbench.audio.converting import resample
from instbench.audio.decoding import Audio

# Part of every mixture's identity: raise it with any change to how mixtures sound.
RENDERER_VERSION = 1
RATE = 44_100
_ONSET_LEVEL = 0.02
_LOUDNESS_SECONDS = 1
_PEAK = 0.9


def render(parents: Sequence[Audio], gains_db: Sequence[float]) -> Audio:
    """Start the parents together, equally loud over their first second, then apply the gains."""
    voices = [_levelled(p) * 10 ** (gain / 20) for p, gain in zip(parents, gains_db, strict=True)]
    mixture = np.zeros(max(map(len, voices)), np.float32)
    for voice in voices:
        mixture[: len(voice)] += voice
    return Audio(mixture * (_PEAK / (float(np.abs(mixture).max()) or 1)), RATE)


def _levelled(audio: Audio) -> Floats:
    samples = resample(audio.samples - audio.samples.mean(), audio.rate, RATE)
    level = np.abs(samples)
    samples = samples[np.argmax(level >= _ONSET_LEVEL * level.max()) :]
    return samples / (float(np.linalg.norm(samples[: _LOUDNESS_SECONDS * RATE])) or 1)
