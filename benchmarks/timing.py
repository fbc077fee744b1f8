"""Timing whole processes, with compiled bytecode, and their peak memory."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

INSTBENCH = str(Path(sys.executable).with_name("instbench"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str
    finished: bool

    def __str__(self) -> str:
        if not self.finished:
            return f"over {self.seconds:.0f} s"
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Place:
    """A workspace with a cache of its own."""

    folder: Path
    limit_seconds: float = 3600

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
            done, samples = threading.Event(), [0]
            watch = (process, done, samples, started + self.limit_seconds)
            threading.Thread(target=_watch, args=watch).start()
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            done.set()
            out.seek(0)
            err.seek(0)
            finished = seconds < self.limit_seconds
            if process.returncode and finished:
                sys.exit(f"{shlex.join(command)} failed:\n{err.read()}")
            return Timing(
                seconds, max(*samples, usage.ru_maxrss * 1024) / 1e6, out.read(), finished
            )


def _watch(
    process: subprocess.Popen[bytes], done: threading.Event, samples: list[int], deadline: float
) -> None:
    """Sample the memory of a process with its workers, and stop it at the deadline."""
    while not done.wait(0.5):
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            samples.append(sum(p.memory_info().rss for p in [parent, *parent.children(True)]))
            if time.perf_counter() > deadline:
                parent.terminate()
