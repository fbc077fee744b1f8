"""Time `audit` on many classes, reading segments beside librosa, and `fetch` beside tar and MD5.

    python benchmarks/data_access.py [audit] [segments] [archive] [--folder DIR] [--seed N]

It prints a Markdown table, and stops if two sides' answers differ. It needs the `benchmarks` extra,
Linux, and about 7 GB of disk. Its audio is generated once, and served only on loopback.
"""

import argparse
import hashlib
import json
import shutil
import sys
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import soundfile
from alternatives import ONE_THREAD, PEERS
from corpora import FOLDER
from joblib import Parallel, delayed
from timing import Place, Timing

from instbench.arrays import Floats
from instbench.text_tables import Table

CLASSES, CLIPS_A_CLASS = 2000, 10
RECORDINGS, SEGMENTS_A_RECORDING = 50, 400
# librosa rounds times down and we round them to the nearest, so they fall on whole samples.
SEGMENT_RATE, TICKS_A_SECOND = 48_000, 64
# About the size of TinySOL's.
ARCHIVED_NOTES, ARCHIVE_RATE = 2900, 44_100

READERS = {
    "iter_audio()": "((i, x) for i, x, _ in d.iter_audio())",
    "audio(i) in a loop": "((i, d.audio(i)[0]) for i in range(len(d)))",
}
# Energies in the order of the table of segments.
READ = """
import instbench, json
d = instbench.open_dataset("d")
read = sorted((d.clips[i].path, d.clips[i].source.start, float(x @ x)) for i, x in {})
print(json.dumps([energy for _, _, energy in read]))
"""
PATHS = "import instbench, json; print(json.dumps(instbench.open_dataset('d').paths))"

Rows = Iterator[list[object]]


def note(rng: np.random.Generator, length: int, rate: int) -> Floats:
    """A decaying tone of a few partials, over a quiet room's noise."""
    times = np.arange(length, dtype=np.float32) / rate
    phases = np.float32(2 * np.pi * 55 * 2 ** rng.uniform(0, 4)) * times
    tone = sum(rng.uniform(0, 0.25 / n) * np.sin(n * phases) for n in range(1, 5))
    return tone * np.exp(-rng.uniform(0.2, 2) * times) + rng.normal(0, 0.001, length)


def generated(folder: Path, make: Callable[[Path], None]) -> Path:
    if not (complete := folder / ".complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        complete.touch()
    return folder


def make_classes(folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    names = ["".join(rng.choice(letters, 12)) for _ in range(CLASSES - 1)]
    # The last is the first, mistyped.
    for name in [*names, names[0][:5] + names[0][6:]]:
        (folder / name).mkdir()
        for clip in range(CLIPS_A_CLASS):
            path = folder / name / f"{name}{clip % 3}-{clip}.wav"
            soundfile.write(path, note(rng, 4000, 16_000), 16_000)


def audit(folder: Path, place: Place, seed: int) -> Rows:
    audio = generated(folder / f"classes-{seed}", partial(make_classes, seed=seed))
    place.instbench(f"build-manifest {audio} --name d --pattern '/(?P<group>[^/-]+)-'")
    timing = place.instbench("audit -d d --json")
    kinds = [finding["kind"] for finding in json.loads(timing.output)["findings"]]
    if kinds.count("similar_labels") != 1:
        sys.exit("audit didn't find just the one mistyped class")
    yield [f"audit, {CLASSES:,} classes of {CLIPS_A_CLASS} clips", timing, "-", "-", "-"]


def make_recordings(folder: Path, seed: int) -> None:
    def record(number: int) -> list[str]:
        rng = np.random.default_rng([seed, number])
        ticks = rng.integers(8, 25, SEGMENTS_A_RECORDING)
        lengths = ticks * SEGMENT_RATE // TICKS_A_SECOND
        samples = np.concatenate([note(rng, length, SEGMENT_RATE) for length in lengths])
        for format in ("wav", "flac", "mp3"):
            soundfile.write(folder / f"{number:02}.{format}", samples, SEGMENT_RATE)
        ends = ticks.cumsum() / TICKS_A_SECOND
        return [
            f"{number:02}.FORMAT,{start},{end},class{row % 10}\n"
            for row, (start, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True))
        ]

    tables = Parallel(-1)(delayed(record)(number) for number in range(RECORDINGS))
    table = "path,start,end,label\n" + "".join(row for rows in tables for row in rows)
    for format in ("wav", "flac", "mp3"):
        (folder / f"{format}.csv").write_text(table.replace("FORMAT", format))


def segments(folder: Path, place: Place, seed: int) -> Rows:
    audio = generated(folder / f"recordings-{seed}", partial(make_recordings, seed=seed))
    for format in ("wav", "flac", "mp3"):
        here, table = Place(place.folder / format), audio / f"{format}.csv"
        here.instbench(f"build-manifest {table} --name d")
        script = [sys.executable, str(PEERS / "librosa_segments.py"), str(table)]
        theirs = here.run(script, **ONE_THREAD)
        for name, reader in READERS.items():
            ours = here.run([sys.executable, "-c", READ.format(reader)], **ONE_THREAD)
            # The two have different MP3 decoders, and librosa's starts anew at each seek.
            tolerance = 0.1 if format == "mp3" else 1e-6
            if not np.allclose(json.loads(ours.output), json.loads(theirs.output), tolerance):
                sys.exit(f"librosa and instbench disagree on {format}")
            job = f"{RECORDINGS * SEGMENTS_A_RECORDING:,} {format.upper()} segments, {name}"
            yield side_by_side(job, ours, "threaded librosa.load", theirs)


def make_archive(folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    with tarfile.open(folder / "notes.tar.gz", "w:gz", compresslevel=1) as archive:
        for number in range(ARCHIVED_NOTES):
            # Every hundredth is a quieter copy of the one before.
            if number % 100 != 1:
                samples = note(rng, round(rng.uniform(2, 9.2) * ARCHIVE_RATE), ARCHIVE_RATE)
            soundfile.write(folder / "note.wav", samples / (1 + number % 2), ARCHIVE_RATE)
            archive.add(folder / "note.wav", f"class{number // 2 % 14}/{number}.wav")
    (folder / "note.wav").unlink()


class QuietHandler(SimpleHTTPRequestHandler):
    def copyfile(self, source: object, _: object) -> None:
        self.connection.sendfile(source)

    def log_message(self, *_: object) -> None:
        pass


def md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()


def archive(folder: Path, place: Place, seed: int) -> Rows:
    served = generated(folder / f"archive-{seed}", partial(make_archive, seed=seed))
    checksum, size = md5(served / "notes.tar.gz"), (served / "notes.tar.gz").stat().st_size
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/notes.tar.gz"
        theirs = place.run([sys.executable, str(PEERS / "plain_download.py"), url, checksum, "tar"])
        shutil.rmtree(place.folder / "tar")
        (place.folder / "catalogue").mkdir()
        entry = f'[[archives]]\nurl = "{url}"\nchecksum = "md5:{checksum}"\n'
        (place.folder / "catalogue" / "d.toml").write_text(entry)
        ours = place.instbench("fetch -d d")
        server.shutdown()
    [unpacked] = (place.folder / "cache" / "audio").glob("d@*")
    paths = json.loads(place.python(PATHS).output)
    if {path: md5(unpacked / path) for path in paths} != json.loads(theirs.output):
        sys.exit("tar and instbench disagree")
    if len(json.loads(place.instbench("audit -d d --json").output)["copies"]) != len(paths) // 100:
        sys.exit("instbench didn't find just the copies that were made")
    job = f"fetch and build, a {size / 1e9:.1f} GB archive of {len(paths):,} clips"
    yield side_by_side(job, ours, "download, MD5, tar x, each file's MD5", theirs)


def side_by_side(job: str, ours: Timing, peer: str, theirs: Timing) -> list[object]:
    return [job, ours, peer, theirs, f"{theirs.seconds / ours.seconds:.2f}x"]


def main() -> None:
    parts = {"audit": audit, "segments": segments, "archive": archive}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--seed", type=int, default=0, help="for other audio of the same kind")
    options = parser.parse_args()
    folder, rows = options.folder.resolve(), []
    folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        with tempfile.TemporaryDirectory(dir=folder) as name:
            for row in parts[part](folder, Place(Path(name)), options.seed):
                print(*row, sep=" | ", file=sys.stderr)
                rows.append(row)
    print(Table(["job", "instbench", "peer", "its time", "speed-up"], rows).markdown())


if __name__ == "__main__":
    main()
