"""fastText's training: a mean of table rows under a linear head, updated one text at a time."""

import numpy as np

from shallows.kernels.arrays import Floats, Ids, Ints, OutFloats, OutMatrix
from shallows.kernels.compiler import helper, kernel
from shallows.kernels.losses import loss_gradient, spread_target
from shallows.kernels.rows import add_to_rows, sum_rows
from shallows.kernels.simd import prefetch

_NEGLIGIBLE = 1e-3  # A gradient this small is not worth a second pass over the text's rows.


@helper
def _update_head(hidden: Floats, steps: Floats, keep: np.float32, head: OutMatrix, change: OutFloats) -> None:
    """Move the head by `steps`, and write the step that the same gradient asks of the hidden vector."""
    for dimension in range(len(hidden)):
        change[dimension] = 0.0
    for output in range(len(steps)):
        for dimension in range(len(hidden)):
            change[dimension] += steps[output] * head[output, dimension]
            head[output, dimension] = keep * head[output, dimension] + steps[output] * hidden[dimension]


@kernel
def sgd_epoch(
    ids: Ids,
    counts: Floats,
    offsets: Ints,
    order: Ints,
    target_ids: Ids,
    target_values: Floats,
    target_offsets: Ints,
    weights: Floats,
    loss: int,
    first_rate: float,
    last_rate: float,
    l2: float,
    table: OutMatrix,
    head: OutMatrix,
) -> float:
    """Step once for each text in `order`, as the rate moves linearly. Returns the summed loss."""
    outputs, width = head.shape
    vectors, results = np.empty((2, width), np.float32), np.empty((3, outputs), np.float32)
    hidden, change, scores, target, steps = vectors[0], vectors[1], results[0], results[1], results[2]
    total = 0.0
    for turn in range(len(order)):
        example, following = order[turn], order[min(turn + 1, len(order) - 1)]
        prefetch(ids, offsets[order[min(turn + 2, len(order) - 1)]])
        for position in range(offsets[following], offsets[following + 1]):
            prefetch(table, ids[np.uint64(position)] * width)
        rows, repeats = (ids[offsets[example] : offsets[example + 1]], counts[offsets[example] : offsets[example + 1]])
        if len(rows) == 0:
            continue
        size = np.float32(0.0)
        for entry in range(len(repeats)):
            size += repeats[entry]
        sum_rows(table, 0, rows, repeats, hidden)
        for dimension in range(width):
            hidden[dimension] /= size
        for output in range(outputs):
            score = np.float32(0.0)
            for dimension in range(width):
                score += head[output, dimension] * hidden[dimension]
            scores[output] = score
        spread_target(target_ids, target_values, target_offsets, example, target)
        total += weights[example] * loss_gradient(loss, scores, target, steps)
        rate = first_rate + (last_rate - first_rate) * turn / len(order)
        largest = 0.0
        for output in range(outputs):
            largest = max(largest, abs(steps[output]))
            steps[output] *= -rate * weights[example]
        if largest < _NEGLIGIBLE and l2 == 0:
            continue
        _update_head(hidden, steps, np.float32(1.0 - rate * l2), head, change)
        for dimension in range(width):
            change[dimension] /= size
        add_to_rows(table, rows, repeats, change)
    return total
