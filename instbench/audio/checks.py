"""The limits on clips and on long recordings, and the errors that every decoder shares."""

from typing import NamedTuple

from instbench.errors import InstbenchError

MAX_FILE_BYTES = 2**30
# Over all channels: 1 GiB as float32, or 23 minutes of 96 kHz stereo.
MAX_SAMPLES = 2**28
# With the range of rates, this bounds what resampling can make of a small file.
MAX_SECONDS = 3600
# A recording that is read in blocks costs time, not memory.
MAX_RECORDING_BYTES = 2**35
MAX_RECORDING_SAMPLES = 2**34
MAX_RECORDING_SECONDS = 24 * 3600
MIN_RATE, MAX_RATE = 1_000, 768_000


class AudioError(InstbenchError):
    """Audio that can't be used. The message gives the cause and next step, but no file name."""


def truncated(evidence: str) -> AudioError:
    return AudioError(f"truncated or damaged ({evidence}); copy or download it again")


class Limits(NamedTuple):
    file_bytes: int
    samples: int
    seconds: int
    remedy: str

    def check_file_size(self, size: int) -> None:
        if size > self.file_bytes:
            raise AudioError(
                f"too large ({size:,} bytes; the limit is {self.file_bytes:,}); {self.remedy}"
            )

    def check_decoded_size(self, frames: int, channels: int, rate: int) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise AudioError(
                f"implausible sample rate ({rate:,} Hz; the range is {MIN_RATE:,} to "
                f"{MAX_RATE:,}); export it again"
            )
        most = min(self.samples // channels, self.seconds * rate)
        if frames > most:
            raise AudioError(
                f"too long (the limit for {channels}-channel audio at {rate:,} Hz is "
                f"{most / rate / 60:,.0f} minutes); {self.remedy}"
            )


CLIP = Limits(MAX_FILE_BYTES, MAX_SAMPLES, MAX_SECONDS, "cut it into clips or segments")
RECORDING = Limits(
    MAX_RECORDING_BYTES, MAX_RECORDING_SAMPLES, MAX_RECORDING_SECONDS, "split it into several files"
)
