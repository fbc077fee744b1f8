"""How many altered copies are caught, and how many false pairs are made, on a folder of audio.

    python benchmarks/copies.py FOLDER [--every N]

The folder should hold no copies, so that any pair of different clips is a false one.
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np

from instbench.audio import AUDIO_SUFFIXES, Audio, decode, encode_mp3, encode_wav, read_file
from instbench.data.ingest.copies import find_copies, sketch


def aac(audio: Audio) -> bytes:
    """A bare AAC stream, which keeps the codec's delay and padding when decoded."""
    frame = av.AudioFrame.from_ndarray(audio.samples[np.newaxis], format="fltp", layout="mono")
    frame.sample_rate = audio.rate
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="adts") as container:
        stream = container.add_stream("aac", audio.rate, layout="mono", bit_rate=128_000)
        container.mux(stream.encode(frame) + stream.encode(None))
    return buffer.getvalue()


ALTERATIONS: dict[str, Callable[[Audio], bytes]] = {
    "-20 dB, 16 bits": lambda audio: encode_wav(audio.samples / 10, audio.rate),
    "MP3, 128 kbps": lambda audio: encode_mp3(audio.samples, audio.rate, 128),
    "AAC, 128 kbps": aac,
}


def search(name: str, files: list[bytes], sketches: list[bytes], sources: list[int]) -> None:
    """Look for copies of the files after the originals, or among the originals if that is all."""
    originals = len(set(sources))
    added = len(files) - originals
    fresh = [not added or item >= originals for item in range(len(files))]
    start = time.process_time()
    pairs = find_copies(sketches, lambda item: decode(files[item]), fresh)
    seconds = time.process_time() - start
    caught = sum(sources[first] == sources[second] for first, second in pairs)
    share = f"{caught:,} of {added:,} caught ({caught / added:.1%}), " if added else ""
    print(f"{name}: {share}{len(pairs) - caught} false pairs, {seconds:.1f} s of CPU to search")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="copy only every Nth clip")
    options = parser.parse_args()
    paths = sorted(options.folder.rglob("*"))
    files = [read_file(path) for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]
    sketches = [sketch(decode(file)) for file in files]
    sources = list(range(len(files)))
    search(f"{len(files):,} originals", files, sketches, sources)

    chosen = sources[:: options.every]
    for name, alter in ALTERATIONS.items():
        copies = [alter(decode(files[item])) for item in chosen]
        copied_sketches = [sketch(decode(copy)) for copy in copies]
        search(name, files + copies, sketches + copied_sketches, sources + chosen)


if __name__ == "__main__":
    main()
