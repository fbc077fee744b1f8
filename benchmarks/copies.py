"""How many altered copies are found, and how many false pairs are made, on a folder of audio.

    python benchmarks/copies.py FOLDER [--every N] [--list]

A false pair joins clips that come from different originals, unless those are copies themselves.
Pairs among the originals are counted first, and `--list` names them.
"""

import argparse
import io
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from instbench.arrays import Floats
from instbench.audio import AUDIO_SUFFIXES, AudioError, decode, encode_mp3, encode_wav, resample
from instbench.data.ingest.copies import find_copies, sketch

WINDOW_RATE, WINDOW_SECONDS = 44_100, 1


def aac(samples: Floats, rate: int) -> bytes:
    """A bare AAC stream, which keeps the codec's delay and padding when decoded."""
    plane = samples[np.newaxis].astype(np.float32)
    frame = av.AudioFrame.from_ndarray(plane, format="fltp", layout="mono")
    frame.sample_rate = rate
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="adts") as container:
        stream = container.add_stream("aac", rate, layout="mono", bit_rate=128_000)
        container.mux(stream.encode(frame) + stream.encode(None))
    return buffer.getvalue()


def at_another_rate(samples: Floats, rate: int) -> bytes:
    other = 32_000 if rate == 22_050 else 22_050
    return encode_wav(resample(samples, rate, other), other)


def trimmed(samples: Floats, rate: int) -> Floats:
    loud = np.flatnonzero(np.abs(samples) >= np.abs(samples).max() / 100)
    return samples[loud[0] : loud[-1] + 1]


CHANGES: dict[str, Callable[[Floats, int], bytes]] = {
    "alone": encode_wav,
    "-12 dB": lambda samples, rate: encode_wav(samples / 4, rate),
    "resampled": at_another_rate,
    "MP3": lambda samples, rate: encode_mp3(samples, rate, 128),
}
CHANGES_OF_WHOLE_CLIPS = {
    **CHANGES,
    "-20 dB": lambda samples, rate: encode_wav(samples / 10, rate),
    "AAC": aac,
}
OVERLAP = "First and last two thirds"
CUTS: dict[str, Callable[[Floats, int], Floats]] = {
    "Whole": lambda samples, rate: samples,
    "Trimmed at -40 dB": trimmed,
    "Last tenth cut": lambda samples, rate: samples[: len(samples) * 9 // 10],
    "First 10 ms cut": lambda samples, rate: samples[rate // 100 :],
    "Silence added": lambda samples, rate: np.pad(samples, (round(0.2371 * rate), 0)),
    # A few samples late, so that the cut doesn't fall on a round number.
    OVERLAP: lambda samples, rate: samples[len(samples) // 3 + 13 :],
}


class File(NamedTuple):
    content: bytes
    sketch: bytes


def sketched(content: bytes) -> File | None:
    """None if a build would refuse it, as when nothing but silence is left."""
    try:
        return File(content, sketch(decode(content)))
    except AudioError:
        return None


def search(files: Sequence[File], old: int = 0) -> tuple[list[tuple[int, int]], DisjointSet]:
    """The pairs that involve a file past the first `old`, and the sets that they make."""
    fresh = [item >= old for item in range(len(files))]
    pairs = find_copies([f.sketch for f in files], [f.content for f in files], decode, fresh)
    sets = DisjointSet(range(len(files)))
    for pair in pairs:
        sets.merge(*pair)
    return pairs, sets


def try_copies(
    originals: list[File], known: DisjointSet, chosen: range, cut: str, change: str
) -> tuple[float, int]:
    """The share of copies that join their originals, and the number of false pairs."""
    files, sources = list(originals), list(range(len(originals)))
    for item in chosen:
        audio = decode(originals[item].content)
        samples = CUTS[cut](audio.samples, audio.rate)
        if len(samples) and (copy := sketched(CHANGES_OF_WHOLE_CLIPS[change](samples, audio.rate))):
            files.append(copy)
            sources.append(item)
            if cut == OVERLAP:
                start = audio.samples[: len(audio.samples) * 2 // 3]
                files[item] = sketched(encode_wav(start, audio.rate)) or files[item]
    pairs, sets = search(files, len(originals))
    copies = range(len(originals), len(files))
    found = [any(sets.connected(c, item) for item in known.subset(sources[c])) for c in copies]
    return float(np.mean(found)), sum(not known.connected(sources[a], sources[b]) for a, b in pairs)


def try_windows(clips: Sequence[File], change: str) -> tuple[float, int]:
    """Play the clips in turn, and cut half-overlapping windows. Every other one is changed."""
    decoded = (decode(clip.content) for clip in clips)
    notes = [resample(trimmed(a.samples, a.rate), a.rate, WINDOW_RATE) for a in decoded]
    recording = np.concatenate([0.7 * note / np.abs(note).max() for note in notes])
    length = WINDOW_SECONDS * WINDOW_RATE
    windows = [
        sketched(CHANGES[change if n % 2 else "alone"](recording[start:][:length], WINDOW_RATE))
        for n, start in enumerate(range(0, len(recording) - length, length // 2))
    ]
    pairs, sets = search([window for window in windows if window])
    found = [sets.connected(*pair) for pair in pairwise(range(len(sets)))]
    return float(np.mean(found)), sum(second - first > 1 for first, second in pairs)


def report(kind: str, outcomes: dict[str, tuple[float, int]]) -> None:
    shares = ", ".join(f"{change} {share:.1%}" for change, (share, _) in outcomes.items())
    print(f"{kind}: {shares}; {sum(n for _, n in outcomes.values())} false pairs", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="copy only every Nth clip")
    parser.add_argument("--list", action="store_true", help="name the pairs among the originals")
    options = parser.parse_args()
    paths = [p for p in sorted(options.folder.rglob("*")) if p.suffix.lower() in AUDIO_SUFFIXES]
    by_content = {path.read_bytes(): path for path in paths}
    originals = [file for content in by_content if (file := sketched(content))]

    start = time.perf_counter()
    pairs, known = search(originals)
    seconds = time.perf_counter() - start
    print(f"{len(originals):,} originals: {len(pairs)} pairs, {seconds:.1f} s to search")
    for pair in pairs if options.list else ():
        print(" ", *(by_content[originals[item].content] for item in pair))

    chosen = range(0, len(originals), options.every)
    for cut in CUTS:
        changes = CHANGES_OF_WHOLE_CLIPS if cut == "Whole" else CHANGES
        report(cut, {c: try_copies(originals, known, chosen, cut, c) for c in changes})
    played = list({known[item]: originals[item] for item in chosen}.values())
    report("Windows of a long recording", {c: try_windows(played, c) for c in CHANGES})


if __name__ == "__main__":
    main()
