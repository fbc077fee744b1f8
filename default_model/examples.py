"""The rows that the default model learns from: studio32's clips, and sounds made by seed."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import other_sounds
from numpy.random import Generator
from other_sounds import FROM_RECORDINGS, RATE, SAMPLES, SYNTHETIC, between, in_a_place

from instbench import Dataset
from instbench.arrays import Array, Floats, Ints
from instbench.audio import resample
from instbench.features.augment import augment
from instbench.features.extractor import Extractor, fingerprint_of
from instbench.features.sets import timbre
from instbench.features.store import feature_tables
from instbench.features.variations import augmentation
from instbench.files import atomic
from instbench.parallel import batches, parallel_map
from instbench.recognition import motion, notes
from instbench.recognition.default import EAR
from instbench.recognition.notes import Sounds

OTHER_SOUNDS = 2100
KINDS = (*SYNTHETIC, *FROM_RECORDINGS)
KIND_NAMES = list(dict.fromkeys(kind.__name__ for kind in KINDS))
VARIANTS = 7
NO_CLIP = -1

# Rows of features, and the clip that they were made from.
Rows = tuple[list[list[float]], int]
Maker = Callable[[Dataset, int], Rows]


class Made(NamedTuple):
    values: Floats
    # The dataset's row that each was made from, or NO_CLIP.
    parents: Ints


class Examples(NamedTuple):
    # The clips as they are come first, in the dataset's order.
    known: Made
    other: Made
    # For each of the other sounds, its position in KIND_NAMES.
    kinds: Ints
    # By clip.
    targets: Ints
    groups: Ints
    # By class.
    classes: Array
    families: Array


def gather(dataset: Dataset) -> Examples:
    tables = [feature_tables(dataset, with_variants(features)) for features in EAR.features]
    stored = np.hstack([np.concatenate([table.flat for table in own]) for own in tables])
    clips = np.arange(len(dataset))
    phrased = _cached(dataset, played, len(dataset))
    other = _cached(dataset, other_sound, OTHER_SOUNDS)
    kinds = [KIND_NAMES.index(KINDS[n % len(KINDS)].__name__) for n in range(OTHER_SOUNDS)]
    family_of = {clip.labels[0]: clip.attributes["family"] for clip in dataset.clips}
    return Examples(
        Made(np.concatenate([stored, phrased.values]), np.tile(clips, VARIANTS + 2)),
        other,
        np.repeat(kinds, len(other.values) // OTHER_SOUNDS),
        dataset.targets[:, 0],
        dataset.group_numbers[:, 0],
        np.array(dataset.classes),
        np.array([family_of[name] for name in dataset.classes]),
    )


def with_variants(features: Extractor) -> list[Extractor]:
    return [features, *(features.varied(augmentation(n)) for n in range(VARIANTS))]


def describe(samples: Floats, rate: int) -> list[float]:
    return [*timbre.features(samples, rate).values(), *motion.features(samples, rate).values()]


def clip_at_rate(dataset: Dataset, row: int) -> Floats:
    return resample(*dataset.audio(row), RATE)[:SAMPLES]


def other_sound(dataset: Dataset, number: int) -> Rows:
    """Two parts of a sound that is no instrument, as `predict` would cut them."""
    rng, kind = np.random.default_rng([1, number]), KINDS[number % len(KINDS)]
    if kind in FROM_RECORDINGS:
        voices = np.flatnonzero(dataset.labels == "voice")
        parent = int(rng.choice(voices if rng.random() < 0.3 else len(dataset)))
        signal = in_a_place(kind(clip_at_rate(dataset, parent), rng), rng)
    else:
        parent, signal = NO_CLIP, in_a_place(kind(rng), rng)
    parts = [signal[round(a * RATE) : round(b * RATE)] for a, b in Sounds.of(signal, RATE).notes]
    weights = np.array([np.linalg.norm(part) + 1e-9 for part in parts], float)
    first, second = rng.choice(len(parts), 2, p=weights / weights.sum())
    # The instruments are augmented too, so the traces of that must not tell the two apart.
    varied = augment(parts[second], RATE, rng)
    return [describe(_telephoned(parts[first], rng), RATE), describe(varied, RATE)], parent


def played(dataset: Dataset, row: int) -> Rows:
    """A clip as it is in a phrase: cut off by the next note, and in an ordinary room."""
    rng = np.random.default_rng([2, row])
    clip = clip_at_rate(dataset, row)
    start = round(Sounds.of(clip, RATE).notes[0].start * RATE)
    signal = np.pad(augment(clip[start:], RATE, rng), (0, SAMPLES))[:SAMPLES]
    if rng.random() < 0.5:
        signal += between(rng, 0.002, 0.05) * signal.std() * other_sounds.hiss(rng)
    return [describe(_telephoned(signal[: round(between(rng, 0.15, 1.2) * RATE)], rng), RATE)], row


def _telephoned(signal: Floats, rng: Generator) -> Floats:
    """Some sounds were recorded at a low rate."""
    rate = rng.choice([8000, 16_000, RATE], p=[0.1, 0.2, 0.7])
    return resample(resample(signal, RATE, rate), rate, RATE)


def cache_file(dataset: Dataset, maker: Maker) -> Path:
    """Named after all the code that makes its rows."""
    code = [inspect.getsource(each) for each in (sys.modules[__name__], other_sounds, notes)]
    sets = [each.fingerprint for features in EAR.features for each in with_variants(features)]
    key = fingerprint_of(dataset.digest, code, sets)
    return dataset.workspace.cache / "default-model" / f"{maker.__name__}-{key}.npz"


def _cached(dataset: Dataset, maker: Maker, count: int) -> Made:
    if not (path := cache_file(dataset, maker)).exists():
        jobs = parallel_map(partial(_make_each, dataset, maker), batches(range(count)), "processes")
        made = [(values, parent) for job in jobs for rows, parent in job for values in rows]
        values, parents = zip(*made, strict=True)
        with atomic(path) as draft, draft.open("wb") as file:
            np.savez(file, values=np.array(values, np.float32), parents=parents)
    with np.load(path) as arrays:
        return Made(**arrays)


def _make_each(dataset: Dataset, maker: Maker, numbers: Sequence[int]) -> list[Rows]:
    return [maker(dataset, number) for number in numbers]
