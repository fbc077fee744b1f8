"""Helpers that several test files share."""

import csv
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
import soundfile

from instbench.cli import invoke

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED = REPOSITORY.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the audio in ../shared")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class Bench:
    """A throwaway workspace with its own cache. Call it to run a command there."""

    def __init__(self, folder, monkeypatch, capfd):
        self.root, self.cache = folder / "workspace", folder / "cache"
        self.root.mkdir(parents=True)
        self._monkeypatch, self._capfd = monkeypatch, capfd

    def enter(self):
        self._monkeypatch.chdir(self.root)
        self._monkeypatch.setenv("INSTBENCH_CACHE", str(self.cache))
        return self

    def __call__(self, command, *more, status=0):
        self.enter()
        self._capfd.readouterr()
        outcome = Outcome(invoke([*command.split(), *map(str, more)]), *self._capfd.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    def json(self, command, *more, status=0):
        return json.loads(self(command, *more, "--json", status=status).out)

    def start(self, command, *more, env=(), **options):
        """The command as a process of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "instbench", *command.split(), *map(str, more)],
            cwd=self.root,
            env={**os.environ, "INSTBENCH_CACHE": str(self.cache), **dict(env)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return path

    def splits(self, dataset):
        """The rows of the CSV export, by path."""
        self("export --format csv -o splits.csv -d", dataset)
        return {row["path"]: row for row in read_csv(self.root / "splits.csv")}

    def predictions(self, recipe, dataset, split="cv"):
        (shown,) = self.json("show", recipe, "-d", dataset, "--split", split)
        return {answer["path"]: answer["prediction"] for answer in shown["predictions"]}

    def snapshot(self):
        files = (path for path in self.root.parent.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_note(path, hertz=220.0, seed=0, rate=16_000):
    """A decaying tone in noise. No two seeds are copies of each other."""
    rng = np.random.default_rng(seed)
    seconds = np.arange(rate // 4) / rate
    tone = np.sin(2 * np.pi * hertz * rng.uniform(0.9, 1.1) * seconds) * np.exp(-6 * seconds)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        samples = 0.5 * tone + 0.05 * rng.standard_normal(len(seconds))
        soundfile.write(file, samples, rate, format=path.suffix[1:].upper())
    return path


def write_notes(root, counts, groups=3, first=0):
    """`counts[label]` clips in each class's folder, each class an octave above the last."""
    for octave, (label, clips) in enumerate(counts.items()):
        for number in range(first, first + clips):
            path = root / label / f"g{number % groups}-{octave}_{number}.wav"
            write_note(path, 110 * 2**octave, seed=1000 * octave + number)
    return root


GROUPS = "/(?P<group>g[^_]+)_"


@contextmanager
def serve(respond):
    """A loopback server. `respond(handler)` answers each GET; yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            respond(self)

        def reply(self, status, body=b"", headers=(), length=None):
            self.send_response(status)
            for name, value in {"Content-Length": length or len(body), **dict(headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
            self.close_connection = bool(length)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
