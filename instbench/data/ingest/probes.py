"""Reading each file once for its checksum, its audio facts and its sketch."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from instbench.audio import AudioError, decode, read_file
from instbench.cache import CacheFile
from instbench.data.ingest.copies import SKETCH_VERSION, sketch
from instbench.files import sha256
from instbench.parallel import batches, parallel_map, threads_or_processes
from instbench.progress import progress_bar
from instbench.workspace import Workspace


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


def probe_files(workspace: Workspace, files: Sequence[str]) -> list[Probe | str]:
    """Each file's probe, or why it can't be used. A file untouched since is not read again."""
    cache_file = CacheFile(workspace.cache / f"probes-{SKETCH_VERSION}.sqlite")
    keys = [_stamp(file) for file in files]
    decoder = msgspec.msgpack.Decoder(Probe)
    stored = {key: decoder.decode(value) for key, value in cache_file.get(keys)}
    probes: list[Probe | str] = [stored.get(key, "") for key in keys]
    work = batches([row for row, probe in enumerate(probes) if not probe])
    if not work:
        return probes
    unread = sum(map(len, work))
    with progress_bar("Reading audio", unread, "files") as bar:
        names = [[files[row] for row in rows] for rows in work]
        answers = parallel_map(_probe_batch, names, threads_or_processes(unread))
        for rows, batch in zip(work, answers, strict=True):
            for row, probe in zip(rows, batch, strict=True):
                probes[row] = probe
            cache_file.put(
                (keys[row], msgspec.msgpack.encode(probes[row]))
                for row in rows
                if isinstance(probes[row], Probe)
            )
            bar.update(len(rows))
    return probes


def _stamp(file: str) -> str:
    """Changes whenever the file may have; unlike the modification time, ctime can't be set."""
    try:
        status = os.stat(file)
    except OSError:
        return ""
    return f"{file!a} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _probe_batch(files: Sequence[str]) -> list[Probe | str]:
    return [_probe(file) for file in files]


def _probe(file: str) -> Probe | str:
    try:
        content = read_file(Path(file))
        audio = decode(content)
    except AudioError as error:
        return str(error)
    except OSError as error:
        return f"can't be read: {error.strerror}"
    return Probe(
        sketch(audio),
        sha256(content),
        len(content),
        audio.format,
        audio.rate,
        audio.channels,
        len(audio.samples),
        float(audio.peak),
        float(audio.clipped),
        audio.warnings,
    )
