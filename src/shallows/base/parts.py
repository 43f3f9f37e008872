"""The pieces that a model is made of, and their description as JSON plus named arrays.

A part is a frozen dataclass whose fields are parts, arrays, tuples, string-keyed dicts and JSON scalars.
Its kind and its field names are the file format: never rename one, and give any new field a default.
Files are untrusted, so `__post_init__` must `require` whatever a kernel would otherwise assume.
"""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from shallows.base.annotations import coerce, field_types

Arrays = dict[str, np.ndarray]


class UnknownPartError(ValueError):
    """The description names a kind or a field that this release does not have."""


class Part:
    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            Part.kinds[kind] = cls

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone; what was cached beside them is rebuilt."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]


def require(condition: object, expectation: str) -> None:
    if not condition:
        raise ValueError(f"expected {expectation}")


def require_shape(name: str, array: np.ndarray, *shape: int | None) -> None:
    """None allows any length."""
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits and array.flags.c_contiguous, f"{name} to be contiguous with shape {shape}, not {array.shape}")


def map_parts(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with `change` applied to each part, innermost first. Only what holds a changed part is rebuilt."""
    if isinstance(value, tuple):
        items = tuple(map_parts(item, change) for item in value)
        return value if all(map(operator.is_, items, value)) else items
    if not isinstance(value, Part):
        return value
    fields = value.__getstate__()
    old = tuple(fields.values())
    new = map_parts(old, change)
    return change(value if new is old else type(value)(**dict(zip(fields, new, strict=True))))


def parts_in(value: Any) -> list[Part]:
    """Innermost first, as `map_parts` meets them."""
    if isinstance(value, Part):
        return [*parts_in(tuple(value.__getstate__().values())), value]
    return [part for item in value for part in parts_in(item)] if isinstance(value, tuple) else []


def describe(value: Any, name: str, arrays: Arrays) -> Any:
    """JSON for `value`. Its arrays are added to `arrays`, each once, under their path from `name`."""
    if isinstance(value, np.ndarray):
        name = next((known for known, array in arrays.items() if array is value), name)
        arrays[name] = value
        return {"array": name}
    if isinstance(value, Part):
        return {"kind": value.kind, "fields": describe(value.__getstate__(), name, arrays)["items"]}
    if isinstance(value, dict):
        return {"items": {key: describe(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [describe(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def rebuild(description: Any, arrays: Arrays) -> Any:
    """The inverse of `describe`. It builds registered parts only, so a file can run no code."""
    match description:
        case {"array": str(name)}:
            return arrays[name]
        case {"items": dict(items)}:
            return {key: rebuild(item, arrays) for key, item in items.items()}
        case {"kind": str(kind), "fields": dict(fields)}:
            return _build(kind, rebuild({"items": fields}, arrays))
        case list():
            return tuple(rebuild(item, arrays) for item in description)
    require(not isinstance(description, dict), "a part, an array or items")
    return description


def _build(kind: str, fields: dict[str, Any]) -> Part:
    if kind not in Part.kinds:
        raise UnknownPartError(f"a part of kind {kind!r}")
    hints = field_types(Part.kinds[kind])
    for name, value in fields.items():
        if name not in hints:
            raise UnknownPartError(f"a field {name!r} in a part of kind {kind!r}")
        try:
            coerce(value, hints[name])
        except ValueError:
            raise ValueError(f"expected another type for {kind}.{name}") from None
    return Part.kinds[kind](**fields)
