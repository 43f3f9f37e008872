"""Ragged lists of weighted ids, as the rows of sparse matrices."""

import numpy as np

from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Floats, Ids, Ints, OutFloats, OutIds
from shallows.kernels.machinery.compiler import helper, kernel


@helper
def _copy(ids: Ids, values: Floats, to_ids: OutIds, to_values: OutFloats) -> None:
    for entry in range(len(ids)):
        to_ids[entry], to_values[entry] = ids[entry], values[entry]


@kernel
def append_lists(
    ids: Ids, values: Floats, offsets: Ints, more_ids: Ids, more_values: Floats, more_offsets: Ints, arena: int
) -> tuple[Ids, Floats, Ints]:
    """Each list, followed by the list of the same number among the others. Both offsets start at zero."""
    size = offsets[-1] + more_offsets[-1]
    all_ids, all_values = allocate(arena, size, np.uint32), allocate(arena, size, np.float32)
    all_offsets = allocate(arena, len(offsets), np.int64)
    all_offsets[0] = 0
    for row in range(len(offsets) - 1):
        start, middle = all_offsets[row], offsets[row + 1] + more_offsets[row]
        _copy(ids[offsets[row] : offsets[row + 1]], values[offsets[row] :], all_ids[start:], all_values[start:])
        more = more_ids[more_offsets[row] : more_offsets[row + 1]]
        _copy(more, more_values[more_offsets[row] :], all_ids[middle:], all_values[middle:])
        all_offsets[row + 1] = middle + len(more)
    return all_ids, all_values, all_offsets


@kernel
def multiply_lists(
    ids: Ids, values: Floats, offsets: Ints, row_ids: Ids, row_values: Floats, row_offsets: Ints, columns: int
) -> tuple[Ids, Floats, Ints]:
    """The sparse product: each list's weighted sum of the rows that it names. Every value must be positive."""
    limit = 1
    for row in ids[offsets[0] : offsets[-1]]:
        limit += row_offsets[row + 1] - row_offsets[row]
    out_ids, out_values = np.empty(limit, np.uint32), np.empty(limit, np.float32)
    out_offsets, sums = np.zeros(len(offsets), np.int64), np.zeros(columns, np.float32)
    size = np.uint64(0)
    for text in range(len(offsets) - 1):
        first = size
        for entry in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            row, value = ids[entry], values[entry]
            for position in range(np.uint64(row_offsets[row]), np.uint64(row_offsets[row + 1])):
                column = row_ids[position]
                out_ids[size] = column
                size += np.uint64(sums[column] == 0)
                sums[column] += value * row_values[position]
        for position in range(first, size):
            out_values[position], sums[out_ids[position]] = sums[out_ids[position]], 0.0
        out_offsets[text + 1] = size
    return out_ids[: out_offsets[-1]], out_values[: out_offsets[-1]], out_offsets
