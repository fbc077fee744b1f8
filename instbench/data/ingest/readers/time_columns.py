"""A table's start and end times, in seconds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from instbench.data.ingest.options import BuildOptions
from instbench.data.ingest.readers.frame import NO_COLUMN, Frame
from instbench.data.ingest.table_formats import UNCLEAR_NUMBER, UNKNOWN, unclear_numbers
from instbench.data.ingest.tables import Role, named, words_of
from instbench.errors import InstbenchError

_START = Role("start", "start begin onset from", option="--start-column")
_END = Role("end", "end stop offset finish to", option="--end-column")
_LENGTH = Role("duration", "duration dur length", option=_END.option)
_MOMENT = Role("start", "time timestamp position")
_VAGUE_PAIRS = (("in", "out"), ("tmin", "tmax"), ("xmin", "xmax"), ("t0", "t1"))
_SAMPLE_RATE = Role("sample rate", "samplerate samplingrate sr")
# How many of each unit make a second; 0 where only the sample rate can say.
_UNITS = (
    dict.fromkeys(["", "s", "sec", "secs", "second", "seconds", "mmss", "hhmmss"], 1.0)
    | dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1000.0)
    | dict.fromkeys(["min", "mins", "minutes"], 1 / 60)
    | dict.fromkeys(["sample", "samples", "frame", "frames"], 0.0)
)
_WORDS = [word for role in (_START, _END, _LENGTH) for word in role.usual_names.split()]
_NAME = re.compile(
    f"(?:seg|segment|event|clip|time|t)?({'|'.join(_WORDS)})(?:time)?(?:in)?({'|'.join(_UNITS)})"
)
_NUMBER = re.compile(r"(-?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]{1,2})?)\s*([a-z]*)")
_CLOCK = re.compile(r"(?:([0-9]+):(?=[0-5]?[0-9]:))?([0-9]+):([0-5][0-9](?:[.,][0-9]+)?)")


@dataclass
class Times:
    starts: Sequence[float | None]
    ends: Sequence[float | None]
    account: str


def seconds(cell: str, per_second: float = 1) -> float:
    """From `1.5`, `1,5`, `1500 ms`, `0:01.5` or `0:00:01.5`; else ValueError."""
    if (number := _NUMBER.fullmatch(cell.casefold())) and _UNITS.get(number[2]):
        return float(number[1].replace(",", ".")) / (_UNITS[number[2]] if number[2] else per_second)
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    raise ValueError(cell)


def read_times(frame: Frame, options: BuildOptions, paths: Sequence[str]) -> Times | None:
    if frame.declined(options.start_column):
        return None
    start, end, length = _columns(frame, options, len(set(paths)) < len(paths))
    if start is None and end is None:
        return None
    if not (options.start_column or options.end_column) and (
        start is None or end is length is None
    ):
        # A lone time describes a whole file, as a note's onset does, unless files have several.
        lone = start if start is not None else end
        assert lone is not None
        if len(set(zip(paths, frame.cells[lone], strict=True))) > len(set(paths)):
            raise InstbenchError(
                f"{frame.source}: {frame.title(lone)} gives several times in a file, but segments "
                "need a start and an end. Name both with --start-column and --end-column."
            )
        return None
    used = [column for column in (start, length if end is None else end) if column is not None]
    times = {column: _read(frame, column) for column in used}
    blank: list[float | None] = [None] * frame.size
    starts = blank if start is None else times[start]
    if end is not None or length is None:
        ends = blank if end is None else times[end]
    else:
        pairs = zip(starts, times[length], strict=True)
        ends = [None if lasts is None else (begins or 0) + lasts for begins, lasts in pairs]
    if (
        start is not None
        and (
            halves := [row for row, end_time in enumerate(ends) if end_time and starts[row] is None]
        )
        and end is not None
    ):
        raise frame.refusal(start, halves, "A row with an end needs its start, even if that is 0.")
    starts = [0.0 if a is None and b is not None else a for a, b in zip(starts, ends, strict=True)]
    return Times(starts, ends, frame.title(*used)) if set(starts) != {None} else None


def _columns(
    frame: Frame, options: BuildOptions, several_a_file: bool
) -> tuple[int | None, int | None, int | None]:
    """The start, the end and the duration."""
    words = _time_words(frame.free, several_a_file)
    if frame.exported:
        words = [name if name in ("start", "end") else "" for name in frame.free]

    def find(role: Role, chosen: str | None) -> int | None:
        if chosen:
            return frame.columns.require(role, chosen)
        found = role.candidates(words)
        if len(found) > 1:
            raise frame.columns.ambiguous(role, found)
        return found[0] if found else None

    start = find(_START, options.start_column)
    if start is not None:
        words[start] = ""
    end = find(_END, options.end_column)
    if end is not None and _LENGTH.candidates([_parts(frame.names[end])[0]]):
        return start, None, end
    # An offset ends an onset, but starts a duration.
    if start is None and end is not None and words[end] == "offset" and not options.end_column:
        start, end = end, None
    return start, end, find(_LENGTH, None) if start is not None and end is None else None


def _time_words(header: Sequence[str], several_a_file: bool = False) -> list[str]:
    """Each column's word for a time. Vague names count only in pairs, and failing a start."""
    words = [_parts(name)[0] for name in header]
    if _START.candidates(words):
        return words
    vague = ["".join(w for w in words_of(name) if w not in _UNITS) for name in header]
    for start, end in _VAGUE_PAIRS:
        if start in vague and end in vague:
            words[vague.index(start)], words[vague.index(end)] = "start", "end"
            return words
    # With one row a file, a timestamp says when it was recorded.
    if several_a_file and _LENGTH.candidates(words) and "offset" not in words:
        for column in _MOMENT.candidates(vague):
            words[column] = "start"
    return words


def _parts(name: str) -> tuple[str, str]:
    """`Start time (ms)` is (start, ms)."""
    words = words_of(name)
    if found := _NAME.fullmatch("".join(words)):
        return found[1], found[2]
    return "", words[-1] if words and words[-1] in _UNITS else ""


def names_times(header: Sequence[str]) -> bool:
    words = _time_words(header)
    return bool(_START.candidates(words) and (_END.candidates(words) or _LENGTH.candidates(words)))


def _read(frame: Frame, column: int) -> list[float | None]:
    unit = _parts(frame.names[column])[1]
    if unclear := unclear_numbers(frame.cells[column]):
        rows = [row for row, cell in enumerate(frame.cells[column]) if cell in unclear]
        raise frame.refusal(column, rows, UNCLEAR_NUMBER)
    times = frame.converted(
        column,
        lambda cell: None if cell.casefold() in UNKNOWN else seconds(cell, _UNITS[unit] or 1),
        "Write a time as seconds (1.5) or minutes and seconds (0:01.5). If the rows are whole "
        f"files, add --start-column {NO_COLUMN}.",
    )
    if _UNITS[unit]:
        return times
    rates = _SAMPLE_RATE.candidates(frame.names) or named(frame.names, "rate")
    if not rates or unit.startswith("frame"):
        raise InstbenchError(
            f"{frame.source}: {frame.title(column)} counts {unit.rstrip('s')}s. Give the times in "
            "seconds, or in samples beside a column sample_rate."
        )
    hertz = frame.converted(rates[0], _rate, "Write the samples a second, such as 44100.")
    return [None if time is None else time / rate for time, rate in zip(times, hertz, strict=True)]


def _rate(cell: str) -> float:
    if not (rate := float(cell)) >= 1000:
        raise ValueError(cell)
    return rate
