"""Dual coordinate ascent for ½‖w‖² + Σ cost_i · loss(w·x_i + b, y_i).

The weights are Σ dual_i · x_i, and each step solves for one example's duals exactly or nearly, so there is no
learning rate. The bias is the weight of a constant feature, as in LIBLINEAR.
"""

import numpy as np

from shallows.kernels.losses import HINGE, SOFTMAX, SQUARED_ERROR, SQUARED_HINGE, softmax, spread_target
from shallows.kernels.machinery.arrays import Floats, Ids, Ints, Matrix, OutFloats, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.rows import add_to_rows, sum_rows
from shallows.kernels.machinery.simd import LINE_FLOATS, prefetch

_NEGLIGIBLE = 1e-5  # A change in the example's own score that is not worth a pass over its rows.


@helper
def _logistic_dual(margin: float, dual: float, curvature: float, cost: float) -> float:
    """Newton's method on the margin that the example will have after its step."""
    without = margin - dual * curvature
    for _ in range(30):
        miss = 1.0 / (1.0 + np.exp(margin))
        step = (margin - without - curvature * cost * miss) / (1.0 + curvature * cost * miss * (1.0 - miss))
        # The curve bends the other way past zero, where Newton's steps could swing for ever.
        margin = 0.0 if margin * (margin - step) < 0 else margin - step
        if abs(step) < 1e-2:
            break
    return (margin - without) / curvature


@helper
def _soft_dual(loss: int, without: float, target: float, curvature: float, cost: float) -> float:
    """The dual of an output whose loss is the mean of both labels', by `target`. It scores `without` at no dual."""
    up, down = cost * target, cost * (1.0 - target)
    if loss == HINGE:
        between_margins = min(max(up - down, (-1.0 - without) / curvature), (1.0 - without) / curvature)
        return min(max(between_margins, -down), up)
    if loss == SQUARED_HINGE:
        score = (without + 2.0 * curvature * (up - down)) / (1.0 + 2.0 * curvature * cost)
        up, down = (up if score < 1.0 else 0.0), (down if score > -1.0 else 0.0)
        return 2.0 * (up * (1.0 - without) - down * (1.0 + without)) / (1.0 + 2.0 * curvature * (up + down))
    # The logistic loss is a positive label's, less a linear term.
    return _logistic_dual(without - curvature * down, 0.0, curvature, cost) - down


@helper
def _dual_step(loss: int, score: float, target: float, dual: float, curvature: float, cost: float) -> float:
    if loss == SQUARED_ERROR:
        return (target - score - dual / cost) / (curvature + 1.0 / cost)
    if loss == SQUARED_HINGE or 0.0 < target < 1.0:
        return _soft_dual(loss, score - dual * curvature, target, curvature, cost) - dual
    sign = 2.0 * target - 1.0
    margin, size = sign * score, sign * dual
    if loss == HINGE:
        new = min(max(size + (1.0 - margin) / curvature, 0.0), cost)
    else:
        new = _logistic_dual(margin, size, curvature, cost)
    return sign * (new - size)


@helper
def _squared_hinge_steps(
    scores: Floats, target: Floats, duals: Floats, curvatures: Floats, cost: float, step: OutFloats
) -> None:
    """`_dual_step` for targets of 0 and 1, in a loop that runs in vector registers."""
    one, ridge = np.float32(1.0), np.float32(0.5 / cost)
    for output in range(len(step)):
        sign = target[output] + target[output] - one
        size = sign * duals[output]
        change = (one - sign * scores[output] - ridge * size) / (curvatures[output] + ridge)
        step[output] = sign * max(change, -size)


@helper
def _is_hard(target: Floats) -> bool:
    soft = 0
    for output in range(len(target)):
        soft += (target[output] > 0) & (target[output] < 1)
    return soft == 0


@helper
def _largest_change(step: Floats, curvatures: Floats, changes: OutFloats, bits: Ids) -> np.float32:
    """`bits` is a view of `changes`. Sizes compare as their bits do, and integers compare in vector registers."""
    for output in range(len(step)):
        changes[output] = abs(step[output]) * curvatures[output]
    top = np.uint32(0)
    for output in range(len(step)):
        top = max(top, bits[output])
    return np.uint32(top).view(np.float32)


@helper
def _softmax_step(
    scores: Floats, target: Floats, duals: Floats, curvature: float, cost: float, step: OutFloats
) -> None:
    """Move the duals towards cost · (target − softmax), as far as a line search says."""
    softmax(scores, step)
    squares = 0.0
    for output in range(len(step)):
        step[output] = cost * (target[output] - step[output]) - duals[output]
        squares += step[output] * step[output]
    low, high, share = 0.0, 1.0, 1.0 / (1.0 + 0.25 * curvature * cost)
    for _ in range(8):
        slope, bend = -share * curvature * squares, curvature * squares + 1e-30
        for output in range(len(step)):
            implied = max(target[output] - (duals[output] + share * step[output]) / cost, 1e-12)
            slope += step[output] * (np.log(np.float32(implied)) - scores[output])
            bend += step[output] * step[output] / (cost * implied)
        low, high = (share, high) if slope > 0 else (low, share)
        before, share = share, share + slope / bend
        if not low <= share <= high:
            share = 0.5 * (low + high)
        if abs(share - before) < 0.1 * before:
            break
    for output in range(len(step)):
        step[output] *= share


@helper
def _move_rows(table: OutMatrix, rows: Ids, weights: Floats, step: Floats, feature_weights: Matrix) -> None:
    if not len(feature_weights):
        add_to_rows(table, rows, weights, step)
        return
    for output in range(len(step)):
        if step[output] != 0:
            for entry in range(len(rows)):
                table[rows[entry], output] += step[output] * weights[entry] * feature_weights[rows[entry], output]


@kernel
def dual_epoch(
    ids: Ids,
    values: Floats,
    offsets: Ints,
    order: Ints,
    target_ids: Ids,
    target_values: Floats,
    target_offsets: Ints,
    costs: Floats,
    loss: int,
    feature_weights: Matrix,
    table: OutMatrix,
    bias: OutFloats,
    duals: OutMatrix,
    last_scores: OutMatrix,
) -> float:
    """Step once for each example in `order`. Returns the mean change that a step made to its own scores.

    Unless `feature_weights` is empty, output c sees each feature multiplied by sqrt(feature_weights[row, c]), and
    the table holds the weights times that factor.
    `last_scores` receives the scores of the last examples before their steps.
    """
    outputs = len(bias)
    scratch = np.empty((4, outputs), np.float32)
    scores, target, step, curvatures = scratch[0], scratch[1], scratch[2], scratch[3]
    changes = np.empty(outputs, np.float32)
    moved, change_bits = 0.0, changes.view(np.uint32)
    for turn in range(len(order)):
        # Each step of the way to an example's rows starts loading a turn before the next one needs it.
        example, following = order[turn], order[min(turn + 1, len(order) - 1)]
        soon, later = order[min(turn + 2, len(order) - 1)], order[min(turn + 4, len(order) - 1)]
        prefetch(offsets, later)
        for column in range(0, outputs, LINE_FLOATS):
            prefetch(duals, later * outputs + column)
        prefetch(target_offsets, later)
        prefetch(costs, later)
        prefetch(target_ids, target_offsets[following])
        prefetch(target_values, target_offsets[following])
        for position in range(offsets[soon], min(offsets[soon + 1], offsets[soon] + 512) + 15, 16):
            prefetch(ids, position)
            prefetch(values, position)
        for position in range(offsets[following], min(offsets[following + 1], offsets[following] + 512)):
            for column in range(0, outputs, LINE_FLOATS):
                prefetch(table, ids[np.uint64(position)] * outputs + column)
        rows, weights = (ids[offsets[example] : offsets[example + 1]], values[offsets[example] : offsets[example + 1]])
        sum_rows(table, 0, rows, weights, scores)
        squares = np.float32(1.0)
        for entry in range(len(weights)):
            squares += weights[entry] * weights[entry]
        for output in range(outputs):
            scores[output] += bias[output]
            curvatures[output] = 1.0 if len(feature_weights) else squares
        if len(feature_weights):
            for entry in range(len(rows)):
                for output in range(outputs):
                    curvatures[output] += weights[entry] * weights[entry] * feature_weights[rows[entry], output]
        if len(order) - turn <= len(last_scores):
            for output in range(outputs):
                last_scores[turn - len(order), output] = scores[output]
        if costs[example] <= 0:
            continue
        spread_target(target_ids, target_values, target_offsets, example, target)
        own = duals[example]
        if loss == SOFTMAX:
            _softmax_step(scores, target, own, squares, costs[example], step)
        elif loss == SQUARED_HINGE and _is_hard(target):
            _squared_hinge_steps(scores, target, own, curvatures, costs[example], step)
        else:
            for output in range(outputs):
                step[output] = _dual_step(
                    loss, scores[output], target[output], own[output], curvatures[output], costs[example]
                )
        largest = _largest_change(step, curvatures, changes, change_bits)
        if largest < _NEGLIGIBLE:
            continue
        moved += largest
        for output in range(outputs):
            own[output] += step[output]
            bias[output] += step[output]
        _move_rows(table, rows, weights, step, feature_weights)
    return moved / len(order)


@kernel
def class_frequencies(
    ids: Ids,
    offsets: Ints,
    target_ids: Ids,
    target_values: Floats,
    target_offsets: Ints,
    weights: Floats,
    inside: OutMatrix,
    total: OutMatrix,
) -> None:
    """Add each example's weight to its rows: in `total`, and in the columns of its labels in `inside`."""
    for example in range(len(weights)):
        rows = ids[offsets[example] : offsets[example + 1]]
        for entry in range(len(rows)):
            total[rows[entry], 0] += weights[example]
        for position in range(target_offsets[example], target_offsets[example + 1]):
            for entry in range(len(rows)):
                inside[rows[entry], target_ids[position]] += weights[example] * target_values[position]
