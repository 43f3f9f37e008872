"""From 64-bit keys to their positions in a list of them."""

import numpy as np
from numpy.typing import NDArray

from shallows.kernels.arena import HEAP
from shallows.kernels.index import BUCKET, fill_index, find_rows
from shallows.ragged import Indices, Ragged
from shallows.runtime.memory import aligned_zeros

KEYS_PER_BUCKET = 3  # Of eight slots, so about one lookup in a hundred needs a second bucket.
_NO_TABLE = np.empty((1, 0), np.float32)


def index_keys(keys: NDArray[np.uint64], capacity: int = 0) -> NDArray[np.uint32]:
    """An index of `keys`, with room for `capacity` in all, whose buckets are whole cache lines."""
    index = aligned_zeros(((max(len(keys), capacity) // KEYS_PER_BUCKET + 1) * BUCKET,), np.uint32)
    fill_index(keys, index)
    return index


def look_up(
    index: NDArray[np.uint32], keys: NDArray[np.uint64], offsets: Indices, counts: NDArray[np.float32] | None = None
) -> Ragged:
    """For lists of keys, the positions of those that the index has. Each counts once, unless `counts` is given."""
    counts = np.ones(len(keys), np.float32) if counts is None else counts
    return Ragged(*find_rows(index, keys, counts, offsets, _NO_TABLE, HEAP)[:3])
