"""Audio inside a Hugging Face dataset, as files' bytes or as arrays of samples."""

import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from instbench.audio import read_file
from instbench.data.ingest.readers.finding import clip_path
from instbench.data.ingest.tables import Columns, Role, named
from instbench.data.storage.locations import keep_embedded
from instbench.errors import InstbenchError
from instbench.workspace import Workspace

_AUDIO = Role("audio", "audio array waveform samples wav", option="--path-column")
_RATE = Role("sampling_rate", "samplingrate samplerate sr rate")


def audio_column(source: str, split: Any, chosen: str | None) -> str | None:
    """None where the rows only name their files."""
    import datasets

    names = [
        name
        for name, kind in split.features.items()
        if isinstance(kind, datasets.Audio)
        or (isinstance(kind, dict) and ("bytes" in kind or "array" in kind))
        or (_AUDIO.candidates([name]) and hasattr(kind, "feature"))
        or (_AUDIO.candidates([name]) and "binary" in getattr(kind, "dtype", ""))
    ]
    if not names or (chosen and not named(names, chosen) and named(split.column_names, chosen)):
        return None
    if len(names) > 1 or chosen:
        return names[Columns(source, names).require(_AUDIO, chosen)]
    return names[0]


def unpack(workspace: Workspace, where: str, split: Any, column: str) -> Iterator[tuple[str, str]]:
    """Save each row's audio under its checksum; yield the row's own path, and that file."""
    rates = [split.column_names[found] for found in _RATE.candidates(split.column_names)[:1]]
    for batch in split.select_columns([column, *rates]).with_format("arrow").iter(batch_size=16):
        for row in batch.to_pylist():
            cell = row[column]
            if not isinstance(cell, dict):
                cell = {"bytes" if isinstance(cell, bytes) else "array": cell}
            path, content = cell.get("path") or "", cell.get("bytes")
            if content is None and cell.get("array"):
                rate = cell.get("sampling_rate") or next(map(row.get, rates), None)
                content = _as_wav(cell["array"], rate, where)
            elif content is None and Path(path).is_file():
                content = read_file(Path(path))
            yield path, "" if content is None else keep_embedded(workspace, content)


def _as_wav(array: list[Any], rate: Any, where: str) -> bytes:
    import numpy as np

    # Unlike libsndfile, scipy puts no time into a float WAV, so its checksum is stable.
    from scipy.io import wavfile

    if not isinstance(rate, int | float) or not 0 < rate < 2**24:
        raise InstbenchError(f"{where} has arrays of samples, but no sampling_rate for them.")
    try:
        samples = np.array(array)
        if samples.dtype.kind == "i":
            samples = samples / (2**15 if np.abs(samples).max() <= 2**15 else 2**31)
        samples = samples.astype(np.float32)
    except (ValueError, TypeError):
        raise InstbenchError(f"{where} has audio that is not an array of numbers.") from None
    buffer = io.BytesIO()
    wavfile.write(buffer, int(rate), samples.T if len(samples) < samples.shape[-1] else samples)
    return buffer.getvalue()


def distinct_names(paths: list[str], files: list[str], share: bool) -> list[str]:
    """Safe, distinct names. Where names collide, the checksum tells the clips apart.

    With `share`, rows with the same name and audio are one file, as a recording's segments are.
    """
    names = []
    for written, file in zip(paths, files, strict=True):
        path = PurePosixPath(written.replace("\\", "/"))
        local = path.is_absolute() or ".." in path.parts or ":" in written[:2]
        names.append(
            clip_path(path.name if local else str(path)).lstrip(".") or file[3:19] or "row"
        )
    pairs = list(zip(names, files, strict=True))
    counts, seen = Counter(name for name, _ in (set(pairs) if share else pairs)), Counter[str]()
    for row, (name, file) in enumerate(pairs):
        if counts[name] > 1:
            seen[name + file] = 1 if share else seen[name + file] + 1
            names[row] = f"{file[3:15]}-{seen[name + file]}/{name}"
    return names
