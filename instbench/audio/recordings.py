"""Long recordings, read a block at a time so that memory doesn't grow with their length."""

import functools
import heapq
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from instbench.arrays import Floats
from instbench.audio.backends import Block, Request, read_blocks
from instbench.audio.checks import CLIP, RECORDING
from instbench.audio.containers import Container, examine
from instbench.audio.content import Content
from instbench.audio.decoding import Audio, list_warnings
from instbench.audio.levels import Levels, find_sole_channel, mix_down

MIN_SILENCE_SECONDS = 0.05
MAX_SILENCES = 100_000
# Small enough to stay in the processor's cache.
_IN_BLOCKS = Request(RECORDING, block_samples=2**17)


@dataclass(frozen=True)
class Scan:
    """What `decode` would say of a file, without its samples."""

    rate: int
    channels: int
    frames: int
    format: str
    peak: float
    clipped: float
    warnings: tuple[str, ...]
    # The start and end, in seconds, of each stretch in which the mono samples don't change.
    # They are in order; past MAX_SILENCES, only the longest are kept.
    silences: tuple[tuple[float, float], ...]


def scan(path: Path, on_block: Callable[[Floats, int], None]) -> Scan:
    """Check a whole file as `decode` does, passing its mono samples and rate on, in blocks.

    An AudioError can come after some blocks have been passed on.
    """
    levels, silences = Levels(), _Silences()
    with _opened(path) as container:
        sole_channel = _sole_channel(path)
        for values, _, rate, _ in read_blocks(container, _IN_BLOCKS):
            levels.add(values)
            samples = mix_down(values, sole_channel)
            silences.add(samples, rate)
            on_block(samples, rate)
    levels.check_usable(is_constant=silences.is_all_silent)
    return Scan(
        rate,
        values.shape[1],
        levels.frames,
        container.format,
        levels.peak,
        levels.clipped,
        list_warnings(container, rate, sole_channel),
        silences.finish(rate),
    )


def read_spans(path: Path, spans: Sequence[tuple[float, float]]) -> Iterator[Audio]:
    """The audio from each start to its end, in seconds. Spans are sorted by start, and may overlap.

    The samples are `decode`'s, sliced at `round(seconds * rate)`, so a span may be silent, and is
    short or empty if it passes the end of the file. Each is held to the limits of a clip.
    """
    starts = [start for start, _ in spans]
    if any(a > b for a, b in pairwise([0, *starts])) or not all(a <= b for a, b in spans):
        raise ValueError("spans must be sorted by start, and each must have 0 <= start <= end")
    with _opened(path) as container:
        cursor = _Cursor(container, max((end for _, end in spans), default=0))
        for start, end in spans:
            values, rate = cursor.read(start, end)
            sole_channel = _sole_channel(path) if values.shape[1] > 1 else None
            levels = Levels()
            levels.add(values)
            yield Audio(
                mix_down(values, sole_channel),
                rate,
                values.shape[1],
                container.format,
                list_warnings(container, rate, sole_channel),
                levels.peak,
                levels.clipped,
            )


@contextmanager
def _opened(path: Path) -> Iterator[Container]:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        RECORDING.check_file_size(size)
        yield examine(Content(file, 0, size))


def _sole_channel(path: Path) -> int | None:
    """Remembered, as it takes a pass of its own over a file that is very quiet, or holds floats."""
    status = path.stat()
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _remembered_sole_channel(path.absolute(), stamp)


@functools.lru_cache(maxsize=1024)
def _remembered_sole_channel(path: Path, stamp: tuple[int, ...]) -> int | None:
    with _opened(path) as container:
        return find_sole_channel(read_blocks(container, _IN_BLOCKS))


class _Cursor:
    """Moves forwards through a file, and holds only the blocks that reach past the last start."""

    def __init__(self, container: Container, end: float) -> None:
        self._start = 0.0
        request = _IN_BLOCKS._replace(
            first_needed=lambda rate: _frame(self._start, rate),
            end_needed=lambda rate: _frame(end, rate),
        )
        self._blocks = read_blocks(container, request)
        self._held: deque[Block] = deque()

    def read(self, start: float, end: float) -> tuple[Floats, int]:
        self._start = start
        held = self._held
        if not held:
            held.append(next(self._blocks))
        rate, channels = held[0].rate, held[0].values.shape[1]
        first, last = _frame(start, rate), _frame(end, rate)
        while True:
            while len(held) > 1 and _end(held[0]) <= first:
                held.popleft()
            CLIP.check_decoded_size(min(_end(held[-1]), last) - first, channels, rate)
            if _end(held[-1]) >= last or (block := next(self._blocks, None)) is None:
                break
            held.append(block)
        pieces = [b.values[max(first - b.start, 0) : max(last - b.start, 0)] for b in held]
        return np.concatenate(pieces), rate


def _frame(seconds: float, rate: int) -> int:
    return round(min(seconds, RECORDING.seconds) * rate)


def _end(block: Block) -> int:
    return block.start + len(block.values)


class _Silences:
    def __init__(self) -> None:
        self._longest: list[tuple[int, int]] = []  # A heap of lengths and starts.
        self._run_start = self._frames = 0  # Of the run of equal samples that is still open.
        self._last_sample = np.nan

    @property
    def is_all_silent(self) -> bool:
        return self._run_start == 0

    def add(self, samples: Floats, rate: int) -> None:
        if samples[0] != self._last_sample:
            self._keep(self._run_start, self._frames, rate)
            self._run_start = self._frames
        repeats = np.concatenate([[False], samples[1:] == samples[:-1], [False]])
        starts, lasts = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2).T
        # The first and last runs may go on in other blocks, however short they are here.
        first_end = int(lasts[0]) + 1 if repeats[1] else 1
        if first_end < len(samples):
            self._keep(self._run_start, self._frames + first_end, rate)
            inner = (starts > 0) & (lasts < len(samples) - 1)
            inner &= lasts + 1 - starts >= MIN_SILENCE_SECONDS * rate
            for start, last in zip(starts[inner].tolist(), lasts[inner].tolist(), strict=True):
                self._keep(self._frames + start, self._frames + last + 1, rate)
            self._run_start = self._frames + (int(starts[-1]) if repeats[-2] else len(samples) - 1)
        self._frames += len(samples)
        self._last_sample = samples[-1]

    def finish(self, rate: int) -> tuple[tuple[float, float], ...]:
        self._keep(self._run_start, self._frames, rate)
        return tuple(sorted((start / rate, (start + n) / rate) for n, start in self._longest))

    def _keep(self, start: int, end: int, rate: int) -> None:
        if end - start >= MIN_SILENCE_SECONDS * rate:
            push = heapq.heappush if len(self._longest) < MAX_SILENCES else heapq.heappushpop
            push(self._longest, (end - start, start))
