"""Time this version beside another on the same jobs.

    instbench fetch -d rock8 && instbench fetch -d studio32
    python benchmarks/baseline.py PATH/TO/OTHER/bin/instbench [commands] [best] [best-studio32]

Both should be installed on the same Python, with the same libraries.
"""

import argparse
import csv
import json
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import jobs
from corpora import FOLDER, Corpora, fetched
from timing import Place, Timing, quickest, workspace

import instbench
from instbench.text_tables import Table


def run_other(program: str, place: Place, arguments: str) -> Timing:
    # Or it might import this version.
    return place.run([program, *shlex.split(arguments)], PYTHONPATH="")


def commands(program: str, corpora: Corpora, clips: int, rounds: int) -> Table:
    """The two alternate, and each keeps its best time."""
    audio, ours, theirs = corpora.notes(clips), defaultdict(list), defaultdict(list)
    chosen = [jobs.Job("--help", ""), *jobs.READING, *jobs.IN_EVERY_RELEASE]
    for _ in range(rounds):
        with workspace(corpora.folder, audio) as one, workspace(corpora.folder, audio) as two:
            for job in chosen:
                ours[job].append(one.instbench(job.command))
                theirs[job].append(run_other(program, two, job.command))
                print(job.name, ours[job][-1], theirs[job][-1], sep=" | ", file=sys.stderr)
    best = [(job.name, quickest(ours[job]), quickest(theirs[job])) for job in chosen]
    rows = [[name, a, b, f"{a.seconds / b.seconds:.2f}"] for name, a, b in best]
    return Table(["command", "this version", "the other", "ratio of times"], rows)


def best(program: str, corpora: Corpora, name: str, every: int, options: str) -> Table:
    """The other version builds the dataset, so that both get the same folds."""
    dataset, audio = instbench.open_dataset(name), fetched(name)
    rows = sorted(zip(dataset.paths, dataset.labels, dataset.groups, strict=True))
    # 0.1.0 can't read an MP3 with PyAV 19.
    clips = [row for row in rows if not row[0].endswith(".mp3")][::every]
    # With no --recompute, this version would find its published features for these clips.
    job = f"run recipe best -d d --recompute --json {options}"
    with workspace(corpora.folder, audio) as one, workspace(corpora.folder, audio) as two:
        with (two.folder / "d.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("path", "label", "group"), *clips])
        run_other(program, two, "build-manifest d.csv --audio audio")
        shutil.copytree(two.folder / "manifests", one.folder / "manifests")
        one.instbench("verify -d d --audio audio")
        ours, theirs = one.instbench(job), run_other(program, two, job)
    row = [f"run recipe best, {len(clips):,} clips of {name}"]
    for timing in (ours, theirs):
        errors = (f"{each['split']} {each['error']:.1%}" for each in json.loads(timing.output))
        row += [str(timing), ", ".join(errors)]
    headers = ["job", "this version", "its error", "the other", "its error", "speed-up"]
    return Table(headers, [[*row, f"{theirs.seconds / ours.seconds:.2f}x"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other")
    parser.add_argument("parts", nargs="*", default=["commands", "best"])
    parser.add_argument("--clips", type=int, default=1455, help="for commands")
    parser.add_argument("--rounds", type=int, default=2, help="for commands")
    parser.add_argument("--every", type=int, help="give best every nth clip")
    parser.add_argument("--folder", type=Path, default=FOLDER)
    options = parser.parse_args()
    both = options.other, Corpora(options.folder.resolve())
    parts = {
        "commands": lambda: commands(*both, options.clips, options.rounds),
        "best": lambda: best(*both, "rock8", options.every or 5, ""),
        "best-studio32": lambda: best(*both, "studio32", options.every or 1, "--split grouped"),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(parts)}.")
    for part in options.parts:
        print(parts[part]().markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
