"""From the audio in ../shared, recompute some figures of docs/pairs.md, and studio32's `best`."""

import contextlib
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

import instbench

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED = REPOSITORY.parent / "shared"
# A network's training rounds differently on another processor.
TOLERANCES = {"pairs-knn": 0.003, "pairs-mlp": 0.015}


def check_pairs(source: str) -> None:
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


def check_best() -> None:
    [path] = REPOSITORY.glob("leaderboard/reference/studio32/*/best.grouped.json")
    published = json.loads(path.read_bytes())["predictions"]
    fresh = instbench.run("best", "studio32", "grouped")
    same = np.mean(np.array(fresh.predictions) == published)
    print(f"best on studio32: {fresh.error:.1%} error, {same:.1%} as published", flush=True)
    if same < 0.99:
        sys.exit("Run leaderboard/update.py best.")


if __name__ == "__main__":
    if not SHARED.is_dir():
        print("The slow figures aren't checked, as they need the audio in ../shared.")
        sys.exit()
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        check_pairs("rock8")
        check_pairs("studio32")
        check_best()
