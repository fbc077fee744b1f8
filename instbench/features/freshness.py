"""Whether stored values are what the feature set gives today: a few are computed again to see.

No fingerprint can cover the files that a plugin reads, nor every library that it calls.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np

from instbench.arrays import Floats
from instbench.audio import Audio, decode, encode_wav
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.storage.locations import Locator
from instbench.data.storage.reading import Sound
from instbench.errors import InstbenchError, Unavailable
from instbench.features.extraction import TONE, Request, Unreadable, extract
from instbench.features.extractor import Extractor
from instbench.features.layers import CACHED, Layer
from instbench.features.rows import Row, agree
from instbench.files import sha256

Verdict = Literal["current", "unknown", "stale", "random"]

_PROBES = 4
# The probes are picked from this many clips, which also show how much the values vary.
_CANDIDATES = 32
# After looking for this many clips, the audio is taken to be absent.
_MOST_SOUGHT = 1000
_CHEAP_BYTES = 2**23
_AUDIO_LIBRARIES = ("numpy", "scipy", "soundfile", "soxr", "av")


def setting_of(dataset: Dataset, features: Extractor) -> str | None:
    """All that a check's verdict rests on, so that it need not be repeated; None if unknowable."""
    if features.libraries is None:
        return None
    return sha256(dataset.digest + _installation((*_AUDIO_LIBRARIES, *features.libraries)))


@cache
def _installation(libraries: tuple[str, ...]) -> str:
    """Installing a library again, at any version, gives its files a new time."""
    package = Path(__file__).parents[1]
    files = sorted(chain(package.glob("features/**/*.py"), package.glob("audio/*.py")))
    files += [Path(spec.origin) for name in libraries if (spec := find_spec(name)) and spec.origin]
    return repr([(status.st_size, status.st_ctime_ns) for status in map(Path.stat, files)])


def tone_request(sets: tuple[int, ...]) -> Request:
    """A made-up note. Its values are kept with a layer, to check that where its audio is gone."""
    return Request(TONE, TONE, _tone(), sets)


@cache
def _tone() -> Audio:
    time = np.arange(44_100) / 44_100
    partials = sum(
        np.sin(2 * np.pi * 220 * n * time) * np.exp(-2 * n * time) / n for n in (1, 2, 5)
    )
    sweep = np.sin(2 * np.pi * 10_000 * time**2)
    return decode(encode_wav((0.4 * partials + 0.02 * sweep).astype(np.float32), 44_100))


@dataclass
class Check:
    """Of one layer of one feature set."""

    set: int
    layer: Layer
    # Whether to try the test tone if none of its audio is here.
    insist: bool
    verdict: Verdict = "unknown"
    stored: dict[str, Floats] = field(default_factory=dict)
    probes: list[Request] = field(default_factory=list)


@dataclass
class Checker:
    dataset: Dataset
    sets: Sequence[Extractor]
    clips: Mapping[str, Clip]
    _sounds: dict[str, Sound | None] = field(default_factory=dict)

    def judge(self, checks: Sequence[Check]) -> None:
        """Give each its verdict. All share one pass over the few files that are read."""
        for check in checks:
            self._choose_probes(check)
        try:
            fresh = self._compute(checks)
            for check in checks:
                check.verdict = self._verdict(check, fresh)
            again = self._compute(stale := [check for check in checks if check.verdict == "stale"])
        except Unavailable:
            return
        for check in stale:
            peers = list(check.stored.values())
            for key in ((check.set, probe.id) for probe in check.probes):
                first, second = fresh[key], again[key]
                if isinstance(first, Row) and isinstance(second, Row):
                    check.verdict = check.verdict if agree(first, second, peers) else "random"

    def _choose_probes(self, check: Check) -> None:
        # Ids are checksums, so the lowest are a fair sample, and the same one for each variant.
        sought = heapq.nsmallest(_MOST_SOUGHT, check.layer.ids)
        found = list(islice(filter(None, map(self._sound, sought)), _CANDIDATES))
        if found or check.insist:
            ids = [sound.source.id for sound in found] or sought[:_CANDIDATES]
            check.stored = dict(check.layer.read(ids))
        picked = _spread([sound for sound in found if sound.source.id in check.stored])
        check.probes = [Request(sound.source.id, sound.name, sound) for sound in picked]
        if check.layer.tone and check.insist and not picked:
            check.stored[TONE] = np.ndarray(check.layer.layout.shape, "<f4", check.layer.tone)
            check.probes = [tone_request(())]

    @cached_property
    def _locator(self) -> Locator:
        return Locator.of(self.dataset.workspace, self.dataset.manifest.header)

    def _sound(self, clip_id: str) -> Sound | None:
        if clip_id not in self._sounds:
            clip = self.clips[clip_id]
            places = tuple(tuple(self._locator.existing(file)) for file in clip.source.files)
            self._sounds[clip_id] = Sound(clip.name, clip.source, places) if all(places) else None
        return self._sounds[clip_id]

    def _compute(self, checks: Sequence[Check]) -> dict[tuple[int, str], Row | InstbenchError]:
        probes = {probe.id: probe for check in checks for probe in check.probes}
        wanted = defaultdict(set)
        for check in checks:
            for probe in check.probes:
                wanted[probe.id].add(check.set)
        requests = [probe._replace(sets=tuple(wanted[key])) for key, probe in probes.items()]
        return {(each.set, each.id): each.row for each in chain(*extract(self.sets, requests))}

    def _verdict(self, check: Check, fresh: Mapping[tuple[int, str], object]) -> Verdict:
        # Another machine rounds otherwise, and for a rare clip that tips a peak or an onset.
        foreign = check.layer.origin != CACHED
        peers, same = list(check.stored.values()), []
        for probe in check.probes:
            if not isinstance(row := fresh[check.set, probe.id], Unreadable):
                stored = Row(check.stored[probe.id], check.layer.layout.names)
                tolerance = 1e-2 if foreign else 1e-3
                same.append(isinstance(row, Row) and agree(stored, row, peers, tolerance))
        if not same:
            return "unknown"
        excused = len(same) // 3 if foreign and self.sets[check.set].libraries is not None else 0
        return "stale" if same.count(False) > excused else "current"


def _spread(sounds: Sequence[Sound]) -> list[Sound]:
    """A few that are quick to read, from short to long, and one of each format."""

    def cost(sound: Sound) -> tuple[int, float]:
        size = sum(file.bytes for file in sound.source.files)
        return size, sound.source.position.get("end", 0)

    ordered = sorted(sounds, key=cost)
    cheap = [sound for sound in ordered if cost(sound)[0] <= _CHEAP_BYTES]
    if len(cheap) < _PROBES:
        return ordered[:_PROBES]
    picked = [cheap[n * (len(cheap) - 1) // (_PROBES - 1)] for n in range(_PROBES)]
    by_format = {sound.source.files[0].format: sound for sound in (*cheap, *picked)}
    return list(dict.fromkeys([*picked, *by_format.values()]))
