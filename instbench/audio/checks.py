"""The limits on a clip, and the errors that every decoder shares."""

from instbench.errors import InstbenchError

MAX_FILE_BYTES = 2**30
# Over all channels: 1 GiB as float32, or 23 minutes of 96 kHz stereo.
MAX_SAMPLES = 2**28
# With the range of rates, this bounds what resampling can make of a small file.
MAX_SECONDS = 3600
MIN_RATE, MAX_RATE = 1_000, 768_000


class AudioError(InstbenchError):
    """Audio that can't be used. The message gives the cause and next step, but no file name."""


def truncated(evidence: str) -> AudioError:
    return AudioError(f"truncated or damaged ({evidence}); copy or download it again")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise AudioError(
            f"too large ({size:,} bytes; the limit is {MAX_FILE_BYTES:,}); cut it into clips"
        )


def check_decoded_size(frames: int, channels: int, rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(
            f"implausible sample rate ({rate:,} Hz; the range is {MIN_RATE:,} to {MAX_RATE:,}); "
            "export it again"
        )
    most = min(MAX_SAMPLES // channels, MAX_SECONDS * rate)
    if frames > most:
        raise AudioError(
            f"too long (the limit for {channels}-channel audio at {rate:,} Hz is "
            f"{most / rate / 60:.0f} minutes); cut it into clips"
        )
