"""Named tuples of arrays and numbers, as single arguments of a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import numpy as np
from numba import types

from shallows.kernels.compiler import Kernel, Result

Record = TypeVar("Record", bound=tuple[Any, ...])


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


def unchecked(function: Kernel[Any, Result]) -> Callable[..., Result]:
    """The kernel's machine code, without the check of argument types that costs as much as a short text.

    The caller must pass arguments of exactly the annotated types, all by position.
    """
    dispatcher: Any = function.compiled
    return dispatcher.get_overload(dispatcher.signatures[0])
