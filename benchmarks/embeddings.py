"""Pretrained embeddings of rock8's clips, beside the usual script. Needs instbench[neural].

instbench fetch
python benchmarks/embeddings.py [--clips 1000] [--onnx] [MODEL:LAYER ...]
"""

import argparse
import csv
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import Place

import instbench
from instbench.data.storage.reading import find_sounds

PEER = Path(__file__).resolve().parent / "peers" / "transformers_embeddings.py"
WHISPER, WAV2VEC2 = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
JOBS = [f"{WHISPER}:1", f"{WHISPER}:4", f"{WAV2VEC2}:3", f"{WAV2VEC2}:12"]


def make_dataset(place: Place, clips: int) -> None:
    rock8 = instbench.open_dataset()
    chosen = [rock8.clips[row] for row in np.linspace(0, len(rock8) - 1, clips, dtype=int)]
    for sound in find_sounds(rock8.workspace, rock8.manifest, chosen, "The benchmark"):
        target = place.folder / "audio" / sound.name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sound.places[0][0], target)
    place.instbench("build-manifest audio --name d --folds 2")
    place.instbench("export -d d -o d.csv")


def processor_seconds() -> float:
    return os.times().children_user + os.times().children_system


def compare(place: Place, job: str, onnx: bool) -> list[str]:
    name, _, layer = job.rpartition(":")
    start = processor_seconds()
    ours = place.instbench(
        f"features pretrained -d d --param name={name} --param layer={layer} --recompute -o f.csv"
    )
    with (place.folder / "f.csv").open(newline="") as file:
        values = np.array([row[1:] for row in list(csv.reader(file))[1:]], float)
    cells = [name, layer, f"{ours}; {processor_seconds() - start:.0f} s of processor"]
    for engine in ([], ["onnx"])[: 1 + onnx]:
        start = processor_seconds()
        peer = place.run(
            [sys.executable, str(PEER), "d.csv", "audio", name, layer, "f.npy", *engine]
        )
        gap = np.abs(values - np.load(place.folder / "f.npy")).max()
        cells += [f"{peer}; {processor_seconds() - start:.0f} s of processor"]
        cells += [f"{peer.seconds / ours.seconds:.2f}x", f"{gap:.0e}"]
        if gap > 1e-3 and not engine:
            sys.exit(f"The values of {job} differ by up to {gap:.1e}.")
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, metavar="MODEL:LAYER")
    parser.add_argument("--clips", type=int, default=1000)
    parser.add_argument("--onnx", action="store_true", help="also time onnx and onnxruntime")
    arguments = parser.parse_args()
    header = ["model", "layer", "instbench"]
    for peer in ["usual script", "ONNX Runtime"][: 1 + arguments.onnx]:
        header += [peer, "speed-up", "largest difference"]
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    with tempfile.TemporaryDirectory() as scratch:
        make_dataset(place := Place(Path(scratch)), arguments.clips)
        for job in arguments.jobs:
            print("|", " | ".join(compare(place, job, arguments.onnx)), "|", flush=True)
