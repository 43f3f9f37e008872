"""Pooling a text's rows, and the gradients of that. The mean's forward pass is `bag.pool_bags`."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from shallows.kernels.machinery.arrays import Floats, Ids, Ints, Matrix, OutIds, OutMatrix
from shallows.kernels.machinery.compiler import kernel
from shallows.kernels.machinery.rows import add_to_rows, for_each_stripe
from shallows.kernels.machinery.simd import I32, I64, Emitter, instruction


@kernel
def spread_sums(ids: Ids, weights: Floats, offsets: Ints, gradient: Matrix, table_gradient: OutMatrix) -> None:
    """Add each text's gradient to its rows, each by its weight."""
    for text in range(len(gradient)):
        start, stop = offsets[text], offsets[text + 1]
        add_to_rows(table_gradient, ids[start:stop], weights[start:stop], gradient[text])


@instruction(types.none)
def _best_window(emit: Emitter, table: Any, ids: Any, size: Any, best: Any, winners: Any) -> None:
    """In each column, the largest sum of `size` (1 to len(ids)) consecutive rows, and where it first starts."""
    build = emit.builder

    def stripe(column: Any, lanes: int) -> None:
        def row(place: Any) -> Any:
            number = build.zext(build.extract_element(emit.load(ids, place, 1), I32(0)), I64)
            return emit.load(table, build.add(build.mul(number, best.nitems), column), lanes)

        top = cgutils.alloca_once_value(build, emit.splat(ir.FloatType()(-math.inf), lanes))
        winner = cgutils.alloca_once_value(build, emit.splat(I32(0), lanes))
        with cgutils.for_range(build, build.add(build.sub(ids.nitems, size), I64(1))) as start:
            total = cgutils.alloca_once_value(build, row(start.index))
            with cgutils.for_range(build, size, I64(1)) as member:
                build.store(build.fadd(build.load(total), row(build.add(start.index, member.index))), total)
            larger = build.fcmp_ordered(">", build.load(total), build.load(top))
            place = emit.splat(build.trunc(start.index, I32), lanes)
            build.store(build.select(larger, build.load(total), build.load(top)), top)
            build.store(build.select(larger, place, build.load(winner)), winner)
        emit.store(best, column, build.load(top))
        emit.store(winners, column, build.load(winner))

    for_each_stripe(emit, best.nitems, stripe)


@kernel
def pool_windows(ids: Ids, offsets: Ints, table: Matrix, window: int, pooled: OutMatrix, winners: OutIds) -> None:
    """For each text and dimension, the largest mean of `window` consecutive rows, and where it first starts.

    `winners` is flat, and an empty text's results are left alone. A text shorter than the window is one window.
    """
    width = table.shape[1]
    for text in range(len(pooled)):
        rows, best = ids[offsets[text] : offsets[text + 1]], pooled[text]
        size = min(window, len(rows))
        if size:
            _best_window(table, rows, size, best, winners[text * width :])
            for dimension in range(width):
                best[dimension] /= np.float32(size)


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
