"""Losses of one example's scores.

A target is each output's probability, or a number under SQUARED_ERROR. Between 0 and 1, the loss is its expectation.
"""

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
        score, yes, no = np.float64(scores[output]), target[output], 1.0 - target[output]
        too_low, too_high = max(1.0 - score, 0.0), max(1.0 + score, 0.0)
        if loss == LOGISTIC:
            small = np.exp(-abs(score))
            total += yes * max(-score, 0.0) + no * max(score, 0.0) + np.log1p(small)
            gradient[output] = (no - yes * small if score > 0 else no * small - yes) / (1.0 + small)
        elif loss == HINGE:
            total += yes * too_low + no * too_high
            gradient[output] = no * (too_high > 0) - yes * (too_low > 0)
        elif loss == SQUARED_HINGE:
            total += yes * too_low * too_low + no * too_high * too_high
            gradient[output] = 2.0 * (no * too_high - yes * too_low)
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
