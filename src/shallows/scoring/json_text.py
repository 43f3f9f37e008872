"""Columns as JSON text, one string for each row, without a Python object for each."""

import base64
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import Flags, between, floats_of, numbers, strings

Piece: TypeAlias = pa.Array | bytes  # A string for each row, or one for all.


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_as_text)


def _as_text(value: Any) -> str:
    """Parquet holds kinds of value that JSON lacks."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def json_text(column: pa.Array) -> pa.Array:
    """For labels, doubles and lists of either."""
    if pa.types.is_float64(column.type):
        return _doubles(floats_of(column))
    if pa.types.is_list(column.type):
        items = pa.LargeListArray.from_arrays(column.offsets.cast(pa.int64()), json_text(column.values))
        text = concatenated([b"[", pc.binary_join(items, _operand(b",")), b"]"])
        return pc.if_else(column.is_valid(), text, _operand(b"null"))
    encoded = column.dictionary_encode(null_encoding="encode")
    return strings([to_json(value).decode() for value in encoded.dictionary.to_pylist()]).take(encoded.indices)


def _doubles(values: np.ndarray) -> pa.Array:
    text = np.frombuffer(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    marks = np.concatenate([[0], np.flatnonzero(text == ord(",")), [len(text) - 1]])[: len(values) + 1]
    return between(text, marks[:-1] + 1, marks[1:])


def concatenated(pieces: Sequence[Piece]) -> pa.Array:
    return pc.binary_join_element_wise(*map(_operand, pieces), _operand(b""))


def either(flags: Flags, chosen: Piece, other: Piece) -> pa.Array:
    return pc.if_else(numbers(flags), _operand(chosen), _operand(other))


def _operand(piece: Piece) -> pa.Array | pa.Scalar:
    return strings([piece.decode()])[0] if isinstance(piece, bytes) else piece
