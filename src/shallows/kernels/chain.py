"""A linear-chain CRF: forward-backward and Viterbi over given emissions.

`transitions[i, j]` scores tag j after tag i. Its last row starts a sentence, and its last column ends one.
Working rows are padded to whole vectors; the transitions into and out of the padding are impossible.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from shallows.kernels.machinery.arrays import Floats, Ids, Ints, Matrix, OutFloats, OutIds, OutMatrix
from shallows.kernels.machinery.compiler import helper, kernel
from shallows.kernels.machinery.rows import add_to_rows, sum_rows
from shallows.kernels.machinery.simd import I32, I64, Emitter, instruction

LANES = 8
# The scaled recursions stay within float32 if no factor is below exp(-30) of its largest rival.
_FLOOR = -30.0
_FUSED = ("contract",)


@instruction(types.none)
def _best_sums(emit: Emitter, table: Any, previous: Any, out: Any) -> None:
    """out[j] += the maximum over i of previous[i] + table[i, j], for a table of whole vectors."""
    build = emit.builder
    with cgutils.for_range(build, build.udiv(out.nitems, I64(LANES))) as stripe:
        column = build.mul(stripe.index, I64(LANES))
        best = cgutils.alloca_once_value(build, emit.splat(ir.FloatType()(-np.inf), LANES))
        with cgutils.for_range(build, previous.nitems) as loop:
            score = emit.splat(build.extract_element(emit.load(previous, loop.index, 1), I32(0)), LANES)
            total = build.fadd(score, emit.load(table, build.add(column, build.mul(loop.index, out.nitems)), LANES))
            build.store(build.select(build.fcmp_ordered(">", total, build.load(best)), total, build.load(best)), best)
        emit.store(out, column, build.fadd(build.load(best), emit.load(out, column, LANES)))


@instruction(types.none)
def _exponentiate(emit: Emitter, values: Any) -> None:
    """In place, for whole vectors of values up to zero: Taylor's series at x / 32, squared five times."""
    build = emit.builder

    def constant(value: float) -> Any:
        return emit.splat(ir.FloatType()(value), LANES)

    with cgutils.for_range_slice(build, I64(0), values.nitems, I64(LANES)) as (index, _):
        x = emit.load(values, index, LANES)
        x = build.select(build.fcmp_ordered("<", x, constant(_FLOOR)), constant(_FLOOR), x)
        x, y = build.fmul(x, constant(1 / 32)), constant(0)
        for power in range(8, -1, -1):
            y = build.fadd(build.fmul(y, x, flags=_FUSED), constant(1 / math.factorial(power)), flags=_FUSED)
        for _ in range(5):
            y = build.fmul(y, y)
        emit.store(values, index, y)


@helper
def _lay_out_steps(transitions: Matrix, steps: OutMatrix) -> float:
    """Write exp(transitions - top) as two stacks of tags + 1 rows, and return top.

    The first has a row from each tag and from the start; the second, a row into each tag and into the end.
    """
    tags, top = len(transitions) - 1, transitions[0, 0]
    for before in range(tags + 1):
        for after in range(tags + 1):
            top = max(top, transitions[before, after])
    for row in range(tags + 1):
        for tag in range(tags):
            steps[row, tag], steps[tags + 1 + row, tag] = transitions[row, tag] - top, transitions[tag, row] - top
    _exponentiate(steps)
    for row in range(len(steps)):
        for padding in range(tags, steps.shape[1]):
            steps[row, padding] = 0.0
    return top


@helper
def _normalised_product(row: OutFloats, factors: Floats) -> np.float32:
    total = np.float32(0.0)
    for tag in range(len(row)):
        row[tag] *= factors[tag]
        total += row[tag]
    inverse = np.float32(1.0) / total
    for tag in range(len(row)):
        row[tag] *= inverse
    return total


@helper
def _forward_backward(
    scores: OutMatrix, steps: Matrix, every_tag: Ids, work: OutMatrix, weight: float, pairs: OutMatrix
) -> float:
    """Turn one sentence's emissions into marginals, in place, and return its log partition under `steps`.

    `work` has two rows more than the sentence. Unless `weight` is zero, `pairs` gains weight times the
    expected count of each transition, divided by that transition's step.
    """
    length, tags, width = len(scores), len(every_tag), scores.shape[1]
    log_total = 0.0
    for token in range(length):
        top = scores[token, 0]
        for tag in range(tags):
            top = max(top, scores[token, tag])
        for tag in range(width):
            scores[token, tag] = min(scores[token, tag] - top, np.float32(0.0))
        log_total += top
    _exponentiate(scores)
    for tag in range(width):
        work[0, tag] = steps[tags, tag]
    for token in range(length):
        if token:
            sum_rows(steps, 0, every_tag, work[token - 1], work[token])
        log_total += np.log(_normalised_product(work[token], scores[token]))
    behind, ahead, closing = work[length], work[length + 1], np.float32(0.0)
    for tag in range(width):
        behind[tag] = steps[2 * tags + 1, tag]
        closing += behind[tag] * work[length - 1, tag]
    inverse = np.float32(1.0) / closing
    for token in range(length - 1, -1, -1):
        for tag in range(width):
            behind[tag] *= inverse
            ahead[tag] = behind[tag] * scores[token, tag]
            scores[token, tag] = behind[tag] * work[token, tag]
        if token:
            sum_rows(steps[tags + 1 :], 0, every_tag, ahead, behind)
            total = np.float32(0.0)
            for tag in range(width):
                total += behind[tag] * work[token - 1, tag]
            inverse = np.float32(1.0) / total
            if weight:
                for tag in range(width):
                    ahead[tag] *= np.float32(weight) * inverse
                add_to_rows(pairs, every_tag, work[token - 1], ahead)
    return log_total + np.log(closing)


@kernel
def chain_gradient(
    emissions: Matrix,
    offsets: Ints,
    tags: Ints,
    weights: Floats,
    transitions: Matrix,
    emission_gradient: OutMatrix,
    transition_gradient: OutMatrix,
) -> float:
    """Σ weight · -ln p(tags) over sentences, and its gradients, which overwrite the last two arguments.

    Sentence i is rows offsets[i]:offsets[i + 1] of `emissions` and `tags`. Emissions may have spare columns.
    """
    count = len(transitions) - 1
    steps, pairs, scores, work, every_tag = _scratch(count, offsets)
    top, loss = _lay_out_steps(transitions, steps), 0.0
    for before in range(count + 1):
        for after in range(count + 1):
            transition_gradient[before, after] = 0.0
    for sentence in range(len(offsets) - 1):
        start, length, weight = offsets[sentence], offsets[sentence + 1] - offsets[sentence], weights[sentence]
        if length == 0:
            continue
        _copy_rows(emissions[start : start + length], count, scores)
        surprise = _forward_backward(scores[:length], steps, every_tag, work, weight, pairs) + top * (length + 1)
        before = count
        for token in range(length):
            for tag in range(count):
                emission_gradient[start + token, tag] = weight * scores[token, tag]
            tag = tags[start + token]
            surprise -= transitions[before, tag] + emissions[start + token, tag]
            emission_gradient[start + token, tag] -= weight
            transition_gradient[before, tag] -= weight
            before = tag
        loss += weight * (surprise - transitions[before, count])
        transition_gradient[before, count] -= weight
        for tag in range(count):
            transition_gradient[count, tag] += weight * scores[0, tag]
            transition_gradient[tag, count] += weight * scores[length - 1, tag]
    for before in range(count):
        for after in range(count):
            transition_gradient[before, after] += pairs[before, after] * steps[before, after]
    return loss


@kernel
def decode_chains(emissions: Matrix, offsets: Ints, transitions: Matrix) -> Matrix:
    """For each token: every tag's marginal probability, then its tag on the sentence's best path."""
    count = len(transitions) - 1
    steps, moves, scores, work, every_tag = _scratch(count, offsets)
    _lay_out_steps(transitions, steps)
    _copy_rows(transitions[:count], count, moves)
    decoded = np.empty((len(emissions), count + 1), np.float32)
    for sentence in range(len(offsets) - 1):
        start, length = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        if length == 0:
            continue
        own, out = emissions[start : start + length], decoded[start : start + length]
        _copy_rows(own, count, scores)
        _viterbi(scores[:length], transitions, moves, out)
        _copy_rows(own, count, scores)
        _forward_backward(scores[:length], steps, every_tag, work, 0.0, moves)
        _copy_rows(scores[:length], count, out)
    return decoded


@helper
def _viterbi(scores: OutMatrix, transitions: Matrix, moves: Matrix, out: OutMatrix) -> None:
    """Write the best path to the last column of `out`. Finding each step again is cheaper than noting them all."""
    count = after = len(moves)
    for tag in range(count):
        scores[0, tag] += transitions[count, tag]
    for token in range(1, len(scores)):
        _best_sums(moves, scores[token - 1][:count], scores[token])
    for token in range(len(scores) - 1, -1, -1):
        best, top = 0, scores[token, 0] + transitions[0, after]
        for tag in range(count):
            total = scores[token, tag] + transitions[tag, after]
            best, top = (tag, total) if total > top else (best, top)
        out[token, count] = after = best


@helper
def _copy_rows(source: Matrix, columns: int, target: OutMatrix) -> None:
    for row in range(len(source)):
        for column in range(columns):
            target[row, column] = source[row, column]


@kernel
def _scratch(count: int, offsets: Ints) -> tuple[OutMatrix, OutMatrix, OutMatrix, OutMatrix, OutIds]:
    """Zeroed room for the steps, a square of tags, and the longest sentence twice; and the tags in order."""
    longest, every_tag = 0, np.empty(count, np.uint32)
    for sentence in range(len(offsets) - 1):
        longest = max(longest, offsets[sentence + 1] - offsets[sentence])
    for tag in range(count):
        every_tag[tag] = tag
    square, sentences = 2 * count + 2, 3 * count + 2
    room = np.zeros((sentences + 2 * longest + 2, -(-count // LANES) * LANES), np.float32)
    middle = sentences + longest
    return room[:square], room[square:sentences], room[sentences:middle], room[middle:], every_tag
