"""Arrow arrays to and from buffers. `pyarrow.array` and `to_numpy` would import pandas, which outlasts a small job."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.ragged import Indices, offsets_of

Flags = NDArray[np.bool_]


def _bits(flags: Flags | None) -> pa.Buffer | None:
    return None if flags is None else pa.py_buffer(np.packbits(flags, bitorder="little"))


def numbers(values: np.ndarray, valid: Flags | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_bits(valid), data])


def spans(data: Any, offsets: NDArray[np.integer]) -> pa.Array:
    """String i is data[offsets[i]:offsets[i + 1]]. Nothing checks that they are UTF-8."""
    bounds = np.ascontiguousarray(offsets, np.int64)
    return pa.LargeStringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data))


def between(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """The strings data[starts[i]:stops[i]], which are in order and do not overlap."""
    bounds = np.append(np.stack([starts, stops], axis=1), len(data))
    return spans(data, bounds).take(numbers(np.arange(0, 2 * len(starts), 2)))


def strings(values: Iterable[str]) -> pa.Array:
    encoded = list(map(str.encode, values))
    return spans(b"".join(encoded), offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded))))


def lists(items: pa.Array, offsets: Indices, valid: Flags) -> pa.Array:
    buffers = [_bits(valid), pa.py_buffer(offsets.astype(np.int32))]
    return pa.Array.from_buffers(pa.list_(items.type), len(valid), buffers, children=[items])


def integers_of(column: pa.Array) -> Indices:
    """A column without nulls."""
    wide = column.cast(pa.int64())
    return np.frombuffer(wide.buffers()[1] or b"", np.int64, len(wide), 8 * wide.offset)


def floats_of(column: pa.Array) -> NDArray[np.float64]:
    """A column of doubles, with NaN for null."""
    validity, data = column.buffers()
    values = np.frombuffer(data or b"", np.float64, len(column), 8 * column.offset)
    if not column.null_count:
        return values
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[column.offset :][: len(column)]
    return np.where(valid, values, np.nan)


def without_views(table: pa.Table) -> pa.Table:
    """Arrow cannot yet pick rows from string views, or write them as CSV."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return retyped(table, lambda kind: plain.get(kind, kind)) if "_view" in str(table.schema.types) else table


def retyped(table: pa.Table, change: Callable[[pa.DataType], pa.DataType]) -> pa.Table:
    """Cast the plain values, however deep they lie in lists and objects."""
    return table.cast(pa.schema([_retyped(field, change) for field in table.schema], table.schema.metadata))


def _retyped(field: pa.Field, change: Callable[[pa.DataType], pa.DataType]) -> pa.Field:
    kind = field.type
    inner = [_retyped(kind.field(place), change) for place in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        kind = pa.struct(inner)
    elif pa.types.is_map(kind):
        kind = pa.map_(*inner[0].type)
    elif pa.types.is_fixed_size_list(kind):
        kind = pa.list_(*inner, kind.list_size)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = (pa.list_ if pa.types.is_list(kind) else pa.large_list)(*inner)
    elif not isinstance(kind, pa.BaseExtensionType):
        kind = change(kind)
    return field.with_type(kind)
