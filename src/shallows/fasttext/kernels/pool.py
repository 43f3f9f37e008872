"""Means of rows of fastText's input matrix, dense or product-quantised."""

from typing import Annotated, NamedTuple

import numpy as np

from shallows.kernels.machinery.arena import allocate
from shallows.kernels.machinery.arrays import Bytes, Floats, Ids, Ints, Matrix, OutFloats, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.pinning import record_type
from shallows.kernels.machinery.rows import sum_rows

# Rows are added this many at a time, so that wide ones stay in cache from stripe to stripe.
_ONES = np.ones(256, np.float32)


class PackedTable(NamedTuple):
    """`dense` is empty where the rows are decoded as they are used, from `codes`, `centroids` and `norms`.

    `sums` has a row for each summed word: the sum of its rows, then how many they are.
    """

    dense: Matrix
    sums: Matrix
    codes: Bytes
    centroids: Floats
    norms: Floats
    piece_width: int


AnyTable = Annotated[PackedTable, record_type(PackedTable)]


@helper
def _add_dense(matrix: Matrix, rows: Ids, part: OutFloats, total: OutFloats) -> None:
    for first in range(0, len(rows), len(_ONES)):
        sum_rows(matrix, 0, rows[first : first + len(_ONES)], _ONES, part)
        for column in range(len(part)):
            total[column] += part[column]


@helper
def _add_coded(table: PackedTable, rows: Ids, total: OutFloats) -> None:
    dim, width = len(total), table.piece_width
    pieces = (dim + width - 1) // width
    for position in range(len(rows)):
        row = np.int64(rows[position])
        for piece in range(pieces):
            first = piece * width
            own = min(width, dim - first)
            centroid = 256 * first + own * np.int64(table.codes[np.uint64(row * pieces + piece)])
            for step in range(own):
                total[np.uint64(first + step)] += table.norms[row] * table.centroids[np.uint64(centroid + step)]


@kernel
def pool_rows(rows: Ids, summed: Ids, offsets: Ints, table: AnyTable, pooled: OutMatrix, arena: int) -> None:
    """For lists as `read_lines` gives them, write each text's mean row, then how many rows it has."""
    dim = pooled.shape[1] - 1
    part = allocate(arena, dim + 1, np.float32)
    for text in range(len(pooled)):
        total, own = pooled[text], rows[offsets[3 * text] : offsets[3 * text + 3]]
        for column in range(dim):
            total[column] = 0.0
        total[dim] = len(own)
        _add_dense(table.sums, summed[offsets[3 * text + 1] : offsets[3 * text + 4]], part, total)
        if len(table.dense):
            _add_dense(table.dense, own, part[:dim], total)
        else:
            _add_coded(table, own, total[:dim])
        share = np.float32(1.0) / max(total[dim], np.float32(1.0))
        for column in range(dim):
            total[column] *= share
