"""Pooling a text's rows, and the gradients of that. The mean's forward pass is `bag.pool_bags`."""

import numpy as np

from shallows.kernels.arrays import Floats, Ids, Ints, Matrix, OutFloats, OutIds, OutMatrix
from shallows.kernels.compiler import helper, kernel
from shallows.kernels.rows import add_to_rows, sum_rows


@kernel
def spread_sums(ids: Ids, weights: Floats, offsets: Ints, gradient: Matrix, table_gradient: OutMatrix) -> None:
    """Add each text's gradient to its rows, each by its weight."""
    for text in range(len(gradient)):
        start, stop = offsets[text], offsets[text + 1]
        add_to_rows(table_gradient, ids[start:stop], weights[start:stop], gradient[text])


@helper
def _keep_larger(values: Floats, place: np.uint32, best: OutFloats, winners: OutIds) -> None:
    for dimension in range(len(best)):
        value, top, winner = values[dimension], best[dimension], winners[dimension]
        best[dimension] = value if value > top else top
        # Places only grow, so a maximum updates the winner without a masked store, which is slow.
        winners[dimension] = max(winner, np.uint32(place * np.uint32(value > top)))


@kernel
def pool_windows(ids: Ids, offsets: Ints, table: Matrix, window: int, pooled: OutMatrix, winners: OutIds) -> None:
    """For each text and dimension, the largest mean of `window` consecutive rows, and where it first starts.

    `pooled` and `winners` (as many, flat) start at zero. A text shorter than the window is one window.
    """
    width, longest = table.shape[1], 0
    for text in range(len(pooled)):
        longest = max(longest, min(window, offsets[text + 1] - offsets[text]))
    mean, shares = np.empty(width, np.float32), np.empty(longest, np.float32)
    for text in range(len(pooled)):
        rows = ids[offsets[text] : offsets[text + 1]]
        size, best, places = min(window, len(rows)), pooled[text], winners[text * width : (text + 1) * width]
        for place in range(size):
            shares[place] = 1 / size
        sum_rows(table, 0, rows[:size], shares, best)
        for place in range(1, len(rows) - size + 1):
            if size == 1:
                _keep_larger(table[rows[place]], np.uint32(place), best, places)
            else:
                sum_rows(table, 0, rows[place : place + size], shares, mean)
                _keep_larger(mean, np.uint32(place), best, places)


@kernel
def spread_windows(
    ids: Ids, offsets: Ints, window: int, winners: Ids, gradient: Matrix, table_gradient: OutMatrix
) -> None:
    """Share each dimension's gradient among the rows of its winning window."""
    width = gradient.shape[1]
    for text in range(len(gradient)):
        size, places = min(window, offsets[text + 1] - offsets[text]), winners[text * width :]
        for member in range(size):
            rows, share = ids[offsets[text] + member :], np.float32(1 / size)
            for dimension in range(width):
                table_gradient[rows[places[dimension]], dimension] += share * gradient[text, dimension]
