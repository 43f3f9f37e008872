"""Losses of one example's scores. A target is 0 or 1 for each output, or a number under SQUARED_ERROR."""

import numpy as np

from shallows.kernels.machinery.arrays import Floats, Ids, Ints, Matrix, OutFloats, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel

SOFTMAX, LOGISTIC, HINGE, SQUARED_HINGE, SQUARED_ERROR = range(5)


@helper
def spread_target(ids: Ids, values: Floats, offsets: Ints, example: int, target: OutFloats) -> None:
    """Write one example's sparse target as a dense row."""
    for output in range(len(target)):
        target[output] = 0.0
    for position in range(offsets[example], offsets[example + 1]):
        target[ids[position]] = values[position]


@helper
def softmax(scores: Floats, out: OutFloats) -> np.float32:
    """Returns the log of the sum of exponentials."""
    top, total = scores[0], np.float32(0.0)
    for output in range(len(scores)):
        top = max(top, scores[output])
    for output in range(len(scores)):
        out[output] = np.exp(scores[output] - top)
        total += out[output]
    for output in range(len(scores)):
        out[output] /= total
    return top + np.log(total)


@helper
def loss_gradient(loss: int, scores: Floats, target: Floats, gradient: OutFloats) -> float:
    """Write the gradient with respect to the scores, and return the loss, summed over outputs."""
    if loss == SOFTMAX:
        total = float(softmax(scores, gradient))
        for output in range(len(scores)):
            total -= target[output] * scores[output]
            gradient[output] -= target[output]
        return total
    total = 0.0
    for output in range(len(scores)):
        sign = 2.0 * target[output] - 1.0
        margin = sign * scores[output]
        if loss == LOGISTIC:
            small = np.exp(-abs(margin))
            total += max(-margin, 0.0) + np.log1p(small)
            gradient[output] = -sign * (small if margin > 0 else 1.0) / (1.0 + small)
        elif loss == HINGE:
            total += max(1.0 - margin, 0.0)
            gradient[output] = -sign if margin < 1.0 else 0.0
        elif loss == SQUARED_HINGE:
            shortfall = max(1.0 - margin, 0.0)
            total += shortfall * shortfall
            gradient[output] = -2.0 * sign * shortfall
        else:
            gradient[output] = scores[output] - target[output]
            total += 0.5 * gradient[output] * gradient[output]
    return total


@kernel
def batch_gradient(
    loss: int,
    scores: Matrix,
    examples: Ints,
    target_ids: Ids,
    target_values: Floats,
    target_offsets: Ints,
    weights: Floats,
    gradient: OutMatrix,
) -> float:
    """The weighted mean loss of a batch, whose row i scores examples[i], and its gradient."""
    target = np.empty(scores.shape[1], np.float32)
    total = 0.0
    for row in range(len(examples)):
        spread_target(target_ids, target_values, target_offsets, examples[row], target)
        share = weights[examples[row]] / len(examples)
        total += share * loss_gradient(loss, scores[row], target, gradient[row])
        for output in range(len(target)):
            gradient[row, output] *= share
    return total
