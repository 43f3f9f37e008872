"""A hash index from 64-bit keys to table rows.

A bucket is one cache line: eight 32-bit checks, then their eight rows. A key's high half picks the bucket
and its low half is the check, so a lookup is one load and one vector comparison, with no branch to
mispredict. The index is rebuilt from the keys at load, and is no part of the file format.
"""

import numpy as np

from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Flags, Floats, Ids, Ints, Keys, Matrix, OutIds
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import equal_8, lowest_bit, prefetch

BUCKET = 16
AHEAD = 96  # Keys between a prefetch and its use: enough to cover a trip to main memory.
_LINE_FLOATS = 16
_HALF = np.uint64(32)


@helper
def locate(index: Ids, keys: Keys, homes: OutIds, checks: OutIds) -> None:
    """Each key's bucket and check, in a loop of its own so that it runs in vector registers."""
    buckets = np.uint32(len(index) // BUCKET)
    for position in range(len(keys)):
        homes[position] = ((keys[position] >> _HALF) * np.uint64(buckets) >> _HALF) * np.uint64(BUCKET)
        checks[position] = keys[position] | np.uint64(1)  # Zero marks a free slot.
    for position in range(AHEAD):
        homes[np.uint64(len(keys) + position)] = 0
    for position in range(min(AHEAD, len(keys))):
        prefetch(index, homes[position])


@helper
def search(index: Ids, homes: Ids, checks: Ids, position: np.uint64) -> tuple[np.uint64, bool]:
    """The slot that holds a key, or else the free one that it would take; and whether it is there."""
    prefetch(index, homes[position + np.uint64(AHEAD)])
    bucket, check = np.uint64(homes[position]), checks[position]
    while True:
        found = equal_8(index, bucket, check)
        usable = found | equal_8(index, bucket, 0)  # A bucket fills from its start, so a match comes first.
        if usable:
            return bucket + np.uint64(lowest_bit(usable)), found != 0
        bucket = bucket + np.uint64(BUCKET) if bucket + np.uint64(BUCKET) < len(index) else np.uint64(0)


@kernel
def fill_index(keys: Keys, index: OutIds) -> None:
    """Point each key at its position. `index` starts as zeros, with more slots than there are keys."""
    homes, checks = np.empty(len(keys) + AHEAD, np.uint32), np.empty(len(keys), np.uint32)
    locate(index, keys, homes, checks)
    for row in range(np.uint64(len(keys))):
        slot, _ = search(index, homes, checks, row)
        index[slot], index[slot + np.uint64(8)] = checks[row], row


@kernel
def find_rows(
    index: Ids, keys: Keys, counts: Floats, offsets: Ints, table: Matrix, arena: int
) -> tuple[Ids, Floats, Ints, Flags]:
    """The rows of the keys that the index knows, their counts, where each text's rows begin, and which keys it knew.

    Those rows of `table`, which may be empty, start on their way into the cache.
    """
    homes, rows = allocate(arena, len(keys) + AHEAD, np.uint32), allocate(arena, len(keys), np.uint32)
    kept, row_offsets = allocate(arena, len(keys), np.float32), allocate(arena, len(offsets), np.int64)
    known = allocate(arena, len(keys), np.bool_)
    checks = rows  # A row is written only where a check has been read.
    locate(index, keys, homes, checks)
    row_offsets[0], width = 0, table.shape[1]
    size = np.uint64(0)
    for text in range(len(offsets) - 1):
        for position in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            slot, found = search(index, homes, checks, position)
            row = index[slot + np.uint64(8)]
            prefetch(table, row * width)
            rows[size], kept[size], known[position] = row, counts[position], found
            size += np.uint64(found)
        row_offsets[text + 1] = size
    if len(offsets) == 2:  # A lone text has no other's work to hide the rest of its wide rows behind.
        for column in range(_LINE_FLOATS, width, _LINE_FLOATS):
            for entry in range(size):
                prefetch(table, rows[entry] * width + column)
    return rows[: row_offsets[-1]], kept[: row_offsets[-1]], row_offsets, known
