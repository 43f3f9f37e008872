"""The whole of a fastText model for one text, in one call. Each takes a pinned Lexicon, Table and Head."""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from shallows.fasttext.kernels.head import PackedHead, rank_labels, score_labels
from shallows.fasttext.kernels.pool import PackedTable, pool_rows
from shallows.fasttext.kernels.rows import PackedDictionary, read_lines
from shallows.kernels.machinery.arena import ARENA_WORDS, HEAP, allocate, open_arena
from shallows.kernels.machinery.arrays import Ids, Matrix, OutInts, OutMatrix, RawBytes, array_type
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.pinning import unpinner

OutDoubles = Annotated[NDArray[np.float64], array_type(types.float64, written=True)]
_unpin = unpinner(PackedDictionary, PackedTable, PackedHead)


@kernel
def _pool_text(text: RawBytes, address: int, arena: int) -> Matrix:
    lexicon, table, _ = _unpin(address)
    bounds, width = allocate(arena, 2, np.int64), table.sums.shape[1]
    bounds[0], bounds[1] = 0, len(text)
    rows, summed, _, offsets = read_lines(np.frombuffer(text, np.uint8), bounds, True, lexicon, arena)
    pooled = np.expand_dims(allocate(arena, width, np.float32), 0)
    pool_rows(rows, summed, offsets, table, pooled, arena)
    return pooled


@kernel
def rank_text(text: RawBytes, threshold: float, labels: OutInts, scores: OutDoubles, address: int) -> int:
    """Write the best labels and as many scores as there is room for, and return how many.

    With no room in `labels`, it returns the best label instead, or -1: that saves the caller an array.
    """
    block = np.empty(ARENA_WORDS, np.int64)
    arena = open_arena(block)
    best, chances, _ = rank_labels(_pool_text(text, address, arena), _unpin(address)[2], len(scores), threshold, arena)
    for place in range(len(best)):
        scores[place] = chances[place]
        if len(labels):
            labels[place] = best[place]
    first = np.int64(best[0]) if len(best) else -1
    open_arena(block)  # Numba frees the block after its last use.
    return len(best) if len(labels) else first


@kernel
def score_text(text: RawBytes, scores: OutMatrix, columns: Ids, address: int) -> float:
    """Write what `score_labels` would, and return how many rows the text has."""
    pooled = _pool_text(text, address, HEAP)
    score_labels(pooled, _unpin(address)[2], columns, scores)
    return pooled[0, -1]
