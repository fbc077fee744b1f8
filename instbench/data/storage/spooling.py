"""Segments of compressed recordings, asked for one at a time and in any order.

An MP3 gives exact samples only when decoded from its start, and a seek in FLAC costs more than a
short segment. So the second request of a recording decodes all its segments into a temporary file.
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from instbench.arrays import Floats
from instbench.audio.containers.chunks import FORMATS as UNCOMPRESSED
from instbench.data.clip import Clip
from instbench.data.storage.reading import Sound, read_sounds

_MOST_BYTES, _MOST_SHARE_OF_FREE_DISK = 2**33, 0.25


def samples_of(
    clip: Clip, together: Sequence[Clip], find: Callable[[Sequence[Clip]], list[Sound]]
) -> tuple[Floats, int]:
    """A clip's samples and rate. `together` are all the clips of its recording."""
    if len(together) > 1 and clip.source.files[0].format not in UNCOMPRESSED:
        # The spool only saves time, so a disk that refuses it stops nothing.
        with suppress(OSError):
            if spooled := _spool(os.getpid()).read(clip, together, find):
                return spooled
    audio = find([clip])[0].audio()
    return audio.samples, audio.rate


class _Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        free = shutil.disk_usage(tempfile.gettempdir()).free
        self._room = min(_MOST_BYTES, _MOST_SHARE_OF_FREE_DISK * free)
        # By clip id: the position, the number of samples and their rate.
        self._places: dict[str, tuple[int, int, int]] = {}
        self._recordings_heard: set[str] = set()
        self._lock = threading.Lock()

    def read(
        self, clip: Clip, together: Sequence[Clip], find: Callable[[Sequence[Clip]], list[Sound]]
    ) -> tuple[Floats, int] | None:
        """None at a recording's first request, and once there is no room."""
        with self._lock:
            if clip.source.recording not in self._recordings_heard:
                self._recordings_heard.add(clip.source.recording)
                return None
            if clip.id not in self._places and self._room > 0:
                self._add(find([each for each in together if each.id not in self._places]))
            if not (place := self._places.get(clip.id)):
                return None
            self._file.seek(place[0])
            self._file.readinto(samples := np.empty(place[1], np.float32))
            return samples, place[2]

    def _add(self, sounds: Sequence[Sound]) -> None:
        for sound, audio in read_sounds(sounds):
            self._room -= audio.samples.nbytes
            if self._room <= 0:
                return
            position = self._file.seek(0, os.SEEK_END)
            self._file.write(audio.samples.tobytes())
            self._file.flush()
            self._places[sound.source.id] = position, len(audio.samples), audio.rate


@cache
def _spool(process: int) -> _Spool:
    """A forked process, such as a data loader's, must not share its parent's place in a file."""
    return _Spool()
