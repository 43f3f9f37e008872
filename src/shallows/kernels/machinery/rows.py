"""Weighted sums of table rows, and their transpose: the inner loops of every shallow model.

Numba's own loop over a narrow row spends more time on bookkeeping than on arithmetic. These walk the ids
once for each stripe of columns, holding that stripe in vector registers.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from shallows.kernels.machinery.simd import I32, I64, Emitter, instruction

_STRIPES = (32, 16, 8, 4, 2, 1)
_FLAGS = ("contract",)


def for_each_stripe(emit: Emitter, width: Any, body: Callable[[Any, int], None], *, overlap: bool = True) -> None:
    """With `overlap`, one stripe that reaches back over finished columns stands in for several narrow ones."""
    build, column = emit.builder, I64(0)
    for lanes in _STRIPES:
        last = build.sub(width, I64(lanes))
        left = build.add(build.sub(width, column), I64((lanes - 1) // 2 if overlap else 0))
        count = build.select(build.icmp_signed("<", last, I64(0)), I64(0), build.udiv(left, I64(lanes)))
        with cgutils.for_range(build, count) as loop:
            body(_least(emit, build.add(column, build.mul(loop.index, I64(lanes))), last), lanes)
        column = _least(emit, build.add(column, build.mul(count, I64(lanes))), width)


def _least(emit: Emitter, one: Any, other: Any) -> Any:
    return emit.builder.select(emit.builder.icmp_signed("<", one, other), one, other)


@contextmanager
def _entries(emit: Emitter, table: Any, ids: Any, weights: Any, column: Any, lanes: int) -> Iterator[Any]:
    """Loop over the ids, giving each one's place in the table and its weight in every lane."""
    build = emit.builder
    with cgutils.for_range(build, ids.nitems) as loop:
        row, weight = (build.extract_element(emit.load(a, loop.index, 1), I32(0)) for a in (ids, weights))
        start = build.mul(build.zext(row, I64), build.extract_value(table.shape, 1))
        yield build.add(start, column), emit.splat(weight, lanes)


@instruction(types.none)
def sum_rows(emit: Emitter, table: Any, first: Any, ids: Any, weights: Any, out: Any) -> None:
    """out[:] = weights @ table[ids, first : first + len(out)], for float32 values and uint32 ids."""
    build = emit.builder

    def stripe(column: Any, lanes: int) -> None:
        zeros = ir.Constant(ir.VectorType(ir.FloatType(), lanes), None)
        # Two totals take turns, so that an addition need not wait for the one before it.
        total, other = (cgutils.alloca_once_value(build, zeros) for _ in range(2))
        with _entries(emit, table, ids, weights, build.add(first, column), lanes) as (place, weight):
            term = build.fmul(emit.load(table, place, lanes), weight, flags=_FLAGS)
            added = build.fadd(build.load(total), term, flags=_FLAGS)
            build.store(build.load(other), total)
            build.store(added, other)
        emit.store(out, column, build.fadd(build.load(total), build.load(other)))

    for_each_stripe(emit, out.nitems, stripe)


@instruction(types.none)
def add_to_rows(emit: Emitter, table: Any, ids: Any, weights: Any, change: Any) -> None:
    """table[ids[i]] += weights[i] * change, for each i in turn."""
    build = emit.builder

    def stripe(column: Any, lanes: int) -> None:
        step = emit.load(change, column, lanes)
        with _entries(emit, table, ids, weights, column, lanes) as (place, weight):
            term = build.fmul(step, weight, flags=_FLAGS)
            emit.store(table, place, build.fadd(emit.load(table, place, lanes), term, flags=_FLAGS))

    for_each_stripe(emit, change.nitems, stripe, overlap=False)
