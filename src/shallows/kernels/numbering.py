"""Numbering the keys of training texts as they are met, counting them, and dropping the rare ones."""

import numpy as np

from shallows.kernels.index import AHEAD, locate, search
from shallows.kernels.machinery.arrays import Bytes, Ids, Ints, Keys, OutFloats, OutIds, OutInts, OutKeys
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.simd import copy_16, prefetch

DROPPED = 0xFFFFFFFF
_NEWLINE = ord("\n")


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
