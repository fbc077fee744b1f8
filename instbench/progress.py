"""Notes, progress and the time that is left. All go to standard error, never among the results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import ceil
from time import monotonic
from typing import Any

log = logging.getLogger("instbench")

LONG_SECONDS = 60
# A pace that was seen for less time than this is mostly noise.
_SECONDS_TO_JUDGE_PACE = 2
_SECONDS_BETWEEN_LINES = 10


@dataclass
class _Forecast:
    estimate: Callable[[], float]
    has_started: bool = False
    is_long: bool = False

    def consider(self, seconds: float) -> None:
        if seconds > LONG_SECONDS and not self.is_long:
            self.is_long = True
            # A warning, so that a Python program shows it too.
            log.warning("This will take roughly %s.", duration(seconds))


_forecast: ContextVar[_Forecast | None] = ContextVar("forecast", default=None)
_place: ContextVar[str] = ContextVar("place", default="")


@contextmanager
def expecting(seconds: Callable[[], float]) -> Iterator[None]:
    """Around a job that may be long. Where these nest, the outermost speaks for all."""
    token = _forecast.set(_forecast.get() or _Forecast(seconds))
    try:
        yield
    finally:
        _forecast.reset(token)


def work_starts() -> None:
    """Say if the job will be long. One that finds all its work done never gets here."""
    if (forecast := _forecast.get()) and not forecast.has_started:
        forecast.has_started = True
        forecast.consider(forecast.estimate())


def is_long_job() -> bool:
    return bool((forecast := _forecast.get()) and forecast.is_long)


@contextmanager
def within(place: str) -> Iterator[None]:
    """Progress inside this block starts with `place`, such as "Recipe 3 of 12"."""
    token = _place.set(place)
    try:
        yield
    finally:
        _place.reset(token)


def duration(seconds: float) -> str:
    if seconds < LONG_SECONDS:
        return f"{max(1, round(seconds))} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} hours"


def progress_bar(
    description: str, total: int | None, unit: str, hidden: bool = False, at_once: int = 0
) -> "Progress":
    """For a `with` block. `at_once` says that so many steps run side by side, and end together."""
    return Progress(description, total, unit, hidden, at_once)


class Progress:
    """How far a stage is: a bar on a terminal, and a line now and then in a log file."""

    def __init__(
        self, description: str, total: int | None, unit: str, hidden: bool, at_once: int
    ) -> None:
        self._title = ", ".join(filter(None, [_place.get(), description]))
        self._total, self._unit, self._at_once = total, unit, at_once
        self._forecast = None if hidden else _forecast.get()
        self._is_shown = not hidden and total != 0 and log.isEnabledFor(logging.INFO)
        self._done = 0
        self._bar: Any = None
        self._started = self._last_line = monotonic()
        self._first_step: tuple[float, int] | None = None

    def __enter__(self) -> "Progress":
        if self._is_shown and sys.stderr.isatty():
            self._bar = _bar(self._text(None), self._total, delay=0 if is_long_job() else 0.5)
        elif self._is_shown and is_long_job():
            log.info("%s", self._text(None))
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def update(self, steps: int = 1) -> None:
        now, self._done = monotonic(), self._done + steps
        self._first_step = self._first_step or (now, self._done)
        left = self._seconds_left(now)
        if self._forecast and not self._forecast.is_long and (left or 0) > LONG_SECONDS:
            # The estimate was too low, as it may be for a user's code.
            if self._bar is not None:
                self._bar.clear()
            self._forecast.consider(left or 0)
        if self._bar is not None:
            self._bar.set_description_str(self._text(left), refresh=False)
            self._bar.update(steps)
        elif self._is_shown and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.info("%s", self._text(left))

    def _seconds_left(self, now: float) -> float | None:
        if not (self._total and self._first_step) or self._done >= self._total:
            return None
        if self._at_once:
            since, done = self._started, ceil(self._done / self._at_once)
            waiting = ceil(self._total / self._at_once) - done
        else:
            # From the first step on, as starting the workers says nothing of their pace.
            since, before = self._first_step
            done, waiting = self._done - before, self._total - self._done
        if now - since < _SECONDS_TO_JUDGE_PACE or not (done and waiting):
            return None
        return (now - since) * waiting / done

    def _text(self, left: float | None) -> str:
        size, unit = (10**6, "MB") if self._unit == "B" else (1, self._unit)
        total = f" of {self._total // size:,}" if self._total else ""
        rest = "" if left is None else f", about {duration(left)} left"
        return f"{self._title}: {self._done // size:,}{total} {unit}{rest}"


def _bar(text: str, total: int | None, delay: float) -> Any:
    from tqdm import tqdm

    layout = "{desc} |{bar}|" if total else "{desc}"
    return tqdm(desc=text, total=total, bar_format=layout, leave=False, delay=delay, miniters=1)
