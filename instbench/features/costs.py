"""Roughly how long features take. It orders work and warns of a wait, and changes no value."""

from collections.abc import Iterable, Sequence

from instbench.data.clip import Clip
from instbench.features.extractor import Extractor
from instbench.features.registry import BUILT_IN_FEATURES, TABLE

# Processor milliseconds on a server of 2023: for each clip, and for each second of its audio.
_READING = 0.3, 0.4
_VARYING = 2, 0
_BY_NAME = {"mfcc": (0.2, 0.5), "peaks10": (0.2, 1.5), TABLE: (0, 0), "pretrained": (150, 30)}
_OTHER_BUILT_IN = 6, 0
_PLUGIN = 10, 5
_CLIPS_SAMPLED = 100
# In processor seconds. A set whose own cost is listed is trusted with more.
_A_SHORT_WAIT, _A_SHORT_KNOWN_WAIT = 3, 8


def seconds_to_compute(
    name: str, clips: Sequence[Clip], plain: float = 1, variants: float = 0
) -> float:
    """Processor seconds for the clips themselves, times `plain`, and for variants of each."""
    own = _BY_NAME.get(name, _OTHER_BUILT_IN if name in BUILT_IN_FEATURES else _PLUGIN)
    return _seconds([own], clips) * plain + _seconds([own, _VARYING], clips) * variants


def seconds_for_share(features: Extractor, clips: Sequence[Clip], share: float) -> float:
    """The same for one set or one variant, of which that share is missing."""
    shares = (0, share) if features.variation else (share, 0)
    return seconds_to_compute(features.name, clips, *shares)


def is_quick(features: Extractor, clips: Sequence[Clip]) -> bool:
    """Whether another recipe's first result may wait for it."""
    return all(
        part.is_built_in
        and not part.variation
        and seconds_to_compute(part.name, clips)
        < (_A_SHORT_KNOWN_WAIT if part.name in _BY_NAME else _A_SHORT_WAIT)
        for part in features.stored_sets
    )


def seconds_to_read(clips: Sequence[Clip]) -> float:
    return _seconds([_READING], clips)


def _seconds(costs: Iterable[tuple[float, float]], clips: Sequence[Clip]) -> float:
    sample = clips[:: 1 + len(clips) // _CLIPS_SAMPLED]
    length = sum(clip.source.seconds for clip in sample) / max(len(sample), 1)
    return len(clips) * sum(each + by_second * length for each, by_second in costs) / 1000
