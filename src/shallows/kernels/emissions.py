"""A linear CRF's emissions, and its training by AdaGrad, a sentence at a time.

The table's first rows weigh the vectors of the tokens within `reach` of this one, end to end. The rows of
the sparse features follow. `vectors` is flat, and empty for a model without any.
"""

import numpy as np

from shallows.kernels.chain import chain_gradient
from shallows.kernels.machinery.arrays import Floats, Ids, Ints, Matrix, OutFloats, OutIds, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.rows import add_to_rows, sum_rows
from shallows.kernels.machinery.simd import prefetch

_NEGLIGIBLE = 1e-4  # A token whose squared gradient is below this is not worth a pass over its rows.


@helper
def _gather(
    own: Ids, kept: Floats, vectors: Floats, dim: int, reach: int, token: int, rows: OutIds, values: OutFloats
) -> int:
    """List a token's rows and their values, given its sentence's vectors. Returns how many."""
    for entry in range(len(own)):
        rows[entry], values[entry] = own[entry] + (2 * reach + 1) * dim, kept[entry]
    origin = (token - reach) * dim
    near = vectors[max(origin, 0) : (token + reach + 1) * dim]
    dense_rows, dense_values = rows[len(own) :], values[len(own) :]
    for index in range(len(near)):
        dense_rows[index], dense_values[index] = max(-origin, 0) + index, near[index]
    return len(own) + len(near)


@kernel
def score_tokens(
    ids: Ids, ones: Floats, offsets: Ints, vectors: Floats, dim: int, reach: int, bounds: Ints, table: Matrix
) -> Matrix:
    """Token i has the sparse features ids[offsets[i]:offsets[i + 1]]."""
    most = 0
    for token in range(len(offsets) - 1):
        most = max(most, offsets[token + 1] - offsets[token] + (2 * reach + 1) * dim)
    rows, values = np.empty(most, np.uint32), np.empty(most, np.float32)
    emissions = np.empty((len(offsets) - 1, table.shape[1]), np.float32)
    for sentence in range(len(bounds) - 1):
        first, last = bounds[sentence], bounds[sentence + 1]
        near = vectors[first * dim : last * dim]
        for token in range(first, last):
            size = _gather(
                ids[offsets[token] : offsets[token + 1]], ones, near, dim, reach, token - first, rows, values
            )
            sum_rows(table, 0, rows[:size], values, emissions[token])
    return emissions


@kernel
def crf_epoch(
    ids: Ids,
    offsets: Ints,
    vectors: Floats,
    dim: int,
    reach: int,
    bounds: Ints,
    tags: Ints,
    weights: Floats,
    order: Ints,
    mask: Floats,
    margin: float,
    first_rate: float,
    last_rate: float,
    table: OutMatrix,
    squares: OutFloats,
    transitions: OutMatrix,
    transition_squares: OutMatrix,
) -> float:
    """Step once for each sentence in `order`, as the rate moves linearly. Returns the summed loss.

    Each row has one AdaGrad sum in `squares`. Features take their values from `mask`, whose zeros drop them.
    Every wrong tag is given a head start of `margin`.
    """
    longest = most = 0
    for sentence in range(len(bounds) - 1):
        longest = max(longest, bounds[sentence + 1] - bounds[sentence])
    for token in range(len(offsets) - 1):
        most = max(most, offsets[token + 1] - offsets[token])
    size, width, count = most + (2 * reach + 1) * dim, table.shape[1], len(transitions)
    rows, values = np.empty((longest, size), np.uint32), np.empty((longest, size), np.float32)
    scores, gradient = np.zeros((longest, width), np.float32), np.zeros((longest, width), np.float32)
    sizes, span = np.empty(longest, np.int64), np.zeros(2, np.int64)
    transition_gradient, total = np.zeros((count, count), np.float32), 0.0
    for turn in range(len(order)):
        sentence = order[turn]
        first, last = bounds[sentence], bounds[sentence + 1]
        near, span[1] = vectors[first * dim : last * dim], last - first
        for token in range(span[1]):
            own = ids[offsets[first + token] : offsets[first + token + 1]]
            kept = mask[offsets[first + token] % (len(mask) - most) :]
            sizes[token] = _gather(own, kept, near, dim, reach, token, rows[token], values[token])
            for entry in range(len(own)):
                prefetch(table, rows[token, entry] * width)
        for token in range(span[1]):
            sum_rows(table, 0, rows[token][: sizes[token]], values[token], scores[token])
            scores[token, tags[first + token]] -= margin
        total += chain_gradient(
            scores, span, tags[first:], weights[sentence:], transitions, gradient, transition_gradient
        )
        rate = np.float32(first_rate + (last_rate - first_rate) * turn / len(order))
        for token in range(span[1]):
            _update_rows(rows[token][: sizes[token]], values[token], gradient[token], rate, table, squares)
        for before in range(count):
            for after in range(count):
                slope = transition_gradient[before, after]
                transition_squares[before, after] += slope * slope
                transitions[before, after] -= rate * slope / np.sqrt(transition_squares[before, after])
    return total


@helper
def _update_rows(
    rows: Ids, values: OutFloats, gradient: Floats, rate: np.float32, table: OutMatrix, squares: OutFloats
) -> None:
    length = np.float32(0.0)
    for tag in range(len(gradient)):
        length += gradient[tag] * gradient[tag]
    if length < _NEGLIGIBLE:
        return
    for entry in range(len(rows)):
        squares[rows[entry]] += values[entry] * values[entry] * length
        values[entry] *= -rate / np.sqrt(squares[rows[entry]])
    add_to_rows(table, rows, values, gradient)
