"""Arrow arrays built straight from buffers. `pyarrow.array` would import pandas, which outlasts a small job."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.ragged import Indices, offsets_of

Flags = NDArray[np.bool_]


def _bits(flags: Flags | None) -> pa.Buffer | None:
    return None if flags is None else pa.py_buffer(np.packbits(flags, bitorder="little"))


def numbers(values: np.ndarray, valid: Flags | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_bits(valid), data])


def spans(data: Any, offsets: Indices) -> pa.Array:
    """String i is data[offsets[i]:offsets[i + 1]]."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def strings(values: Sequence[bytes]) -> pa.Array:
    return spans(b"".join(values), offsets_of([len(value) for value in values]))


def lists(items: pa.Array, offsets: Indices, valid: Flags) -> pa.Array:
    buffers = [_bits(valid), pa.py_buffer(offsets.astype(np.int32))]
    return pa.Array.from_buffers(pa.list_(items.type), len(valid), buffers, children=[items])


def floats_of(column: pa.Array) -> NDArray[np.float64]:
    """A column of doubles, with NaN for null."""
    validity, data = column.buffers()
    values = np.frombuffer(data or b"", np.float64, len(column), 8 * column.offset)
    if not column.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[column.offset :][: len(column)]
    return np.where(valid, values, np.nan)
