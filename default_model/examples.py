"""The rows that the default model learns from: studio32's clips, and sounds made by seed."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import drum_machines
import numpy as np
import other_sounds
from drum_machines import DRUMS
from numpy.random import Generator
from other_sounds import FROM_RECORDINGS, RATE, SAMPLES, SYNTHETIC, between, in_a_place

from instbench import Dataset
from instbench.arrays import Array, Floats, Ints
from instbench.audio import Audio, resample
from instbench.features.augment import augment
from instbench.features.extractor import Extractor, fingerprint_of
from instbench.features.sets import acoustics
from instbench.features.store import feature_tables
from instbench.features.variations import augmentation
from instbench.files import atomic
from instbench.parallel import batches, parallel_map
from instbench.recognition import notes
from instbench.recognition.default import EAR
from instbench.recognition.hearing import from_its_attack
from instbench.recognition.notes import Sounds

OTHER_SOUNDS = 2240
KINDS = (*SYNTHETIC, *FROM_RECORDINGS)
KIND_NAMES = list(dict.fromkeys(kind.__name__ for kind in KINDS))
VARIANTS = 7
MACHINE_HITS = 40 * len(DRUMS)
NO_CLIP = -1

# Rows of features, and the clip that they were made from.
Rows = tuple[list[list[float]], int]
Maker = Callable[[Dataset, int], Rows]


class Made(NamedTuple):
    values: Floats
    # The dataset's row that each was made from, or NO_CLIP.
    parents: Ints


class Examples(NamedTuple):
    # The clips as they are come first, in the dataset's order. Drum machines' hits count as
    # further clips, and their classes as further classes.
    known: Made
    other: Made
    # For each of the other sounds, its position in KIND_NAMES.
    kinds: Ints
    # By clip.
    targets: Ints
    groups: Ints
    # For each of those classes, the dataset's class that it stands for.
    meanings: Ints
    # By the dataset's class.
    classes: Array
    families: Array


def gather(dataset: Dataset) -> Examples:
    [features], clips, hits = EAR.features, np.arange(len(dataset)), np.arange(MACHINE_HITS)
    stored = [Made(each.flat, clips) for each in feature_tables(dataset, with_variants(features))]
    known = *stored, _cached(dataset, played, len(clips)), _cached(dataset, hit, MACHINE_HITS)
    other = _cached(dataset, other_sound, OTHER_SOUNDS)
    kinds = [KIND_NAMES.index(KINDS[n % len(KINDS)].__name__) for n in range(OTHER_SOUNDS)]
    family_of = {clip.labels[0]: clip.attributes["family"] for clip in dataset.clips}
    names = [*dataset.classes, *(drum.__name__ for drum in DRUMS)]
    return Examples(
        Made(*map(np.concatenate, zip(*known, strict=True))),
        other,
        np.repeat(kinds, len(other.values) // OTHER_SOUNDS),
        np.r_[dataset.targets[:, 0], len(dataset.classes) + hits % len(DRUMS)],
        # Each machine has two hits of each drum.
        np.r_[dataset.group_numbers[:, 0], -1 - hits // (2 * len(DRUMS))],
        np.array(list(map(dataset.classes.index, names))),
        np.array(dataset.classes),
        np.array([family_of[name] for name in dataset.classes]),
    )


def with_variants(features: Extractor) -> list[Extractor]:
    return [features, *(features.varied(augmentation(n)) for n in range(VARIANTS))]


def describe(samples: Floats, rate: int) -> list[float]:
    return list(acoustics.features(samples, rate).values())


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


def hit(dataset: Dataset, number: int) -> Rows:
    """A drum machine's, and its variants."""
    rng = np.random.default_rng([3, number])
    sound = DRUMS[number % len(DRUMS)](rng).astype(np.float32)
    sounds = [sound, *(augment(sound, RATE, rng) for _ in range(VARIANTS))]
    return [describe(each, RATE) for each in sounds], len(dataset) + number


def played(dataset: Dataset, row: int) -> Rows:
    """A clip as it is in a phrase: cut off by the next note, and then over the last one too."""
    rng, clip = np.random.default_rng([2, row]), dataset.clips[row]
    alike = [
        n for n, c in enumerate(dataset.clips) if (c.labels, c.group) == (clip.labels, clip.group)
    ]
    note, last = (_from_the_note(clip_at_rate(dataset, n)) for n in (row, int(rng.choice(alike))))
    rows = []
    for shortest, ringing in ((0.2, 0), (0.4, between(rng, 0.4, 2.5))):
        length = round(between(rng, shortest, 1) * RATE)
        under = ringing * last[round(rng.uniform(0.4, 1) * RATE) :][:length]
        room = between(rng, 3e-4, 4e-3) * other_sounds.hiss(rng)[:length]
        heard = from_its_attack(Audio((note[:length] + under + room).astype(np.float32), RATE))
        rows.append(describe(_telephoned(heard.samples, rng), RATE))
    return rows, row


def _from_the_note(clip: Floats) -> Floats:
    start = round(Sounds.of(clip, RATE).notes[0].start * RATE)
    return np.pad(clip[start:] / np.abs(clip).max(), (0, SAMPLES))[:SAMPLES]


def _telephoned(signal: Floats, rng: Generator) -> Floats:
    """Some sounds were recorded at a low rate."""
    rate = rng.choice([8000, 16_000, RATE], p=[0.05, 0.2, 0.75])
    return resample(resample(signal, RATE, rate), rate, RATE)


def cache_file(dataset: Dataset, maker: Maker) -> Path:
    """Named after all the code that makes its rows."""
    code = [inspect.getsource(each) for each in (sys.modules[__name__], other_sounds, notes)]
    code.append(inspect.getsource(drum_machines))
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
