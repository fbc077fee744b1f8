"""instbench beside what one would use without it. A job stops if the two sides' answers differ."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from corpora import Corpora, fetched, varied_notes
from jobs import BUILD
from timing import Place, Timing, quickest, workspace

from instbench.text_tables import Table

PEERS = Path(__file__).resolve().parent / "peers"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

Way = Callable[[], Timing]


def _race(rounds: int, ours: Way, *ways: Way) -> tuple[Timing, Timing]:
    """Alternate between the two, and keep each one's best time, the peer's over all its ways."""
    runs = [(ours(), *(way() for way in ways)) for _ in range(rounds)]
    return quickest(run[0] for run in runs), quickest(t for run in runs for t in run[1:])


def _table(*rows: tuple[str, str, Timing, Timing]) -> Table:
    cells = [[job, a, peer, b, f"{b.seconds / a.seconds:.2f}x"] for job, peer, a, b in rows]
    return Table(["job", "instbench", "peer", "its time", "speed-up"], cells)


def _python_ways(place: Place, *arguments: object) -> tuple[Way, Way]:
    """With the libraries' own threads, and without."""
    run = partial(place.run, [sys.executable, *map(str, arguments)])
    return run, partial(run, **ONE_THREAD)


@contextmanager
def _with_rock8(corpora: Corpora) -> Iterator[Place]:
    with workspace(corpora.folder, fetched("rock8")) as place:
        place.instbench("verify --audio audio")
        yield place


def start_up(corpora: Corpora) -> Table:
    peer = "import numpy, typer"
    with _with_rock8(corpora) as place:
        ways = _python_ways(place, "-c", peer)
        return _table(
            *(
                (job, peer, *_race(10, partial(place.instbench, job), *ways))
                for job in ("--help", "list", "leaderboard")
            )
        )


def mfcc(corpora: Corpora, rounds: int) -> Table:
    job = "run recipe mfcc-svmrbf --split cv --recompute"
    with _with_rock8(corpora) as place:
        place.instbench("export -o splits.csv")
        ways = _python_ways(place, PEERS / "librosa_svm.py", "splits.csv", "audio")
        ours, theirs = _race(rounds, partial(place.instbench, job + " --json"), *ways)
    if abs(json.loads(ours.output)[0]["error"] - float(theirs.output)) > 0.002:
        sys.exit("librosa and instbench disagree")
    return _table((job, "threaded librosa + scikit-learn", ours, theirs))


def predict_one(corpora: Corpora, rounds: int) -> Table:
    with _with_rock8(corpora) as place:
        file = str(min(place.folder.glob("audio/electric_guitar/*.wav")).relative_to(place.folder))
        ways = _python_ways(place, PEERS / "librosa_one_file.py", file)
        times = _race(rounds, partial(place.instbench, f"predict '{file}'"), *ways)
    return _table(("predict, one file", "librosa's MFCCs, with scikit-learn imported", *times))


def search(corpora: Corpora, kind: str) -> Table:
    job = f"tune peaks10-svmpoly-{kind}"
    peer = "GridSearchCV" if kind == "grid" else "SequentialFeatureSelector"
    with _with_rock8(corpora) as place:
        place.instbench("export -o table.csv --features peaks10")
        chosen = json.loads((ours := place.instbench(job + " --json")).output)
        script = [sys.executable, str(PEERS / "sklearn_search.py"), "table.csv"]
        # The paper's rule has to try one more step to know that it should stop.
        steps = str(len(chosen["steps"]) + 1)
        theirs = quickest(
            place.run([*script, backend, kind, steps], **ONE_THREAD)
            for backend in ("loky", "threading")
        )
    found = json.loads(theirs.output)
    if kind == "grid":
        agree = abs(found["error"] - chosen["error"]) < 1e-9
    else:
        agree = len(set(found["features"]) ^ set(chosen["features"])) == 1
    if not agree:
        sys.exit(f"{peer} and instbench disagree")
    return _table((job, peer, ours, theirs))


def verify(corpora: Corpora, rounds: int) -> Table:
    with _with_rock8(corpora) as place:
        return _table(_verify(place, "rock8", rounds))


def _verify(place: Place, name: str, rounds: int) -> tuple[str, str, Timing, Timing]:
    place.instbench(f"export -d {name} -o splits.csv")
    rows = [line.split(",") for line in (place.folder / "splits.csv").read_text().splitlines()[1:]]
    (place.folder / "sums").write_text("".join(f"{row[3]}  audio/{row[0]}\n" for row in rows))
    peer = partial(place.run, ["sha256sum", "--quiet", "-c", "sums"])
    times = _race(rounds, partial(place.instbench, f"verify -d {name}"), peer)
    return f"verify, {len(rows):,} clips", "sha256sum -c", *times


def rebuild(corpora: Corpora, clips: int, rounds: int) -> Table:
    """A large folder is built and verified, and then grows by 1%."""
    growing, more = corpora.folder / "growing", range(clips, clips + -(-clips // 100))
    extra = varied_notes(corpora.folder / f"{clips}-extra", fetched("rock8"), more, "wav")
    shutil.rmtree(growing, ignore_errors=True)
    shutil.copytree(corpora.notes(clips), growing, copy_function=os.link)
    with workspace(corpora.folder, growing) as place:
        first = place.instbench(BUILD)
        verified = _verify(place, "d", rounds)
        shutil.copytree(extra, growing, dirs_exist_ok=True)
        second = place.instbench(BUILD)
    shutil.rmtree(growing)
    return _table(verified, ("build-manifest after adding 1%", "the first build", second, first))
