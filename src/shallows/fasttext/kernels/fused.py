"""The whole of a fastText model for one text, in one call. Each takes a pinned Lexicon, Table and Head."""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray

from shallows.fasttext.kernels.head import PackedHead, rank_labels, score_labels
from shallows.fasttext.kernels.pool import PackedTable, pool_rows
from shallows.fasttext.kernels.rows import PackedDictionary, read_lines
from shallows.kernels.machinery.arrays import Ids, OutInts, OutMatrix, RawBytes, array_type
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.pinning import unpinner

OutDoubles = Annotated[NDArray[np.float64], array_type(types.float64, written=True)]
_unpin = unpinner(PackedDictionary, PackedTable, PackedHead)


@kernel
def rank_text(text: RawBytes, threshold: float, labels: OutInts, scores: OutDoubles, address: int) -> int:
    """Write the best labels and as many scores as there is room for, and return how many.

    With no room in `labels`, it returns the best label instead, or -1: that saves the caller an array.
    """
    lexicon, table, head = _unpin(address)
    bounds, pooled = np.empty(2, np.int64), np.empty((1, table.sums.shape[1]), np.float32)
    bounds[0], bounds[1] = 0, len(text)
    rows, summed, _, offsets = read_lines(np.frombuffer(text, np.uint8), bounds, True, lexicon)
    pool_rows(rows, summed, offsets, table, pooled)
    best, chances, _ = rank_labels(pooled, head, len(scores), threshold)
    for place in range(len(best)):
        scores[place] = chances[place]
        if len(labels):
            labels[place] = best[place]
    if len(labels):
        return len(best)
    return np.int64(best[0]) if len(best) else -1


@kernel
def score_text(text: RawBytes, scores: OutMatrix, columns: Ids, address: int) -> float:
    """Write what `score_labels` would, and return how many rows the text has."""
    lexicon, table, head = _unpin(address)
    bounds, pooled = np.empty(2, np.int64), np.empty((1, table.sums.shape[1]), np.float32)
    bounds[0], bounds[1] = 0, len(text)
    rows, summed, _, offsets = read_lines(np.frombuffer(text, np.uint8), bounds, True, lexicon)
    pool_rows(rows, summed, offsets, table, pooled)
    score_labels(pooled, head, columns, scores)
    return pooled[0, -1]
