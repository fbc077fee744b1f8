"""A clip's spectrogram and sound, as addresses that a page holds within itself."""

import io
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from instbench.arrays import Floats
from instbench.audio import encode_mp3, resample
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.storage.reading import find_sounds, read_sounds
from instbench.errors import InstbenchError
from instbench.progress import log

_MOST_SECONDS = 10
_RATE, _WINDOW = 22_050, 1024
_COLUMNS, _ROWS = 128, 64
_LOWEST_HZ = 40
_RANGE_DB = 70
_MP3_KBPS = 64


@dataclass(frozen=True)
class Media:
    seconds: float
    spectrogram: str
    sound: str | None


def media_of(dataset: Dataset, clips: Sequence[Clip], with_audio: bool) -> dict[str, Media]:
    """By clip name. Without the audio there is none, a fault only if sound was asked for."""
    try:
        sounds = find_sounds(dataset.workspace, dataset.manifest, list(set(clips)), "The page")
        return {
            sound.name: _media(audio.samples[: _MOST_SECONDS * audio.rate], audio.rate, with_audio)
            for sound, audio in read_sounds(sounds)
        }
    except InstbenchError as error:
        if with_audio:
            raise
        log.info("Leaving out the spectrograms. %s", error)
        return {}


def _media(samples: Floats, rate: int, with_audio: bool) -> Media:
    sound = _address("audio/mpeg", encode_mp3(samples, rate, _MP3_KBPS)) if with_audio else None
    picture = _spectrogram(resample(samples, rate, _RATE))
    return Media(len(samples) / rate, _address("image/png", picture), sound)


def _spectrogram(samples: Floats) -> bytes:
    from matplotlib.image import imsave

    padded = np.pad(samples, _WINDOW // 2)
    starts = np.linspace(0, len(samples), _COLUMNS, dtype=int)
    frames = padded[starts[:, np.newaxis] + np.arange(_WINDOW)] * np.hanning(_WINDOW)
    power = np.abs(np.fft.rfft(frames)) ** 2
    lowest_bins = (np.geomspace(_LOWEST_HZ, _RATE / 2, _ROWS + 1) * _WINDOW / _RATE)[:-1]
    bands = np.maximum.reduceat(power, lowest_bins.round().astype(int), axis=1)
    # Few shades make a small file.
    levels = 4 * np.round(10 * np.log10(bands / (bands.max() or 1) + 1e-12) / 4)
    file = io.BytesIO()
    imsave(file, levels.T, -_RANGE_DB, 0, "magma", "png", "lower")
    return file.getvalue()


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
