"""Where a recording's notes and hits lie. It is heard in blocks, and two numbers a step are kept.

A note starts where much of the spectrum is louder than it was at any time just before. That share
doesn't depend on the gain, and vibrato, beating and steady noise hardly move it.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from instbench.arrays import Floats, Ints
from instbench.numerics import fast_length, spectrum_of

STEP_SECONDS = 0.01
FRAME_STEPS = 4
# A frame ends at its step, and its window hides the newest samples.
DELAY_STEPS = 2
BAND_EDGES_HZ = np.r_[np.arange(30, 600, 25), np.geomspace(600, 10_000, 70)]
# In steps: a frame is compared with those that lie from MEMORY to LAG before it.
MEMORY, LAG = 12, 4
# A rise of this much (4 dB) out of a dip is new too, as when a note is repeated.
RETURN = 1.25
# The share that makes a note, and how many times the usual share of the steps around is added.
NEW_SHARE, RESTLESSNESS, AROUND = 0.055, 3, 41
SHORTEST_STEPS = 9
# A bow or a breath takes this long to settle into its note.
ATTACK_STEPS = 18
# A sound this close before a much louder one is a part of playing it.
LEAD_IN_STEPS = 25
# Ratios of power.
MUCH_LOUDER, INAUDIBLE, DIP, SILENT = 10**1.2, 10**4.5, 4, 1e-6
# A recording's background is what stays near its quietest tenth, and far below its loudest.
NEAR_THE_FLOOR, FAR_LOUDER = 5, 100
# Up to this many faint sounds around one loud note are handling noises.
MOST_NOISES = 3
BLOCK_SAMPLES = 2**17


class Span(NamedTuple):
    """In seconds."""

    start: float
    end: float


@dataclass(frozen=True)
class Sounds:
    # At least one, in order.
    notes: list[Span]
    seconds: float
    # At each step, as a share of the greatest.
    power: Floats
    step_seconds: float
    # The power that silence or steady background noise stays under.
    floor: float

    @staticmethod
    def of(samples: Floats, rate: int) -> "Sounds":
        finder = NoteFinder()
        for start in range(0, len(samples), BLOCK_SAMPLES):
            finder.add(samples[start : start + BLOCK_SAMPLES], rate)
        return finder.finish()

    @property
    def has_lead_in(self) -> bool:
        """Whether something within 30 dB of the loudest comes before the first note."""
        return bool(self._during(Span(0, self.notes[0].start))[:-2].max(initial=0) > 1e-3)

    def notes_in(self, span: Span) -> list[Span]:
        first = bisect_right(self.notes, span.start, key=lambda note: note.end)
        return self.notes[first : bisect_left(self.notes, span.end, key=lambda note: note.start)]

    def is_audible(self, span: Span) -> bool:
        # The frames at each end reach into the neighbours.
        power = self._during(span)
        return bool(power[min(2, len(power) // 3) :][: max(1, len(power) - 4)].max() > self.floor)

    def loudness(self, span: Span) -> float:
        """Summed over its time. It doubles with each 10 dB, as it does to a listener."""
        return float(np.sum(self._during(span) ** 0.3)) + 1e-9

    def _during(self, span: Span) -> Floats:
        first, last = (round(time / self.step_seconds) + 1 for time in span)
        return self.power[first : last + 1]


class NoteFinder:
    def __init__(self) -> None:
        self._rate = self._step = self.samples = 0
        self._waiting = np.zeros(0, np.float32)
        self._recent = np.zeros((MEMORY, len(BAND_EDGES_HZ) - 1), np.float32)
        self._power: list[Floats] = []
        self._new: list[Floats] = []

    def add(self, samples: Floats, rate: int) -> None:
        if not self._rate:
            self._rate, self._step = rate, round(STEP_SECONDS * rate)
            self._waiting = np.full((FRAME_STEPS - 1) * self._step, samples[0], np.float32)
        self.samples += len(samples)
        self._measure(samples)

    def _measure(self, samples: Floats) -> None:
        signal, size = np.concatenate([self._waiting, samples]), FRAME_STEPS * self._step
        if len(signal) < size:
            self._waiting = signal
            return
        frames = sliding_window_view(signal, size)[:: self._step]
        self._waiting = signal[len(frames) * self._step :]
        window, length, edges = _analysis(size, self._rate)
        # NumPy transforms several frames at once only if it needn't pad them.
        padded = np.zeros((len(frames), length), np.float32)
        np.multiply(frames - frames.mean(axis=1, keepdims=True), window, out=padded[:, :size])
        spectra = spectrum_of(padded, length)
        bins = np.pad(np.abs(spectra[:, : edges[-1]]) ** 2, ((0, 0), (0, 1)))
        power = np.add.reduceat(bins, edges[:-1], axis=1)
        # The fourth root lets weak bands count.
        loudness = np.sqrt(np.sqrt(power))
        wide = np.pad(loudness, ((0, 0), (1, 1)))
        widened = np.maximum.reduce([wide[:, :-2], loudness, wide[:, 2:]])
        history = np.concatenate([self._recent, widened])
        past = [history[lag : lag + len(frames)] for lag in range(MEMORY - LAG + 1)]
        before = np.minimum(np.maximum.reduce(past), RETURN * np.maximum(*past[-2:]))
        self._recent = history[-MEMORY:]
        rise = np.maximum(loudness - before, 0).sum(axis=1)
        self._new.append(rise / (loudness.sum(axis=1) + 1e-20))
        self._power.append(power.sum(axis=1))

    def finish(self) -> Sounds:
        self._measure(np.full(FRAME_STEPS * self._step, self._waiting[-1]))
        power = np.concatenate(self._power).astype(float)
        power /= power.max() or 1.0
        floor = _floor(power)
        starts = _without_noises(_onsets(np.concatenate(self._new), power, floor), power)
        step, seconds = self._step / self._rate, self.samples / self._rate
        notes = []
        for start, stop in pairwise([*starts, len(power) + DELAY_STEPS]):
            part = power[start:stop]
            end = start + len(part) - int(np.argmax(part[::-1] >= part.max() * SILENT))
            first, last = max(start - DELAY_STEPS, 0), min(end, stop - DELAY_STEPS)
            if first * step < seconds - step:
                notes.append(Span(first * step, min(last * step, seconds)))
        return Sounds(notes or [Span(0, seconds)], seconds, power, step, floor)


@cache
def _analysis(size: int, rate: int) -> tuple[Floats, int, Ints]:
    length = fast_length(size)
    edges = np.minimum(np.round(BAND_EDGES_HZ * length / rate), length // 2 + 1).astype(int)
    return (np.hanning(size) / size).astype(np.float32), length, edges


def _floor(power: Floats) -> float:
    heard = np.sort(power[power > SILENT / FAR_LOUDER])
    usual = heard[len(heard) // 10] if len(heard) else 0
    return float(np.clip(NEAR_THE_FLOOR * usual, SILENT, 1 / FAR_LOUDER))


def _onsets(new: Floats, power: Floats, floor: float) -> list[int]:
    # A sound that is cut off spreads over the spectrum too, but nothing follows it.
    ahead = np.pad(power, (0, 4))[4:]
    earlier = np.pad(power, (LAG + 1, 0))[: len(power)]
    around = sliding_window_view(np.pad(new, AROUND // 2), AROUND)
    blocks = np.array_split(around, 1 + len(new) // BLOCK_SAMPLES)
    usual = np.concatenate([np.sort(block)[:, AROUND // 2].copy() for block in blocks])
    rising = (new >= NEW_SHARE + RESTLESSNESS * usual) & (ahead * 100 >= earlier)
    rising &= np.maximum(power, ahead) * INAUDIBLE >= power.max()
    onsets = np.flatnonzero(rising & ~np.r_[False, rising[:-1]]).tolist()
    # Background noise starts with the recording, and again when a note is cut off. The frames at
    # each end of its stretch reach into the notes.
    return [
        start
        for start, stop in pairwise([*onsets, len(power)])
        if ahead[start : max(start + 1, stop - 2 * FRAME_STEPS)].max() > floor
    ] or [0]


def _without_noises(onsets: list[int], power: Floats) -> list[int]:
    """Join the stages of one attack, and drop what only leads into a note or surrounds it."""
    starts, peaks = [onsets[0]], [0.0]
    for onset, peak in zip(onsets, np.maximum.reduceat(power, onsets).tolist(), strict=True):
        gap, trough = onset - starts[-1], power[max(onset - 4, 0) : onset + 1].min()
        leads_in = gap < LEAD_IN_STEPS and peak > peaks[-1] * MUCH_LOUDER
        grows = peak > peaks[-1] * (1 if gap < ATTACK_STEPS else MUCH_LOUDER)
        swells = grows and trough * DIP > peaks[-1]
        if leads_in and not swells:
            starts[-1], peaks[-1] = onset, peak
        elif swells or gap < SHORTEST_STEPS:
            peaks[-1] = max(peaks[-1], peak)
        else:
            starts.append(onset)
            peaks.append(peak)
    loud = np.flatnonzero(np.array(peaks) * MUCH_LOUDER >= max(peaks))
    return [starts[loud[0]]] if len(loud) == 1 and len(starts) <= 1 + MOST_NOISES else starts
