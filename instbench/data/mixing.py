"""Deriving a two-instrument dataset from a single-instrument one. No audio is needed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, cycle, islice

from msgspec.structs import replace

from instbench.audio.mixing import RENDERER_VERSION
from instbench.data import manifest_store
from instbench.data.clip import Clip
from instbench.data.dataset import Dataset
from instbench.data.manifest import Manifest
from instbench.data.rows import Derivation, Header
from instbench.data.sources.mixture import Mixture
from instbench.data.splits import straddling
from instbench.data.versions import check_continues
from instbench.errors import InstbenchError, UsageError
from instbench.files import sha256
from instbench.progress import log
from instbench.workspace import check_name

# Each parent's gain is within this, so that the two differ by at most 6 dB.
_GAIN_DB = 3
_TRIES_PER_MIXTURE = 20
_TRAIN_MIXTURES_PER_CLASS = 30


def mix(
    source: Dataset,
    name: str,
    train_mixtures: int | None = None,
    test_mixtures: int | None = None,
    seed: int = 0,
) -> Manifest:
    """Publish the source's training clips, and mixtures made within each side of its hold-out."""
    _check_source(source, check_name(name, "dataset"))
    usual = _TRAIN_MIXTURES_PER_CLASS * max(len(source.classes), 10)
    train_mixtures = usual if train_mixtures is None else train_mixtures
    test_mixtures = 2 * usual if test_mixtures is None else test_mixtures
    held_out = _held_out_pairs(source.classes, seed)
    sides = {
        side: [replace(clip, cv=None) for clip in source.clips if clip.holdout == side]
        for side in ("train", "test")
    }

    def draw(side: str, number: int) -> list[Clip]:
        def fits(first: Clip, second: Clip) -> bool:
            # Parents share a grouped fold, so that one set of mixtures serves both splits.
            is_test_pair = frozenset((first.label, second.label)) in held_out
            return first.grouped == second.grouped and is_test_pair == (side == "test")

        return draw_mixtures(sides[side], number, f"{seed}/{side}", fits)

    train, test = draw("train", train_mixtures), draw("test", test_mixtures)
    if not test:
        raise InstbenchError(f"{source} has too few test clips to make a mixture. Add clips.")
    if len(train) < train_mixtures or len(test) < test_mixtures:
        log.warning("The clips allow %d training and %d test mixtures.", len(train), len(test))
    heard = {part.id for mixture in test for part in mixture.source.parts}
    parents = [clip for clip in sides["test"] if clip.id in heard]
    derivation = Derivation(
        source.name, source.digest, RENDERER_VERSION, source.manifest.header.lineage[1:]
    )
    header = Header(name=name, task="pairs", seed=seed, derived_from=derivation)
    draft = Manifest.of(header, [*sides["train"], *train, *test], parents)
    with manifest_store.exclusive(source.workspace):
        if previous := manifest_store.newest_manifest(source.workspace, name):
            check_continues(previous, draft)
        return manifest_store.publish(source.workspace, draft, previous)


def _check_source(source: Dataset, name: str) -> None:
    if name == source.name:
        raise UsageError(f"Give the mixtures their own name, such as {name}-pairs.")
    if source.task.label_counts[-1] > 1:
        raise InstbenchError(f"{source} has {source.task.description}. Mix a dataset with one.")
    if len(source.classes) < 3:
        raise InstbenchError(f"{source} has under three classes, so no pair can be held out.")
    for split in source.manifest.header.official:
        if split != "cv" and straddling(source.clips, split, lambda clip: clip.recording):
            raise InstbenchError(
                f"The official {split} split of {source} has a recording on both sides, and the "
                "mixtures would too. Remove the copies that `instbench audit` lists."
            )


def _held_out_pairs(classes: Sequence[str], seed: int) -> set[frozenset[str]]:
    """Half of the pairs of classes, with each class in about as many as any other."""
    ring = sorted(classes, key=lambda name: sha256(f"{seed}/{name}"))
    pairs = sorted(
        combinations(range(len(ring)), 2), key=lambda p: _ring_order(p[0], p[1], len(ring))
    )
    return {frozenset((ring[a], ring[b])) for a, b in pairs[: (len(pairs) + 1) // 2]}


def _ring_order(first: int, second: int, size: int) -> tuple[int, int]:
    # Alternate pairs first, so that a distance that is half taken is spread around the ring.
    return min(second - first, size - second + first), first % 2


def draw_mixtures(
    singles: Sequence[Clip],
    number: int,
    salt: str,
    fits: Callable[[Clip, Clip], bool] = lambda first, second: True,
) -> list[Clip]:
    """Up to `number` mixtures of different classes, no two with the same parents.

    Each clip in turn gets a partner chosen by hash. `fits` may look only at class and fold.
    """
    shuffled = sorted(singles, key=lambda clip: sha256(salt + clip.id))
    kinds = defaultdict(list)
    for clip in shuffled:
        kinds[clip.label, clip.grouped].append(clip)
    partners: dict[tuple[str, int | None], list[Clip]] = {}
    mixtures: dict[frozenset[str], Clip] = {}
    for turn, first in enumerate(islice(cycle(shuffled), number * _TRIES_PER_MIXTURE)):
        if (kind := (first.label, first.grouped)) not in partners:
            fitting = (c for c in kinds.values() if c[0].label != first.label and fits(first, c[0]))
            partners[kind] = [clip for clips in fitting for clip in clips]
        if not partners[kind]:
            continue
        draw, choice = divmod(int(sha256(f"{salt}/{turn}"), 16), len(partners[kind]))
        second = partners[kind][choice]
        if first.recording != second.recording:
            mixtures.setdefault(frozenset((first.id, second.id)), _mixture(first, second, draw))
        if len(mixtures) == number:
            break
    return list(mixtures.values())


def _mixture(first: Clip, second: Clip, draw: int) -> Clip:
    first, second = sorted((first, second), key=lambda clip: clip.label)
    steps = 20 * _GAIN_DB + 1
    tenths = [step - 10 * _GAIN_DB for step in divmod(draw % steps**2, steps)]
    mixture = Mixture(((first.source, tenths[0]), (second.source, tenths[1])))
    return Clip(
        f"mixtures/{mixture.id[:16]}.wav",
        mixture,
        (first.label, second.label),
        group="+".join(sorted({first.group, second.group} - {""})),
        holdout=first.holdout,
        grouped=first.grouped,
    )
