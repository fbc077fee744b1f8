"""Computing feature values from audio, in parallel."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from instbench.arrays import Floats
from instbench.audio import Audio, decode, read_file
from instbench.data.storage.reading import Sound
from instbench.errors import InstbenchError, some
from instbench.features.registry import Extractor
from instbench.files import sha256
from instbench.parallel import Answer, Item, batches, parallel_map, threads_or_processes
from instbench.plugins import explain
from instbench.progress import progress_bar

# Starting worker processes takes longer than this many clips do.
_FEWEST_CLIPS_FOR_PROCESSES = 100


@dataclass
class Extracted:
    """One batch: its column names, each clip's values by checksum, and what went wrong."""

    columns: tuple[str, ...] = ()
    values: dict[str, Floats] = field(default_factory=dict)
    failure: str | None = None


def map_clips(
    features: Extractor,
    function: Callable[[Sequence[Item]], Answer],
    work: Sequence[Sequence[Item]],
) -> Iterator[Answer]:
    """Run batches of clips on whatever suits the feature set. Plugins need not be thread-safe."""
    clips = sum(map(len, work))
    if features.suits_threads:
        return parallel_map(function, work, threads_or_processes(clips))
    return parallel_map(function, work, "processes", clips >= _FEWEST_CLIPS_FOR_PROCESSES)


def extract(features: Extractor, sounds: Sequence[Sound]) -> Iterator[Extracted]:
    answers = map_clips(features, partial(_extract_batch, features), batches(sounds))
    name = f"{features.name} ({features.variation.name})" if features.variation else features.name
    # A plugin's own printing must not end up among the results.
    with progress_bar(name, len(sounds), "clips") as bar, redirect_stdout(sys.stderr):
        for batch in answers:
            yield batch
            bar.update(len(batch.values))


def _extract_batch(features: Extractor, sounds: Sequence[Sound]) -> Extracted:
    batch = Extracted()
    for sound in sounds:
        try:
            columns, values = compute(features, sound.audio(), sound.name, sound.source.id)
            check_columns(features, batch.columns, columns, sound.name)
        except InstbenchError as error:
            batch.failure = str(error)
            break
        batch.columns, batch.values[sound.source.id] = columns, values
    return batch


def compute(
    features: Extractor, audio: Audio, path: str, checksum: str = ""
) -> tuple[tuple[str, ...], Floats]:
    """One clip's column names and values. A variation is seeded by the clip's checksum."""
    if features.function is None:
        raise InstbenchError(f"{features.name} came as a table. Computing it needs its plugin.")
    samples, rate = audio.samples, audio.rate
    try:
        if variation := features.variation:
            rng = np.random.default_rng(int(sha256(checksum + variation.name), 16))
            samples, rate = variation.apply(samples, rate, rng)
        answer = features.function(samples, rate, **features.params)
        named = isinstance(answer, Mapping)
        values = np.array(list(answer.values()) if named else answer, np.float32, ndmin=1)
    except (Exception, SystemExit) as error:
        raise InstbenchError(f"{path}: {features.name} failed: {explain(error)}") from error
    if values.ndim != 1 or not values.size:
        raise InstbenchError(
            f"{path}: {features.name} must give one row of numbers, not shape {values.shape}."
        )
    columns = tuple(map(str, answer) if named else (f"value_{n + 1}" for n in range(len(values))))
    if not (finite := np.isfinite(values)).all():
        odd = some(name for name, good in zip(columns, finite, strict=True) if not good)
        raise InstbenchError(f"{path}: {features.name} gave NaN or infinity for {odd}.")
    return columns, values


def check_columns(
    features: Extractor, expected: Sequence[str], found: Sequence[str], where: str
) -> None:
    if expected and tuple(expected) != tuple(found):
        raise InstbenchError(
            f"{where}: {features.name} gave {len(found)} values ({some(found, 3)}), and for other "
            f"clips {len(expected)} ({some(expected, 3)}). Every clip needs the same ones."
        )


def describe_files(
    features: Extractor, files: Sequence[str]
) -> list[tuple[Floats | None, tuple[str, ...]]]:
    """For files outside any dataset: each one's values and warnings; or None, and the cause."""
    work = partial(_describe_batch, features)
    return [row for batch in map_clips(features, work, batches(files)) for row in batch]


def _describe_batch(
    features: Extractor, files: Sequence[str]
) -> list[tuple[Floats | None, tuple[str, ...]]]:
    rows: list[tuple[Floats | None, tuple[str, ...]]] = []
    for file in files:
        try:
            audio = decode(read_file(Path(file)))
            rows.append((compute(features, audio, "its features")[1], audio.warnings))
        except OSError as error:
            rows.append((None, (f"can't be read: {error.strerror}",)))
        except InstbenchError as error:
            rows.append((None, (str(error),)))
    return rows
