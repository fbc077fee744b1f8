"""Time instbench beside its alternatives, across sizes and formats, and at scale.

    instbench fetch
    python benchmarks/run.py [peers] [commands] [scale] [--folder DIR]

It prints Markdown tables. It needs the `benchmarks` extra, Linux, and about 15 GB of disk.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from corpora import GROUP_PATTERN, short_tones, varied_notes
from timing import Place, Timing

import instbench
from instbench.text_tables import Table

PEERS = Path(__file__).resolve().parent / "peers"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
BUILD = f"build-manifest audio --name d --pattern '{GROUP_PATTERN}'"

# Each command, and the same job in Python. These read the audio, so they run for every format.
AUDIO_JOBS = {
    BUILD: f"build_manifest('audio', 'd', pattern='{GROUP_PATTERN}')",
    "verify -d d": "verify('d')",
    "features peaks10 -d d -o f.csv": "compute_features('peaks10', 'd')",
    "features mfcc -d d -o f.csv": "compute_features('mfcc', 'd')",
}
OTHER_JOBS = {
    "features timbre -d d -o f.csv": "compute_features('timbre', 'd')",
    "audit -d d": "audit('d')",
    "diff d d": "diff('d', 'd')",
    "list": None,
    "run recipe mfcc-svmrbf -d d": "run('mfcc-svmrbf', 'd')",
    "tune peaks10-svmrbf-grid -d d --split holdout": "tune('peaks10-svmrbf-grid', 'd', 'holdout')",
    "show mfcc-svmrbf -d d --split cv -o p.csv": None,
    "rerun mfcc-svmrbf -d d --split grouped": None,
    "score p.csv --name p -d d": "score('p.csv', 'p', 'd')",
    "leaderboard -d d": "leaderboard('d')",
    "leaderboard -d d -o page.html": None,
    "explore kmeans -d d": None,
    "explore pca -d d": None,
    "explore peaks -d d": None,
    "reproduce -d d": None,
    "mix --name m -d d": "mix('m', 'd')",
    "predict audio/hihat": "predict('audio/hihat')",
    "export -d d -o d.csv": "export('d.csv', 'd')",
    "export -d d --format hf --with-audio -o hf": "export('hf', 'd', 'hf', with_audio=True)",
    "export -d d --format croissant -o c.json": "export('c.json', 'd', 'croissant')",
    "export -d d --with-features -o d.zip": "export('d.zip', 'd', with_features=True)",
    "import d.zip --name e": "import_bundle('d.zip', name='e')",
    "fetch -d e --mirror audio": "fetch('e', 'audio')",
}


@contextmanager
def workspace(folder: Path, audio: Path, limit_seconds: float = 3600) -> Iterator[Place]:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        Path(name, "audio").symlink_to(audio)
        yield Place(Path(name), limit_seconds)


def side_by_side(
    job: str, rounds: int, ours: Callable[[], Timing], peer: str, *ways: Callable[[], Timing]
) -> tuple[list[object], Timing, Timing]:
    """Alternate between the two, and keep each one's best time, the peer's over all its ways."""
    runs = [(ours(), *(way() for way in ways)) for _ in range(rounds)]
    mine = min((run[0] for run in runs), key=lambda timing: timing.seconds)
    theirs = min((t for run in runs for t in run[1:]), key=lambda timing: timing.seconds)
    row: list[object] = [job, mine, peer, theirs, f"{theirs.seconds / mine.seconds:.2f}x"]
    print(*row, sep=" | ", file=sys.stderr)
    return row, mine, theirs


def compare_mfcc(place: Place) -> Iterator[list[object]]:
    place.instbench("export -o splits.csv")
    peer = [sys.executable, str(PEERS / "librosa_svm.py"), "splits.csv", "audio"]
    job = "run recipe mfcc-svmrbf --split cv --recompute"
    ways = (lambda: place.run(peer), lambda: place.run(peer, **ONE_THREAD))
    row, mine, theirs = side_by_side(
        job, 3, lambda: place.instbench(job + " --json"), "librosa", *ways
    )
    if abs(json.loads(mine.output)[0]["error"] - float(theirs.output)) > 0.002:
        sys.exit("librosa and instbench disagree")
    yield row


def compare_search(place: Place, search: str) -> Iterator[list[object]]:
    place.instbench("export -o table.csv --features peaks10")
    job = f"tune peaks10-svmpoly-{search}"

    def ours() -> Timing:
        (place.folder / "cache" / "folds.sqlite").unlink(missing_ok=True)
        return place.instbench(job + " --json")

    def peer(backend: str, steps: int) -> Timing:
        script = [sys.executable, str(PEERS / "sklearn_search.py"), "table.csv"]
        return place.run([*script, backend, search, str(steps)], **ONE_THREAD)

    chosen = json.loads(ours().output)
    steps = len(chosen["steps"])
    # The paper's rule has to try one more step to know that it should stop.
    ways = [lambda backend=backend: peer(backend, steps + 1) for backend in ("loky", "threading")]
    name = "GridSearchCV" if search == "grid" else "SequentialFeatureSelector"
    row, _, theirs = side_by_side(job, 1, ours, name, *ways)
    if search == "grid":
        agree = abs(json.loads(theirs.output)["error"] - chosen["error"]) < 1e-9
    else:
        agree = len(set(json.loads(theirs.output)["features"]) ^ set(chosen["features"])) == 1
    if not agree:
        sys.exit(f"{name} and instbench disagree")
    yield row


def compare_verify(place: Place, name: str) -> Iterator[list[object]]:
    place.instbench(f"export -d {name} -o splits.csv")
    rows = [line.split(",") for line in (place.folder / "splits.csv").read_text().splitlines()[1:]]
    (place.folder / "sums").write_text("".join(f"{row[3]}  audio/{row[0]}\n" for row in rows))
    job, peer = f"verify, {len(rows):,} clips", ["sha256sum", "--quiet", "-c", "sums"]
    ours = f"verify -d {name}"
    yield side_by_side(
        job, 3, lambda: place.instbench(ours), "sha256sum -c", lambda: place.run(peer)
    )[0]


def compare_start(place: Place, job: str) -> Iterator[list[object]]:
    peer = "import numpy, typer"
    ways = (
        lambda: place.python(peer),
        lambda: place.run([sys.executable, "-c", peer], **ONE_THREAD),
    )
    yield side_by_side(job, 10, lambda: place.instbench(job), peer, *ways)[0]


def peers(folder: Path, rock8: Path) -> Table:
    rows: list[list[object]] = []
    with workspace(folder, rock8) as place:
        place.instbench("verify --audio audio")
        for job in ("--help", "list", "leaderboard"):
            rows += compare_start(place, job)
        rows += [*compare_verify(place, "rock8"), *compare_mfcc(place)]
        for search in ("grid", "backward", "forward"):
            rows += compare_search(place, search)
    large = varied_notes(folder / "14550-wav", rock8, range(14_550), "wav")
    extra = varied_notes(folder / "extra-wav", rock8, range(14_550, 14_696), "wav")
    with workspace(folder, folder / "growing") as place:
        shutil.rmtree(folder / "growing", ignore_errors=True)
        shutil.copytree(large, folder / "growing")
        first = place.instbench(BUILD)
        rows += compare_verify(place, "d")
        shutil.copytree(extra, folder / "growing", dirs_exist_ok=True)
        job = "build-manifest after adding 1%"
        rows.append(
            side_by_side(job, 1, lambda: place.instbench(BUILD), "first build", lambda: first)[0]
        )
        shutil.rmtree(folder / "growing")
    return Table(["job", "instbench", "peer", "its time", "speed-up"], rows)


def commands(folder: Path, rock8: Path, sizes: list[int], limit_seconds: float) -> Table:
    cells: dict[tuple[str, str], list[object]] = {}
    for size in sizes:
        for format in ("wav", "flac", "mp3"):
            audio = varied_notes(folder / f"{size}-{format}", rock8, range(size), format)
            jobs = AUDIO_JOBS | (OTHER_JOBS if format == "wav" else {})
            with (
                workspace(folder, audio, limit_seconds) as one,
                workspace(folder, audio, limit_seconds) as two,
            ):
                for command, call in jobs.items():
                    timings: list[object] = [one.instbench(command), "-"]
                    if (one.folder / "p.csv").exists():
                        shutil.copy(one.folder / "p.csv", two.folder)
                    if call:
                        timings[1] = two.python(f"import instbench; instbench.{call}")
                    name = "build-manifest" if command == BUILD else command.replace(" -d d", "")
                    cells.setdefault((name, format), []).extend(timings)
                    print(size, format, name, *timings, sep=" | ", file=sys.stderr)
    headers = [f"{size:,}, {way}" for size in sizes for way in ("CLI", "Python")]
    order = [name for name, _ in cells]
    ranked = sorted(cells, key=lambda key: order.index(key[0]))
    return Table(["command", "format", *headers], [[*key, *cells[key]] for key in ranked])


def scale(folder: Path, sizes: list[int]) -> Table:
    jobs = {
        "build-manifest": BUILD,
        "verify": "verify -d d",
        "build-manifest --seed 1 (splitting)": BUILD + " --seed 1",
        "diff": "diff d@1.0.0 d@2.0.0",
        "features mfcc": "features mfcc -d d -o f.csv",
        "run recipe mfcc-logistic --split holdout": "run recipe mfcc-logistic -d d --split holdout",
        "leaderboard": "leaderboard -d d",
        "export, csv": "export -d d -o d.csv",
        "export, hf with audio": "export -d d --format hf --with-audio -o hf",
        "export, bundle with features": "export -d d --features mfcc -o d.zip",
        "import": "import d.zip --name e",
    }
    columns = []
    for size in sizes:
        with workspace(folder, short_tones(folder / f"{size}-short", range(size))) as place:
            columns.append([place.instbench(command) for command in jobs.values()])
    rows = [
        [job, *timings, f"{timings[-1].seconds / timings[0].seconds:.1f}x"]
        for job, *timings in zip(jobs, *columns, strict=True)
    ]
    return Table(["command", *(f"{size:,} clips" for size in sizes), "growth in time"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["peers", "commands", "scale"])
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "instbench-audio")
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[150, 1455, 14_550])
    parser.add_argument("--scale-sizes", type=int, nargs="+", default=[30_000, 300_000])
    parser.add_argument("--limit", type=float, default=60, help="seconds for one of `commands`")
    options = parser.parse_args()
    if not instbench.verify().ok:
        sys.exit("Get rock8's audio first: instbench fetch")
    rock8, folder = instbench.fetch(), options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    parts = {
        "peers": lambda: peers(folder, rock8),
        "commands": lambda: commands(folder, rock8, options.sizes, options.limit),
        "scale": lambda: scale(folder, options.scale_sizes),
    }
    for part in options.parts:
        print(parts[part]().markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
