"""Named tuples of arrays and numbers, as single arguments of a kernel."""

from collections.abc import Sequence
from itertools import count, islice
from typing import Any, NoReturn, TypeVar, get_type_hints

import numpy as np
from numba import typeof, types
from numba.extending import intrinsic

from shallows.kernels.machinery.simd import I64

Record = TypeVar("Record", bound=tuple[Any, ...])

_WORDS = 3  # For each pinned field: its value or its address, then its shape.


def record_type(record: type) -> types.Type:
    """Numba's type for a NamedTuple whose fields are annotated with `int` and `kernels.arrays`."""
    hints = get_type_hints(record, include_extras=True).values()
    return types.NamedTuple([types.int64 if hint is int else hint.__metadata__[0] for hint in hints], record)


def sealed(record: Record) -> Record:
    """The record with read-only arrays: inside a tuple, Numba matches types exactly."""
    fields = [field.view() if isinstance(field, np.ndarray) else int(field) for field in record]
    for field in fields:
        if isinstance(field, np.ndarray):
            field.flags.writeable = False
    return type(record)(*fields)


class Pinned:
    """Records that a kernel finds by `address`, through `unpinner`, for as long as this object lives.

    Numba checks, unpacks and reference-counts every array on every call, which costs more than scoring a sentence.
    Here they are checked once.
    """

    def __init__(self, *records: tuple[Any, ...]) -> None:
        for record in records:
            if typeof(record) != record_type(type(record)):
                raise TypeError(f"A {type(record).__name__} does not match its annotations.")
        self._records = records
        self._fields = np.array([_pin(field) for record in records for field in record], np.int64)
        self.address = self._fields.ctypes.data

    def __reduce__(self) -> NoReturn:
        raise TypeError("Addresses mean nothing in another process.")


def _pin(field: np.ndarray | int) -> tuple[int, ...]:
    return (field.ctypes.data, *field.shape, 0)[:_WORDS] if isinstance(field, np.ndarray) else (field, 0, 0)


def array_at(context: Any, builder: Any, kind: Any, address: Any, shape: Sequence[Any]) -> Any:
    """Emit an array of one or two dimensions that does not own its memory."""
    from numba.np.arrayobj import populate_array  # Slow to import, and needed only to compile.

    array = context.make_array(kind)(context, builder)
    size = I64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [builder.mul(shape[-1], size), size][-kind.ndim :]
    data = builder.inttoptr(address, array.data.type)
    return populate_array(array, data, shape[: kind.ndim], strides, size, None)._getvalue()


def unpinner(*records: type) -> Any:
    """A function by which a kernel turns `Pinned.address` back into records of these types."""
    result = types.Tuple([record_type(record) for record in records])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields = builder.inttoptr(arguments[0], I64.as_pointer())
        words = (builder.load(builder.gep(fields, [I64(place)])) for place in count())

        def field(kind: Any) -> Any:
            first, *shape = islice(words, _WORDS)
            return array_at(context, builder, kind, first, shape) if isinstance(kind, types.Array) else first

        values = [context.make_tuple(builder, record, list(map(field, record))) for record in result]
        return context.make_tuple(builder, result, values)

    @intrinsic
    def unpin(_: Any, address: Any) -> Any:
        return result(address), generate

    return unpin
