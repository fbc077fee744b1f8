"""Timing whole processes, with compiled bytecode, and their peak memory."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

INSTBENCH = str(Path(sys.executable).with_name("instbench"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str
    # Rounded up to half a second.
    seconds_to_first_output: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:.0f} MB"


def quickest(timings: Iterable[Timing]) -> Timing:
    return min(timings, key=lambda timing: timing.seconds)


@dataclass(frozen=True)
class Place:
    """A workspace with a cache of its own."""

    folder: Path

    def instbench(self, arguments: str) -> Timing:
        return self.run([INSTBENCH, *shlex.split(arguments)])

    def python(self, code: str) -> Timing:
        return self.run([sys.executable, "-c", code])

    def run(self, command: list[str], **variables: str) -> Timing:
        self.folder.mkdir(parents=True, exist_ok=True)
        env = os.environ | {"INSTBENCH_CACHE": str(self.folder / "cache")} | variables
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            started = time.perf_counter()
            process = subprocess.Popen(command, cwd=self.folder, env=env, stdout=out, stderr=err)
            watcher = _Watcher(process.pid, out.fileno())
            watcher.start()
            _, process.returncode, usage = os.wait4(process.pid, 0)
            ended = time.perf_counter()
            watcher.done.set()
            watcher.join()
            out.seek(0)
            err.seek(0)
            if process.returncode:
                sys.exit(f"{shlex.join(command)} failed:\n{err.read()}")
            megabytes = max(watcher.most_bytes, usage.ru_maxrss * 1024) / 1e6
            first_output = (watcher.first_output or ended) - started
            return Timing(ended - started, megabytes, out.read(), first_output)


class _Watcher(threading.Thread):
    """Samples the memory of a process with its workers, and sees when it first prints."""

    def __init__(self, pid: int, output: int) -> None:
        super().__init__(daemon=True)
        self._pid, self._output, self.done = pid, output, threading.Event()
        self.most_bytes, self.first_output = 0, 0.0

    def run(self) -> None:
        while not self.done.wait(0.5):
            if not self.first_output and os.fstat(self._output).st_size:
                self.first_output = time.perf_counter()
            with suppress(psutil.Error):
                parent = psutil.Process(self._pid)
                now = sum(each.memory_info().rss for each in [parent, *parent.children(True)])
                self.most_bytes = max(self.most_bytes, now)


@contextmanager
def workspace(folder: Path, audio: Path) -> Iterator[Place]:
    """A new place in `folder`, where `audio` leads to those clips."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        Path(name, "audio").symlink_to(audio)
        yield Place(Path(name))
