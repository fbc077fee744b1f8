"""The stretches of a file that become clips: stated times, and even windows."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from instbench.audio import MAX_SAMPLES, MAX_SECONDS
from instbench.data.sources import File, Source
from instbench.data.sources.span import Span
from instbench.errors import UsageError, count

Silences = Sequence[tuple[float, float]]

# Times are typed rounded, and decoders disagree on where a compressed file ends.
_OVERSHOOT_SECONDS = 0.1
_FEWEST_SAMPLES = 32
_MOST_WINDOWS = 1_000_000


class BadSegment(ValueError):
    pass


def stated_span(file: File, start: float | None, end: float | None) -> Span:
    """The stretch that a source states, if it lies in the file."""
    # A source may state a file without its length.
    length = file.seconds or math.inf
    start, end = start or 0.0, length if end is None else end
    if start >= length or end > length + _OVERSHOOT_SECONDS:
        raise BadSegment(
            f"the file lasts only {length:g} s; times must be in seconds from its start"
        )
    if not 0 <= start < end < math.inf:
        raise BadSegment("a segment must start at 0 or later, and end after it starts")
    if 0 < (min(end, length) - start) * file.sample_rate < _FEWEST_SAMPLES:
        raise BadSegment(f"the segment has under {_FEWEST_SAMPLES} samples")
    return Span.of(file, start, end)


def check_length(source: Source) -> None:
    file = source.files[0]
    samples = source.seconds * file.sample_rate * file.channels
    if source.seconds > MAX_SECONDS or samples > MAX_SAMPLES:
        raise BadSegment(f"{source.seconds:,.0f} s is too long for one clip; cut it with --window")


def is_silent(span: Span, silences: Silences) -> bool:
    """Whether one of the file's silences, which are in order, covers the whole span."""
    sample = 1 / (span.file.sample_rate or 1)
    row = bisect_right(silences, (span.start + sample / 2, math.inf))
    return row > 0 and silences[row - 1][1] + sample / 2 >= min(span.end, span.file.seconds)


@dataclass
class Windows:
    """Cuts clips into windows of one length, and counts what that leaves out."""

    seconds: float
    made: int = 0
    silent: int = 0
    short: int = 0
    left_over: float = 0

    def cut(self, source: Source, silences: Silences) -> list[Source]:
        file, start = source.files[0], source.position.get("start", 0.0)
        if not source.seconds:
            raise BadSegment("its length isn't stated, so --window can't cut it")
        # The margin keeps 0.3 / 0.1 from being just under 3.
        number = int(source.seconds / self.seconds + 1e-6)
        if not number:
            self.short += 1
            return [source]
        self.made += number
        if self.made > _MOST_WINDOWS:
            raise UsageError(
                f"--window {self.seconds:g} makes over {_MOST_WINDOWS:,} clips. Use a longer one."
            )
        self.left_over += max(0, source.seconds - number * self.seconds)
        edges = [start + step * self.seconds for step in range(number + 1)]
        spans = [Span.of(file, *edges[step : step + 2]) for step in range(number)]
        heard: list[Source] = [span for span in spans if not is_silent(span, silences)]
        self.silent += number - len(heard)
        return heard

    def __str__(self) -> str:
        parts = [f"{count(self.made - self.silent, 'window')} of {self.seconds:g} s"]
        if self.short:
            parts.append(f"kept {count(self.short, 'shorter clip')} whole")
        if self.left_over >= 0.005:
            parts.append(f"left out ends shorter than a window ({self.left_over:,.2f} s in all)")
        if self.silent:
            parts.append(f"left out {count(self.silent, 'window')} of digital silence")
        return "; ".join(parts)
