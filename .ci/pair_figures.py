"""Recompute two recipes of each table in docs/pairs.md, from the audio in ../shared."""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import instbench

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED = REPOSITORY.parent / "shared"
# A network's training rounds differently on another processor.
TOLERANCES = {"pairs-knn": 0.003, "pairs-mlp": 0.015}


def check(source: str) -> None:
    manual = (REPOSITORY / "docs/pairs.md").read_text("utf-8")
    table = manual.partition(f"### {source}-pairs")[2]
    instbench.fetch(source, SHARED / source / "clips")
    pairs = instbench.mix(f"{source}-pairs", source)
    for name, tolerance in TOLERANCES.items():
        shown = float(re.findall(rf"\| `{name}` \|[^|]*\| ([\d.]+)%", table)[0]) / 100
        score = 1 - instbench.run(name, pairs).error
        print(f"{name} on {pairs}: {score:.1%}", flush=True)
        if abs(score - shown) > tolerance:
            sys.exit(f"docs/pairs.md says {shown:.1%}.")


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("The pair figures aren't checked, as they need the audio in ../shared.")
        sys.exit()
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        check("rock8")
        check("studio32")
