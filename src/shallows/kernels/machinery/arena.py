"""Small arrays cut from one block of memory: for one short text, allocating each would take half of the time."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from shallows.kernels.machinery.arrays import OutInts
from shallows.kernels.machinery.compiler import OPTIONS, helper
from shallows.kernels.machinery.pinning import array_at

HEAP = 0  # No arena: each array owns its memory, so it may be returned to Python.
ARENA_WORDS = 1 << 13
_ALIGNMENT = 16


@intrinsic
def _at(_: Any, address: Any, size: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return array_at(context, builder, kind, arguments[0], arguments[1:2])

    return kind(types.int64, types.int64, dtype), generate


@helper
def open_arena(block: OutInts) -> int:
    """An arena whose arrays last until the block is freed or opened again. Its first two words bound what is free."""
    address = np.int64(block.ctypes.data)
    block[0], block[1] = address + _ALIGNMENT, address + 8 * len(block)
    return address


@numba.njit(**OPTIONS, no_cpython_wrapper=True)
def allocate(arena: int, size: int, dtype: Any) -> Any:
    """`np.empty(size, dtype)`, from the arena while that has room."""
    if arena != HEAP:
        free = _at(arena, 2, np.int64)
        array = _at(free[0], size, dtype)
        end = free[0] + (size * array.itemsize + _ALIGNMENT - 1 & -_ALIGNMENT)
        if end <= free[1]:
            free[0] = end
            return array
    return np.empty(size, dtype)
