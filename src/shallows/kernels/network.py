"""Dense layers, dropout and Adam."""

import numpy as np

from shallows.kernels.machinery.arrays import Ids, Matrix, OutFloats, OutMatrix
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.rows import sum_rows
from shallows.kernels.machinery.simd import prefetch

FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
_TINY = np.float32(1e-30)  # Moments are kept from decaying into subnormal numbers, which many processors crawl on.
_ROWS_AHEAD, _FLOATS_IN_A_LINE = 2, 16


@kernel
def multiply(inputs: Matrix, weights: Matrix, outputs: OutMatrix) -> None:
    """outputs = inputs @ weights. Unlike with BLAS, a row's bits do not depend on the other rows."""
    dimensions = np.empty(len(weights), np.uint32)
    for dimension in range(len(weights)):
        dimensions[dimension] = dimension
    for row in range(len(inputs)):
        sum_rows(weights, 0, dimensions, inputs[row], outputs[row])


@kernel
def measure_leads(scores: Matrix, leads: OutFloats) -> None:
    """How far each row's highest score is above its second."""
    for row in range(len(scores)):
        top = second = np.float32(-np.inf)
        for column in range(scores.shape[1]):
            score = scores[row, column]
            lower = score if score < top else top
            second = lower if lower > second else second
            top = score if score > top else top
        leads[row] = top - second


@kernel
def drop_out(values: OutFloats, rate: float, seed: int) -> None:
    """Zero a share `rate` of the values and scale up the rest. The seed alone fixes the mask."""
    threshold, gain, start = np.uint32(rate * 0xFFFFFFFF), np.float32(1 / (1 - rate)), np.uint32(seed)
    for index in range(len(values)):
        bits = np.uint32(np.uint32(start + np.uint32(index)) * np.uint32(0x9E3779B1))
        bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(16)) * np.uint32(0x85EBCA6B))
        bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(13)) * np.uint32(0xC2B2AE35))
        values[index] *= gain if bits >= threshold else np.float32(0.0)


@kernel
def adam_rows(rows: Ids, gradient: Matrix, rate: float, values: OutMatrix, moments: OutMatrix) -> None:
    """One Adam step on some distinct rows. A row of `moments` is its first moments, then its second.

    `rate` includes the correction for the moments' bias.
    """
    width, step = values.shape[1], np.float32(rate)
    for place in range(len(rows)):
        if place + _ROWS_AHEAD < len(rows):  # A table's moments are far larger than the cache.
            coming = moments[rows[place + _ROWS_AHEAD]]
            for column in range(0, len(coming), _FLOATS_IN_A_LINE):
                prefetch(coming, column)
        own, slopes = values[rows[place]], gradient[place]
        firsts, seconds = moments[rows[place], :width], moments[rows[place], width:]
        for column in range(width):
            slope = slopes[column]
            first = np.float32(FIRST_DECAY) * firsts[column] + np.float32(1 - FIRST_DECAY) * slope + _TINY
            second = np.float32(SECOND_DECAY) * seconds[column] + np.float32(1 - SECOND_DECAY) * slope * slope + _TINY
            firsts[column], seconds[column] = first, second
            own[column] -= step * first / (np.sqrt(second) + np.float32(EPSILON))
