"""fastText's training: a mean of table rows under a linear head, updated one text at a time."""

import numpy as np

from shallows.kernels.losses import SQUARED_ERROR, SQUARED_HINGE, loss_gradient, spread_target
from shallows.kernels.machinery.arrays import Floats, Ids, Ints, OutFloats, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.rows import add_to_rows, sum_rows
from shallows.kernels.machinery.simd import prefetch

# In place of a loss: the logistic loss of only those outputs that a target lists, which may be zeros. Hierarchical
# softmax lists a path through its tree, and negative sampling a label and some others. It ignores `l2`.
LISTED = -1
_NEGLIGIBLE = 1e-3  # A gradient this small is not worth a second pass over the text's rows.


@helper
def _score(head: OutMatrix, output: int, hidden: Floats) -> np.float32:
    score = np.float32(0.0)
    for dimension in range(len(hidden)):
        score += head[output, dimension] * hidden[dimension]
    return score


@helper
def _move(head: OutMatrix, output: int, hidden: Floats, step: np.float32, keep: np.float32, change: OutFloats) -> None:
    """Move one row of the head, and add to `change` what the same gradient asks of the hidden vector."""
    for dimension in range(len(hidden)):
        change[dimension] += step * head[output, dimension]
        head[output, dimension] = keep * head[output, dimension] + step * hidden[dimension]


@helper
def _step_listed(
    head: OutMatrix, outputs: Ids, targets: Floats, hidden: Floats, rate: float, change: OutFloats
) -> float:
    """A logistic step for each listed output in turn. Returns the summed loss."""
    total = 0.0
    for place in range(len(outputs)):
        sign = 2.0 * targets[place] - 1.0
        margin = sign * _score(head, outputs[place], hidden)
        small = np.exp(-abs(margin))
        total += max(-margin, 0.0) + np.log1p(small)
        step = np.float32(rate * sign * (small if margin > 0 else 1.0) / (1.0 + small))
        _move(head, outputs[place], hidden, step, np.float32(1.0), change)
    return total


@helper
def _curvature(head: OutMatrix, hidden: Floats, gradient: Floats, repeats: Floats, size: float) -> float:
    """About how far a step of rate one moves the text's scores, for each unit of their gradient."""
    by_head = by_rows = concentration = 0.0
    for dimension in range(len(hidden)):
        by_head += hidden[dimension] * hidden[dimension]
        pull = 0.0
        for output in range(len(gradient)):
            pull += gradient[output] * head[output, dimension]
        by_rows += pull * pull
    for entry in range(len(repeats)):
        concentration += (repeats[entry] / size) ** 2
    squares = 1e-30
    for output in range(len(gradient)):
        squares += gradient[output] * gradient[output]
    return by_head + concentration * by_rows / squares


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
    """Step once for each text in `order`, as the rate moves linearly. Returns the summed loss.

    Where every count is one, `counts` need only be as long as the longest text.
    """
    outputs, width = head.shape
    vectors, results = np.empty((2, width), np.float32), np.empty((3, outputs), np.float32)
    hidden, change, scores, target, steps = vectors[0], vectors[1], results[0], results[1], results[2]
    total = 0.0
    for turn in range(len(order)):
        example, following = order[turn], order[min(turn + 1, len(order) - 1)]
        prefetch(ids, offsets[order[min(turn + 2, len(order) - 1)]])
        for position in range(offsets[following], offsets[following + 1]):
            prefetch(table, ids[np.uint64(position)] * width)
        start, stop = offsets[example], offsets[example + 1]
        rows, repeats = ids[start:stop], counts[start:stop] if len(counts) >= len(ids) else counts[: stop - start]
        if len(rows) == 0:
            continue
        size = np.float32(0.0)
        for entry in range(len(repeats)):
            size += repeats[entry]
        sum_rows(table, 0, rows, repeats, hidden)
        for dimension in range(width):
            hidden[dimension] /= size
            change[dimension] = 0.0
        rate = first_rate + (last_rate - first_rate) * turn / len(order)
        if loss == LISTED:
            first, last = target_offsets[example], target_offsets[example + 1]
            listed, wanted = target_ids[first:last], target_values[first:last]
            total += weights[example] * _step_listed(head, listed, wanted, hidden, rate * weights[example], change)
        else:
            for output in range(outputs):
                scores[output] = _score(head, output, hidden)
            spread_target(target_ids, target_values, target_offsets, example, target)
            total += weights[example] * loss_gradient(loss, scores, target, steps)
            largest, stride = 0.0, rate * weights[example]
            if loss == SQUARED_ERROR or loss == SQUARED_HINGE:  # noqa: SIM109
                # These gradients grow with the error, so a step past the target would grow each time. This is the
                # implicit step, which never passes it.
                bend = 2.0 if loss == SQUARED_HINGE else 1.0
                stride /= 1.0 + stride * bend * _curvature(head, hidden, steps, repeats, size)
            for output in range(outputs):
                largest = max(largest, abs(steps[output]))
                steps[output] *= -stride
            if largest < _NEGLIGIBLE and l2 == 0:
                continue
            for output in range(outputs):
                _move(head, output, hidden, steps[output], np.float32(1.0 - rate * l2), change)
        for dimension in range(width):
            change[dimension] /= size
        add_to_rows(table, rows, repeats, change)
    return total
