"""Seeded audio for the benchmarks. A folder that is already complete is used again."""

import csv
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from joblib import Parallel, delayed

import instbench
from instbench.audio import decode, encode_mp3, resample

RATE = 44_100
_SHORT_RATE = 16_000
FOLDER = Path(tempfile.gettempdir(), "instbench-audio")


@dataclass(frozen=True)
class Corpora:
    folder: Path

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def notes(self, clips: int, format: str = "wav") -> Path:
        return varied_notes(
            self.folder / f"{clips}-{format}", fetched("rock8"), range(clips), format
        )

    def tones(self, clips: int) -> Path:
        return short_tones(self.folder / f"{clips}-short", range(clips))


def fetched(dataset: str) -> Path:
    """The folder of a built-in dataset's audio. A benchmark downloads nothing."""
    if not instbench.verify(dataset).ok:
        sys.exit(f"Get the audio first: instbench fetch -d {dataset}")
    return instbench.fetch(dataset)


def write_many_labels(folder: Path) -> None:
    """many.csv gives the clips in `audio` five labels, each at random."""
    rng = np.random.default_rng(0)
    with (folder / "many.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "bright", "dry", "loud", "short", "warm"])
        for path in sorted((folder / "audio").glob("*/*")):
            table.writerow([path.relative_to(folder / "audio"), *rng.integers(2, size=5)])


def varied_notes(folder: Path, rock8: Path, numbers: range, format: str) -> Path:
    """The first second of rock8's clips, each at another pitch and with its own noise."""
    sources = sorted(rock8.glob("*/*"))
    np.random.default_rng(0).shuffle(sources)

    def write(number: int) -> None:
        source, rng = sources[number % len(sources)], np.random.default_rng(number)
        audio = decode(source.read_bytes())
        rate = round(audio.rate * rng.uniform(0.9, 1.1))
        samples = resample(audio.samples[:rate], rate, RATE)
        samples = 0.7 * samples / np.abs(samples).max() + rng.normal(0, 0.003, len(samples))
        path = folder / source.parent.name / f"{source.stem}-{number}.{format}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if format == "mp3":
            path.write_bytes(encode_mp3(samples, RATE, 128))
        else:
            soundfile.write(path, samples, RATE)

    return _make(folder, numbers, write)


def short_tones(folder: Path, numbers: range) -> Path:
    """Quarter-second tones in noise: ten classes, and 300 clips a group as in NSynth."""
    times = np.arange(_SHORT_RATE // 4) / _SHORT_RATE

    def write(number: int) -> None:
        rng, group = np.random.default_rng(number), number // 300
        hertz = 150 * 1.3 ** (group % 10) * rng.uniform(0.85, 1.15)
        samples = 0.4 * np.sin(2 * np.pi * hertz * times) * np.exp(-rng.uniform(2, 12) * times)
        path = folder / f"class{group % 10}" / f"g{group}-{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples + rng.normal(0, 0.02, len(times)), _SHORT_RATE)

    return _make(folder, numbers, write)


def _make(folder: Path, numbers: range, write: Callable[[int], None]) -> Path:
    if not (complete := folder / f".{numbers.start}-{numbers.stop}").exists():
        pieces = [numbers[start::32] for start in range(32)]
        Parallel(-1)(delayed(lambda some: [write(n) for n in some])(piece) for piece in pieces)
        complete.touch()
    return folder
