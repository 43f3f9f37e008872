"""Checking values against the annotations of a dataclass: a recipe's settings, or the fields in a model's file."""

import dataclasses
import math
import os
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np


@dataclass(frozen=True)
class Between:
    """The allowed range of a number, in its annotation."""

    low: float
    high: float = math.inf


def _field_types(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


field_types: Callable[[Any], dict[str, Any]] = cache(_field_types)


def coerce(value: Any, hint: Any) -> Any:
    """`value` as a plain Python value of the annotated type, or ValueError."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    value = value.item() if isinstance(value, np.generic) else value
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if origin in (typing.Union, types.UnionType):
        for option in sorted(arguments, key=lambda option: option is not type(value)):
            try:
                return coerce(value, option)
            except ValueError:
                continue
    elif origin is Annotated:
        number = coerce(value, arguments[0])
        if not isinstance(value, bool) and arguments[1].low <= number <= arguments[1].high:
            return number
    elif origin is Literal:
        if isinstance(value, str) and value in arguments:
            return value
    elif origin is tuple:
        if isinstance(value, tuple | list):
            hints = arguments[:1] * len(value) if arguments[-1] is Ellipsis else arguments
            return tuple(coerce(item, own) for item, own in zip(value, hints, strict=True))
    elif origin is dict:
        if isinstance(value, Mapping):
            return {coerce(key, arguments[0]): coerce(item, arguments[1]) for key, item in value.items()}
    elif getattr(origin, "__name__", "").lower() == "ndarray":
        scalar = (typing.get_args(arguments[-1]) or arguments)[0]
        if isinstance(value, np.ndarray) and np.issubdtype(value.dtype, scalar):
            return value
    elif hint is float and isinstance(value, int):
        return float(value)
    elif hint is Any or isinstance(value, origin or hint):
        return value
    raise ValueError(value)


def in_words(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(in_words, arguments))
    if origin is Annotated:
        low, high = arguments[1].low, arguments[1].high
        start = "above 0" if 0 < low < 1e-20 else f"from {low:g}"
        return f"{in_words(arguments[0])} {start}{f' to {high:g}' if high < 1e20 else ''}"
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if origin is tuple:
        return f"{'several' if arguments[-1] is Ellipsis else len(arguments)} values, each {in_words(arguments[0])}"
    names = {int: "a whole number", float: "a number", bool: "true or false", str: "a string", type(None): "None"}
    return names.get(hint, f"a {(origin or hint).__name__}")
