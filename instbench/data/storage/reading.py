"""From a clip to its audio. A file is used only if it matches its checksum."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from instbench.audio import Audio, AudioError, read_file
from instbench.data.clip import Clip
from instbench.data.manifest import Manifest
from instbench.data.sources import File, Source
from instbench.data.storage.locations import Locator
from instbench.data.storage.verify import how_to_get_audio
from instbench.errors import DoesNotFit, InstbenchError, count, some
from instbench.files import file_sha256, file_stamp, sha256
from instbench.parallel import parallel_map
from instbench.workspace import Workspace

_LANES, _SAMPLES_AHEAD = 8, 2**21


class AudioMissing(DoesNotFit):
    pass


@dataclass(frozen=True, slots=True)
class Sound:
    """All that a worker needs to read one clip."""

    name: str
    source: Source
    # For each of the source's files, the places on this machine that may hold it.
    places: tuple[tuple[str, ...], ...]

    def audio(self) -> Audio:
        with self._naming_faults():
            return self.source.audio(self)

    def read(self, file: File) -> bytes:
        for place in self._places_of(file):
            if sha256(content := read_file(place)) == file.sha256:
                return content
        raise self._changed(file)

    def path(self, file: File) -> Path:
        for place in self._places_of(file):
            if _checksum(place, file_stamp(place)) == file.sha256:
                return Path(place)
        raise self._changed(file)

    def _places_of(self, file: File) -> tuple[str, ...]:
        return self.places[[each.sha256 for each in self.source.files].index(file.sha256)]

    def _changed(self, file: File) -> InstbenchError:
        return InstbenchError(
            f"{file.path}: {self._places_of(file)[0]} doesn't match its checksum. `instbench "
            "verify` lists all such files. Restore or fetch them, or build a new version if you "
            "changed them."
        )

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except AudioError as error:
            raise InstbenchError(f"{self.name}: {error}") from None
        except OSError as error:
            raise InstbenchError(f"{self.name}: can't read its audio: {error}.") from None


@lru_cache(maxsize=2**14)
def _checksum(place: str, stamp: str) -> str:
    """Once for each state of a file, as its segments may be asked for one at a time."""
    return file_sha256(place)


def find_sounds(
    workspace: Workspace, manifest: Manifest, clips: Sequence[Clip], purpose: str
) -> list[Sound]:
    """The clips' files. If some are absent, say that `purpose` needs them, and how to get them."""
    locator = Locator.of(workspace, manifest.header)
    files = {file.path: file for clip in clips for file in clip.source.files}
    places = {path: tuple(locator.existing(file)) for path, file in files.items()}
    if missing := sorted(path for path, found in places.items() if not found):
        raise AudioMissing(
            f"{purpose} needs the audio of {manifest}, and {count(len(missing), 'clip')} "
            f"can't be found ({some(missing, 3)}). {how_to_get_audio(manifest)}"
        )
    return [
        Sound(clip.name, clip.source, tuple(places[file.path] for file in clip.source.files))
        for clip in clips
    ]


def by_recording(sounds: Sequence[Sound]) -> list[list[Sound]]:
    """The sounds that one pass over a file gives. Work is best shared out in these."""
    together = defaultdict(list)
    for sound in sounds:
        together[type(sound.source), sound.source.recording].append(sound)
    return list(together.values())


def read_sounds(sounds: Sequence[Sound]) -> Iterator[tuple[Sound, Audio]]:
    """Each sound with its audio, in no set order. A file is decoded once for all its segments."""
    return _each(sounds, lambda kind: kind.read_together)


def stream_sounds(sounds: Sequence[Sound]) -> Iterator[tuple[Sound, Audio]]:
    """The same, with several files read at once, and never far ahead of the caller."""
    groups = by_recording(sounds)
    lanes = [read_sounds(list(chain(*groups[lane::_LANES]))) for lane in range(_LANES)]
    while read := list(chain(*parallel_map(_read_ahead, lanes, "local threads"))):
        yield from read


def _read_ahead(lane: Iterator[tuple[Sound, Audio]]) -> list[tuple[Sound, Audio]]:
    read, samples = [], 0
    for sound, audio in lane:
        read.append((sound, audio))
        if (samples := samples + len(audio.samples)) >= _SAMPLES_AHEAD:
            break
    return read


def encode_sounds(sounds: Sequence[Sound]) -> Iterator[tuple[Sound, bytes]]:
    """The same, as a whole file's own bytes, or else as WAV."""
    return _each(sounds, lambda kind: kind.encode_together)


def _each(sounds: Sequence[Sound], method: Callable[[type[Source]], Any]) -> Iterator[Any]:
    for together in by_recording(sounds):
        first = together[0]
        waiting: dict[Source, list[Sound]] = defaultdict(list)
        for sound in together:
            waiting[sound.source].append(sound)
        with first._naming_faults():
            for source, content in method(type(first.source))(list(waiting), first):
                yield from ((sound, content) for sound in waiting[source])
