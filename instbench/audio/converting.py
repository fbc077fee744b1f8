"""Resampling, and encoding as WAV or MP3."""

import io
import wave

import numpy as np

from instbench.arrays import Floats
from instbench.audio.backends import read_whole
from instbench.audio.containers.mpeg import MPEG1_KBPS, MPEG2_KBPS
from instbench.audio.levels import mix_down

# The bit rates that MP3 allows at each of its sample rates.
_MP3_KBPS = {
    **dict.fromkeys((8000, 11025, 12000), MPEG2_KBPS[:8]),
    **dict.fromkeys((16000, 22050, 24000), MPEG2_KBPS),
    **dict.fromkeys((32000, 44100, 48000), MPEG1_KBPS),
}
# Samples that LAME and the decoder put before the sound.
_MP3_DELAY = 576 + 529


def resample(samples: Floats, rate: int, target: int) -> Floats:
    """The same sound at `target` Hz, as float32. Equal to `librosa.resample`'s default."""
    samples = np.asarray(samples, np.float32)
    if rate == target:
        return samples
    import soxr

    length = int(np.ceil(len(samples) * (target / rate)))
    return _with_length(soxr.resample(samples, rate, target, "HQ"), length)


def encode_wav(samples: Floats, rate: int) -> bytes:
    """Mono 16-bit WAV with the plain 44-byte header."""
    pcm = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, len(pcm), "NONE", ""))
        file.writeframes(pcm.tobytes())
    return buffer.getvalue()


def cut_to_wav(data: bytes, seconds: float, start_seconds: float = 0) -> bytes:
    """A stretch of any audio file, as mono 16-bit WAV at its own rate."""
    (values, _, rate, _), _ = read_whole(data, "float64")
    stretch = values[round(start_seconds * rate) :][: round(seconds * rate)]
    return encode_wav(mix_down(stretch), rate)


def encode_mp3(samples: Floats, rate: int, kbps: int) -> bytes:
    """Mono constant-bit-rate MP3, at the nearest sample rate for which MP3 allows `kbps`."""
    # Not PyAV: its encoder changes with each release, and that of 19.2 fails on many clips.
    import soundfile

    rates = [candidate for candidate, allowed in _MP3_KBPS.items() if kbps in allowed]
    if not rates:
        choices = sorted({*MPEG1_KBPS, *MPEG2_KBPS})
        raise ValueError(f"MP3 has no bit rate of {kbps} kbps; choose from {choices}")
    target = min(rates, key=lambda candidate: abs(candidate - rate))
    lowest, *_, highest = _MP3_KBPS[target]
    # libsndfile spreads the bit rates from 0 to just under 1, and LAME takes the nearest.
    level = min((highest - kbps) / (highest - lowest), 0.999)
    buffer = io.BytesIO()
    soundfile.write(
        buffer,
        resample(samples, rate, target),
        target,
        format="MP3",
        compression_level=level,
        bitrate_mode="CONSTANT",
    )
    return buffer.getvalue()


def through_mp3(samples: Floats, rate: int, kbps: int) -> tuple[Floats, int]:
    """The samples and rate after an MP3 round trip, aligned with the input and as long."""
    # FFmpeg misplaces the sound in a file of only a frame or two.
    padded = _with_length(samples, max(len(samples), rate // 4))
    (values, _, new_rate, _), container = read_whole(encode_mp3(padded, rate, kbps))
    # At low bit rates, a frame has no room for the header that tells decoders of the delay.
    delay = 0 if container.states_duration else _MP3_DELAY
    return _with_length(values[delay:, 0], round(len(samples) * new_rate / rate)), new_rate


def _with_length(samples: Floats, length: int) -> Floats:
    missing = length - len(samples)
    return np.pad(samples, (0, missing)) if missing > 0 else samples[:length]
