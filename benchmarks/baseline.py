"""Time this version beside another on the same jobs, alternating, and keep each one's best.

    instbench fetch
    python benchmarks/baseline.py PATH/TO/OTHER/bin/instbench [--clips 1455] [--rounds 2]

Both should be installed on the same Python, with the same libraries.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

from corpora import varied_notes
from run import AUDIO_JOBS, OTHER_JOBS, workspace
from timing import INSTBENCH, Timing

import instbench
from instbench.text_tables import Table

# These take minutes, nearly all of them in libsvm.
_LEFT_OUT = ("reproduce",)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other")
    parser.add_argument("--clips", type=int, default=1455)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "instbench-audio")
    )
    options = parser.parse_args()
    folder, clips = options.folder.resolve(), options.clips
    folder.mkdir(parents=True, exist_ok=True)
    audio = varied_notes(folder / f"{clips}-wav", instbench.fetch(), range(clips), "wav")
    jobs = ["--help", *(job for job in AUDIO_JOBS | OTHER_JOBS if not job.startswith(_LEFT_OUT))]
    best: dict[tuple[str, int], Timing] = {}
    for _ in range(options.rounds):
        with workspace(folder, audio) as ours, workspace(folder, audio) as theirs:
            for job in jobs:
                for side, (program, place) in enumerate(
                    [(INSTBENCH, ours), (options.other, theirs)]
                ):
                    timing = place.run([program, *shlex.split(job)])
                    best[job, side] = min(
                        best.get((job, side), timing), timing, key=lambda t: t.seconds
                    )
                print(job, best[job, 0], best[job, 1], sep=" | ", file=sys.stderr)
    rows = [
        [job, best[job, 0], best[job, 1], f"{best[job, 0].seconds / best[job, 1].seconds:.2f}"]
        for job in jobs
    ]
    print(Table(["command", "this version", "the other", "ratio of times"], rows).markdown())


if __name__ == "__main__":
    main()
