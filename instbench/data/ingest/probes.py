"""Reading each file once for its checksum, its audio facts and its sketch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from instbench.audio import Audio, AudioError, Scan, decode, read_file, read_spans, scan
from instbench.cache import CacheFile
from instbench.data.ingest.copies import SKETCH_VERSION, sketch
from instbench.data.storage.verify import note_checksums
from instbench.files import file_sha256, file_stamp, sha256
from instbench.parallel import batches, parallel_map, threads_or_processes
from instbench.progress import progress_bar
from instbench.workspace import Workspace

# Copies are sought in this much of each file, whichever is less.
_COMPARED_SECONDS, _COMPARED_SAMPLES = 360, 2**24
_PIECE_SECONDS = 5


class Probe(msgspec.Struct, frozen=True, array_like=True, gc=False):
    sketch: bytes
    sha256: str
    size: int
    format: str
    sample_rate: int
    channels: int
    frames: int
    peak: float
    clipped: float
    warnings: tuple[str, ...]
    # The start and end, in seconds, of each stretch of digital silence. Only with `in_spans`.
    silences: tuple[tuple[float, float], ...] = ()


def probe_files(
    workspace: Workspace, files: Sequence[str], in_spans: bool = False
) -> list[Probe | str]:
    """Each file's probe, or why it can't be used. A file untouched since is not read again.

    Files that will be read `in_spans` are probed in bounded memory, and may be longer than a clip.
    """
    kind = "scans" if in_spans else "probes"
    cache_file = CacheFile(workspace.cache / f"{kind}-{SKETCH_VERSION}.sqlite")
    keys = [file_stamp(file) for file in files]
    decoder = msgspec.msgpack.Decoder(Probe)
    stored = {key: decoder.decode(value) for key, value in cache_file.get(keys)}
    probes: list[Probe | str] = [stored.get(key, "") for key in keys]
    work = batches([row for row, probe in enumerate(probes) if not probe])
    if not work:
        return probes
    unread = sum(map(len, work))
    with progress_bar("Reading audio", unread, "files") as bar:
        names = [[files[row] for row in rows] for rows in work]
        answers = parallel_map(
            partial(_probe_batch, in_spans=in_spans), names, threads_or_processes(unread)
        )
        for rows, batch in zip(work, answers, strict=True):
            for row, probe in zip(rows, batch, strict=True):
                probes[row] = probe
            cache_file.put(
                (keys[row], msgspec.msgpack.encode(probes[row]))
                for row in rows
                if isinstance(probes[row], Probe)
            )
            bar.update(len(rows))
    read = ((keys[row], probes[row]) for rows in work for row in rows)
    note_checksums(workspace, {key: p.sha256 for key, p in read if isinstance(p, Probe)})
    return probes


def load_for_comparison(file: str | Path) -> Audio:
    """As much of a file's beginning as `find_copies` compares, however long the file is."""
    starts = range(0, _COMPARED_SECONDS, _PIECE_SECONDS)
    spans = [(start, start + _PIECE_SECONDS) for start in starts]
    pieces = []
    for piece in read_spans(Path(file), spans):
        pieces.append(piece.samples)
        if len(piece.samples) < _PIECE_SECONDS * piece.rate:
            break
        if sum(map(len, pieces)) >= _COMPARED_SAMPLES:
            break
    samples = np.concatenate(pieces)[:_COMPARED_SAMPLES]
    return Audio(samples, piece.rate, piece.channels, piece.format)


def _probe_batch(files: Sequence[str], in_spans: bool) -> list[Probe | str]:
    return [_probe(file, in_spans) for file in files]


def _probe(file: str, in_spans: bool) -> Probe | str:
    try:
        return _probe_recording(Path(file)) if in_spans else _probe_clip(file)
    except AudioError as error:
        return str(error)
    except OSError as error:
        return f"can't be read: {error.strerror}"


def _probe_clip(file: str) -> Probe:
    content = read_file(file)
    audio = decode(content)
    compared = min(_COMPARED_SECONDS * audio.rate, _COMPARED_SAMPLES)
    beginning = Audio(audio.samples[:compared], audio.rate, format=audio.format)
    return _described(audio, len(audio.samples), beginning, sha256(content), len(content))


def _probe_recording(path: Path) -> Probe:
    scanned = scan(path, lambda samples, rate: None)
    checksum, size = file_sha256(path), path.stat().st_size
    probe = _described(scanned, scanned.frames, load_for_comparison(path), checksum, size)
    return msgspec.structs.replace(probe, silences=scanned.silences)


def _described(
    facts: Audio | Scan, frames: int, beginning: Audio, checksum: str, size: int
) -> Probe:
    return Probe(
        sketch(beginning),
        checksum,
        size,
        facts.format,
        facts.rate,
        facts.channels,
        frames,
        float(facts.peak),
        float(facts.clipped),
        facts.warnings,
    )
