"""A hash index from 64-bit keys to table rows.

A bucket is one cache line: eight 32-bit checks, then their eight rows. A key's high half picks the bucket
and its low half is the check, so a lookup is one load and one vector comparison, with no branch to
mispredict. The index is rebuilt from the keys at load, and is no part of the file format.
"""

import numpy as np

from shallows.kernels.arrays import Bytes, Floats, Ids, Ints, Keys, OutBytes, OutFloats, OutIds, OutInts, OutKeys
from shallows.kernels.compiler import helper, kernel
from shallows.kernels.simd import copy_16, equal_8, lowest_bit, prefetch

BUCKET = 16
DROPPED = 0xFFFFFFFF
_AHEAD = 96  # Keys between a prefetch and its use: enough to cover a trip to main memory.
_HALF = np.uint64(32)


@helper
def _locate(index: Ids, keys: Keys, homes: OutIds, checks: OutIds) -> None:
    """Each key's bucket and check, in a loop of its own so that it runs in vector registers."""
    buckets = np.uint32(len(index) // BUCKET)
    for position in range(len(keys)):
        homes[position] = ((keys[position] >> _HALF) * np.uint64(buckets) >> _HALF) * np.uint64(BUCKET)
        checks[position] = keys[position] | np.uint64(1)  # Zero marks a free slot.
    for position in range(_AHEAD):
        homes[np.uint64(len(keys) + position)] = 0
    for position in range(min(_AHEAD, len(keys))):
        prefetch(index, homes[position])


@helper
def _search(index: Ids, homes: Ids, checks: Ids, position: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The bucket that holds a key or has room for it, and a bit for the slot that holds it."""
    prefetch(index, homes[position + np.uint64(_AHEAD)])
    bucket, check = np.uint64(homes[position]), checks[position]
    found = equal_8(index, bucket, check)
    while index[bucket + np.uint64(7)] and not found:
        bucket = (bucket + np.uint64(BUCKET)) % np.uint64(len(index))
        found = equal_8(index, bucket, check)
    return bucket, found


@kernel
def fill_index(keys: Keys, index: OutIds) -> None:
    """Point each key at its position. `index` starts as zeros, with more slots than there are keys."""
    homes, checks = np.empty(len(keys) + _AHEAD, np.uint32), np.empty(len(keys), np.uint32)
    _locate(index, keys, homes, checks)
    for row in range(np.uint64(len(keys))):
        bucket, found = _search(index, homes, checks, row)
        slot = bucket + np.uint64(lowest_bit(found | equal_8(index, bucket, 0)))
        index[slot], index[slot + np.uint64(8)] = checks[row], row


@kernel
def find_rows(index: Ids, keys: Keys, counts: Floats, offsets: Ints) -> tuple[Ids, Floats, Ints]:
    """The rows of the keys that the index knows, their counts, and where each text's rows begin."""
    homes, rows = np.empty(len(keys) + _AHEAD, np.uint32), np.empty(len(keys), np.uint32)
    kept, row_offsets = np.empty(len(keys), np.float32), np.empty(len(offsets), np.int64)
    checks = rows  # A row is written only where a check has been read.
    _locate(index, keys, homes, checks)
    row_offsets[0] = 0
    size = np.uint64(0)
    for text in range(len(offsets) - 1):
        for position in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            bucket, found = _search(index, homes, checks, position)
            rows[size], kept[size] = index[bucket + np.uint64(8 + (lowest_bit(found) & 7))], counts[position]
            size += np.uint64(found != 0)
        row_offsets[text + 1] = size
    return rows[: row_offsets[-1]], kept[: row_offsets[-1]], row_offsets


@kernel
def assign_rows(index: OutIds, size: int, keys: Keys, rows: OutIds, firsts: OutIds) -> int:
    """Write each key's row, giving new keys the rows from `size` on. Returns how many were new.

    `firsts` receives the position in `keys` of each new one. The index must have room for them all.
    """
    homes, checks = np.empty(len(keys) + _AHEAD, np.uint32), np.empty(len(keys), np.uint32)
    _locate(index, keys, homes, checks)
    added = 0
    for position in range(np.uint64(len(keys))):
        bucket, found = _search(index, homes, checks, position)
        slot = bucket + np.uint64(lowest_bit(found | equal_8(index, bucket, 0)))
        # A free slot holds row zero, so adding serves both cases without a branch.
        row = index[slot + np.uint64(8)] + (size + added) * (found == 0)
        index[slot], index[slot + np.uint64(8)], rows[position] = checks[position], row, row
        firsts[np.uint64(added)] = position
        added += found == 0
    return added


@kernel
def record_rows(
    firsts: Ids, keys: Keys, spans: Keys, spelling: Bytes, row_keys: OutKeys, ends: OutInts, strings: OutBytes
) -> None:
    """Append the key and the string (ended by a newline) of each new row. `ends[0]` is the size so far."""
    size = ends[0]
    for row in range(len(firsts)):
        span = np.int64(spans[firsts[row]])
        start, length = span >> 32, (span & 0xFFFFFFFF) - (span >> 32)
        if start + length + 16 <= len(spelling):
            for step in range(0, length, 16):
                copy_16(spelling, start + step, strings, size + step)
        else:
            for step in range(length):
                strings[size + step] = spelling[start + step]
        strings[size + length] = ord("\n")
        size += length + 1
        row_keys[row], ends[row + 1] = keys[firsts[row]], size


@kernel
def tally_rows(ids: Ids, tally: OutIds) -> None:
    for position in range(len(ids)):
        prefetch(tally, ids[min(np.uint64(position + _AHEAD), np.uint64(len(ids) - 1))])
        tally[ids[position]] += 1


@kernel
def renumber_rows(new_rows: Ids, ids: OutIds, counts: OutFloats, offsets: OutInts) -> None:
    """Replace each id by new_rows[id], in place, closing the gaps of those that are DROPPED."""
    size, start = np.uint64(0), offsets[0]
    for text in range(len(offsets) - 1):
        for position in range(np.uint64(start), np.uint64(offsets[text + 1])):
            prefetch(new_rows, ids[min(position + np.uint64(_AHEAD), np.uint64(len(ids) - 1))])
            row = new_rows[ids[position]]
            ids[size], counts[size] = row, counts[position]
            size += np.uint64(row != DROPPED)
        start, offsets[text + 1] = offsets[text + 1], size
