"""Each segment's energy, as a careful librosa user would read them: file by file, on threads.

python librosa_segments.py SEGMENTS.csv
"""

import csv
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import librosa


def energy(row: dict[str, str]) -> float:
    path, start = os.path.join(os.path.dirname(sys.argv[1]), row["path"]), float(row["start"])
    samples, _ = librosa.load(path, sr=None, offset=start, duration=float(row["end"]) - start)
    return float(samples @ samples)


with open(sys.argv[1], newline="") as file:
    rows = list(csv.DictReader(file))
# The first call loads librosa's lazy modules, which isn't safe on two threads at once.
first = energy(rows[0])
with ThreadPoolExecutor(os.cpu_count()) as pool:
    print(json.dumps([first, *pool.map(energy, rows[1:])]))
