"""A hash index from 64-bit keys to table rows.

A bucket is one cache line: eight 32-bit checks, then their eight rows. A key's high half picks the bucket
and its low half is the check, so a lookup is one load and one vector comparison, with no branch to
mispredict. The index is rebuilt from the keys at load, and is no part of the file format.
"""

import numpy as np

from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import (
    Bytes,
    Flags,
    Floats,
    Ids,
    Ints,
    Keys,
    Matrix,
    OutFloats,
    OutIds,
    OutInts,
    OutKeys,
)
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.simd import LINE_FLOATS, copy_16, equal_8, lowest_bit, prefetch

BUCKET = 16
AHEAD = 96  # Keys between a prefetch and its use: enough to cover a trip to main memory.
_HALF = np.uint64(32)
DROPPED = 0xFFFFFFFF
_NEWLINE = ord("\n")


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
        for column in range(LINE_FLOATS, width, LINE_FLOATS):
            for entry in range(size):
                prefetch(table, rows[entry] * width + column)
    return rows[: row_offsets[-1]], kept[: row_offsets[-1]], row_offsets, known


@kernel
def assign_rows(index: OutIds, size: int, keys: Keys, rows: OutIds, row_keys: OutKeys) -> int:
    """Write each key's row, giving new keys the rows from `size` on. Returns the new size.

    `index` and `row_keys`, which gains the new keys, must have room for them all.
    """
    homes, checks = np.empty(len(keys) + AHEAD, np.uint32), np.empty(len(keys), np.uint32)
    locate(index, keys, homes, checks)
    for position in range(np.uint64(len(keys))):
        slot, found = search(index, homes, checks, position)
        if not found:
            index[slot], index[slot + np.uint64(8)], row_keys[size] = checks[position], size, keys[position]
            size += 1
        rows[position] = index[slot + np.uint64(8)]
    return size


@kernel
def tally_rows(ids: Ids, tally: OutIds, enough: int) -> Ints:
    """Count the ids. Returns the positions at which a count reached `enough`."""
    reached, size = np.empty(len(ids) + 1, np.int64), np.uint64(0)
    for position in range(len(ids)):
        prefetch(tally, ids[min(np.uint64(position + AHEAD), np.uint64(len(ids) - 1))])
        tally[ids[position]] = count = tally[ids[position]] + 1
        reached[size] = position
        size += np.uint64(count == enough)
    return reached[: np.int64(size)]


@kernel
def spell_spans(spans: Keys, token_bytes: Bytes) -> Bytes:
    """Each span of `token_bytes`, as `entry_keys` gives them, on a line of its own."""
    size = 0
    for row in range(len(spans)):
        size += np.int64(np.uint32(spans[row])) - np.int64(spans[row] >> np.uint64(32)) + 1
    strings, size = np.empty(size + 16, np.uint8), 0
    for row in range(len(spans)):
        span = np.int64(spans[row])
        start, length = span >> 32, (span & 0xFFFFFFFF) - (span >> 32)
        if start + length + 16 <= len(token_bytes):
            for step in range(0, length, 16):
                copy_16(token_bytes, start + step, strings, size + step)
        else:
            for step in range(length):
                strings[size + step] = token_bytes[start + step]
        strings[size + length] = _NEWLINE
        size += length + 1
    return strings[:size]


@kernel
def renumber_rows(new_rows: Ids, ids: OutIds, counts: OutFloats, offsets: OutInts) -> None:
    """Replace each id by new_rows[id], in place, closing the gaps of those that are DROPPED."""
    size, start = np.uint64(0), offsets[0]
    for text in range(len(offsets) - 1):
        for position in range(np.uint64(start), np.uint64(offsets[text + 1])):
            prefetch(new_rows, ids[min(position + np.uint64(AHEAD), np.uint64(len(ids) - 1))])
            row = new_rows[ids[position]]
            ids[size], counts[size] = row, counts[position]
            size += np.uint64(row != DROPPED)
        start, offsets[text + 1] = offsets[text + 1], size
