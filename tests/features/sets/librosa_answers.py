"""Clips, and a script that stores what librosa says of them.

The tests read the stored answers, because installing librosa would hold numpy back a release.
To store them again: `pip install ".[benchmarks]"`, then run this file.
"""

import json
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

ANSWERS = Path(__file__).with_suffix(".json")
RECORDINGS = Path(__file__).resolve().parents[4] / "shared/rock8/clips"
RATES_AND_SECONDS = list(product([8000, 22_050, 44_100, 48_000], [0.001, 0.3, 0.4644, 9]))
MEL_SETTINGS = [(16_000, 512, 100, 40), (1600, 63, 8, 5)]
TARGET_RATES = [8000, 22_050, 48_000, 96_000]


def pluck(rate, seconds):
    """A decaying tone over faint noise, then silence, so that the 80 dB floor matters."""
    time = np.arange(round(rate * seconds)) / rate
    noise = np.random.RandomState(0).normal(scale=1e-3, size=len(time))  # Its stream is frozen.
    tone = np.sin(2 * np.pi * 220 * time) * np.exp(-4 * time)
    return ((tone + noise) * (time < 0.8 * seconds)).astype(np.float32)


def spread_over(values):
    """The number of values, then about 60 of them."""
    return [values.size, *values.ravel()[:: values.size // 60 | 1]]


def answers():
    import librosa

    def mfcc(samples, rate):
        samples = librosa.resample(samples, orig_sr=rate, target_sr=22_050)
        cepstra = librosa.feature.mfcc(y=samples)
        return [*cepstra.mean(axis=1), *cepstra.std(axis=1)]

    for rate, seconds in RATES_AND_SECONDS:
        yield f"mfcc {rate} {seconds}", mfcc(pluck(rate, seconds), rate)
    for path in sorted(RECORDINGS.glob("*/*"))[::100]:
        channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
        yield f"recording {path.parent.name}/{path.name}", mfcc(channels.mean(axis=1), rate)
    for rate, frame, hop, mels in MEL_SETTINGS:
        power = librosa.feature.melspectrogram(
            y=pluck(rate, 2)[:-1], sr=rate, n_fft=frame, hop_length=hop, n_mels=mels
        )
        yield f"mel {rate}", [*power.mean(axis=1), *spread_over(power.mean(axis=0))]
    for target in TARGET_RATES:
        resampled = librosa.resample(pluck(48_000, 0.20835), orig_sr=48_000, target_sr=target)
        yield f"resample {target}", spread_over(resampled)


if __name__ == "__main__":
    lines = [f'"{name}": {json.dumps([float(f"{v:.7g}") for v in vs])}' for name, vs in answers()]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
