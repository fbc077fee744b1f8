"""Sorting strings of bits by some of them brings like strings together."""

from collections.abc import Iterable, Iterator

import numpy as np

from instbench.arrays import Array, Ints

# This keeps time and memory linear when very many clips are alike.
_NEIGHBOURS = 2
# What the caller looks up for a block's rows stays in the processor's cache.
_BLOCK = 2**14


def neighbours(keys: Iterable[Array], fresh: Array) -> Iterator[tuple[Ints, Ints]]:
    """For each array of 32-bit keys, the pairs with a fresh row that lie together in its order."""
    for key in keys:
        coded = key.astype(np.int64)
        coded <<= 31
        coded |= np.arange(len(key), dtype=np.int32)
        coded.sort()
        for start in range(0, len(coded), _BLOCK):
            order = coded[start : start + _BLOCK + _NEIGHBOURS] & (2**31 - 1)
            is_fresh = fresh[order]
            for gap in range(1, _NEIGHBOURS + 1):
                wanted = is_fresh[:-gap] | is_fresh[gap:]
                yield order[:-gap][wanted], order[gap:][wanted]
