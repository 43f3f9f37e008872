"""Array annotations from which `kernel` reads its one signature.

All are C-contiguous. `Out` marks the arrays that a kernel writes; the rest may be read-only.
"""

from typing import Annotated

import numpy as np
from numba import types
from numpy.typing import NDArray


def array_type(dtype: types.Type, dimensions: int = 1, *, written: bool = False) -> types.Array:
    return types.Array(dtype, dimensions, "C", readonly=not written)


Bytes = Annotated[NDArray[np.uint8], array_type(types.uint8)]
Flags = Annotated[NDArray[np.bool_], array_type(types.boolean)]
Ids = Annotated[NDArray[np.uint32], array_type(types.uint32)]
Keys = Annotated[NDArray[np.uint64], array_type(types.uint64)]
Ints = Annotated[NDArray[np.int64], array_type(types.int64)]
Floats = Annotated[NDArray[np.float32], array_type(types.float32)]
Matrix = Annotated[NDArray[np.float32], array_type(types.float32, 2)]

OutBytes = Annotated[NDArray[np.uint8], array_type(types.uint8, written=True)]
OutFlags = Annotated[NDArray[np.bool_], array_type(types.boolean, written=True)]
OutIds = Annotated[NDArray[np.uint32], array_type(types.uint32, written=True)]
OutKeys = Annotated[NDArray[np.uint64], array_type(types.uint64, written=True)]
OutInts = Annotated[NDArray[np.int64], array_type(types.int64, written=True)]
OutFloats = Annotated[NDArray[np.float32], array_type(types.float32, written=True)]
OutMatrix = Annotated[NDArray[np.float32], array_type(types.float32, 2, written=True)]

# A Python `bytes` object, passed as it is: wrapping it in an array costs as much as scoring a short text.
RawBytes = Annotated[bytes, types.Bytes(types.uint8, 1, "C", readonly=True)]
