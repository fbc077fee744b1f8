"""The main job with audio, as a user does it: an installed instbench, in an empty folder."""

import csv
import json
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

import av
import numpy as np

RATE = 44_100
# Each class's partials, as multiples of its pitch.
CLASSES = {"flute": (1,), "clarinet": (1, 3, 5, 7), "violin": (1, 2, 3, 4, 5, 6, 7, 8, 9, 10)}
ENCODINGS = [
    ("wav", "pcm_s16le", "mono"),
    ("flac", "flac", "stereo"),
    ("mp3", "libmp3lame", "stereo"),
    ("m4a", "aac", "mono"),
    ("m4a", "alac", "7.1(wide)"),
    ("mkv", "flac", "mono"),
]
PLAYERS = ("p1", "p2", "p3")
random = np.random.default_rng(0)


def record(path: Path, label: str, codec: str, layout: str) -> None:
    times = np.arange(RATE // 2) / RATE
    pitch = random.uniform(220, 330)
    tone = sum(np.sin(2 * np.pi * n * pitch * times + random.uniform(0, 6)) for n in CLASSES[label])
    sound = (0.05 * tone + random.normal(0, 0.01, len(times))) * np.exp(-3 * times)
    planes = np.tile(sound.astype(np.float32), (av.AudioLayout(layout).nb_channels, 1))
    frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
    frame.sample_rate, frame.pts = RATE, 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, RATE, layout=layout)
        container.mux(stream.encode(frame) + stream.encode(None))


def record_dataset() -> list[list[str]]:
    """A folder for each class, and the rows of a table that describes the same files."""
    rows = [["path", "label", "group"]]
    for label in CLASSES:
        for player in PLAYERS:
            for take, (suffix, codec, layout) in enumerate(ENCODINGS):
                path = Path("audio", label, f"{player}_{'abcdef'[take]}.{suffix}")
                record(path, label, codec, layout)
                rows.append([path.as_posix(), label, f"{label}-{player}"])
    return rows


def instbench(command: str) -> str:
    print("instbench", command, flush=True)
    return subprocess.check_output(["instbench", *command.split()], text=True, timeout=120)


def document(command: str) -> Any:
    return json.loads(instbench(f"{command} --json"))


def exported_labels(dataset: str) -> list[str]:
    instbench(f"export -d {dataset} -o {dataset}-export.csv")
    with Path(f"{dataset}-export.csv").open(encoding="utf-8-sig") as file:
        return sorted(row["label"] for row in csv.DictReader(file))


def start_workers_while_importing() -> None:
    """As every run does. Listing the loaded libraries must not wait for one that is loading."""
    program = """
import threading
from instbench.parallel import parallel_map
importing = threading.Thread(target=__import__, args=["sklearn.svm"])
importing.start()
while importing.is_alive():
    assert list(parallel_map(abs, [-1, -2])) == [1, 2]
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def main() -> None:
    start_workers_while_importing()
    assert 0.25 < document("run recipe peaks10-svmpoly --split cv")[0]["error"] < 0.32

    rows = record_dataset()
    labels = sorted(label for _, label, _ in rows[1:])
    instbench("build-manifest audio --name mine")
    assert exported_labels("mine") == labels
    Path("labels.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    instbench("build-manifest labels.csv --name table")
    assert exported_labels("table") == labels

    instbench("verify -d mine")
    instbench("audit -d mine")
    for recipe in ("mfcc-logistic", "timbre-logistic"):
        assert document(f"run recipe {recipe} -d mine")[0]["error"] < 0.2
    record(Path("take.m4a"), "clarinet", "aac", "stereo")
    assert document("predict take.m4a -d mine")[0]["label"] == "clarinet"

    assert "mfcc-logistic" in instbench("leaderboard -d mine")
    for suffix in ("md", "csv", "tex", "html"):
        instbench(f"leaderboard -d mine -o board.{suffix}")
        assert "mfcc-logistic" in Path(f"board.{suffix}").read_text("utf-8")
    instbench("show mfcc-logistic -d mine -o confusion.png")
    assert Path("confusion.png").read_bytes().startswith(b"\x89PNG")

    instbench("export -d mine -o mine.zip --with-audio --with-features --with-results")
    assert zipfile.ZipFile("mine.zip").testzip() is None
    instbench("export -d mine --format croissant -o croissant")
    instbench("export -d mine --format hf -o hf --with-audio")
    instbench("build-manifest hf --name again")
    assert exported_labels("again") == labels


if __name__ == "__main__":
    main()
