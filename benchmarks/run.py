"""Time instbench beside its alternatives, across sizes and formats, and at scale.

    instbench fetch
    python benchmarks/run.py [PART ...]

It prints Markdown tables, and needs the `benchmarks` extra and Linux. The parts that take
several minutes each run only by name: backward, forward and rebuild.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import alternatives
import waits
from commands import commands, formats
from corpora import FOLDER, Corpora
from scale import scale

from instbench.text_tables import Table

PARTS: dict[str, Callable[[Corpora, argparse.Namespace], Table]] = {
    "start-up": lambda corpora, _: alternatives.start_up(corpora),
    "verify": lambda corpora, options: alternatives.verify(corpora, options.rounds),
    "mfcc": lambda corpora, options: alternatives.mfcc(corpora, options.rounds),
    "predict-one": lambda corpora, options: alternatives.predict_one(corpora, options.rounds),
    "predict-folder": lambda corpora, _: waits.predict_folder(corpora),
    "run-all": lambda corpora, options: waits.run_all(corpora, options.sizes[-1]),
    "grid": lambda corpora, _: alternatives.search(corpora, "grid"),
    "commands": lambda corpora, options: commands(corpora, options.sizes, options.slow),
    "formats": lambda corpora, options: formats(corpora, options.sizes[-1]),
    "scale": lambda corpora, options: scale(corpora, options.scale_sizes),
    "backward": lambda corpora, _: alternatives.search(corpora, "backward"),
    "forward": lambda corpora, _: alternatives.search(corpora, "forward"),
    "rebuild": lambda corpora, options: alternatives.rebuild(
        corpora, 10 * options.sizes[-1], options.rounds
    ),
}
ONLY_BY_NAME = ("backward", "forward", "rebuild")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the audio that is made")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="+", default=[150, 1455])
    parser.add_argument("--scale-sizes", type=int, nargs="+", default=[3000, 30_000])
    parser.add_argument("--slow", action="store_true", help="run slow commands at every size")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)}. Choose from {', '.join(PARTS)}.")
    corpora = Corpora(options.folder.resolve())
    for part in options.parts or [part for part in PARTS if part not in ONLY_BY_NAME]:
        print(PARTS[part](corpora, options).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
