"""A column's values as JSON text, with no Python work for each record."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from shallows.arrow import between, floats_of, strings
from shallows.bulk.batches import to_json


def concatenated(pieces: Sequence[pa.Array | bytes]) -> pa.Array:
    """Join arrays of strings and constants, element by element."""
    arguments = [_constant(piece) if isinstance(piece, bytes) else piece for piece in pieces]
    return pc.binary_join_element_wise(*arguments, _constant(b""))


def json_text(column: pa.Array) -> pa.Array:
    """For labels, doubles and lists of either."""
    if pa.types.is_float64(column.type):
        return _doubles(floats_of(column))
    if pa.types.is_list(column.type):
        items = pa.LargeListArray.from_arrays(column.offsets.cast(pa.int64()), json_text(column.values))
        text = concatenated([b"[", pc.binary_join(items, _constant(b",")), b"]"])
        return pc.if_else(column.is_valid(), text, _constant(b"null"))
    encoded = column.dictionary_encode(null_encoding="encode")
    return strings([to_json(value).decode() for value in encoded.dictionary.to_pylist()]).take(encoded.indices)


def _doubles(values: np.ndarray) -> pa.Array:
    text = np.frombuffer(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    marks = np.concatenate([[0], np.flatnonzero(text == ord(",")), [len(text) - 1]])[: len(values) + 1]
    return between(text, marks[:-1] + 1, marks[1:])


def _constant(text: bytes) -> pa.Scalar:
    return strings([text.decode()])[0]
