"""A column's values as JSON text, with no Python work for each record."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from shallows.bulk.batches import to_json
from shallows.bulk.columns import floats_of, numbers, spans, strings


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
    return strings([to_json(value) for value in encoded.dictionary.to_pylist()]).take(encoded.indices)


def between(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
    """The strings data[starts[i]:stops[i]], which are in order and do not overlap."""
    bounds = np.append(np.stack([starts, stops], axis=1), len(data))
    return spans(data, bounds).take(numbers(np.arange(0, 2 * len(starts), 2)))


def _doubles(values: np.ndarray) -> pa.Array:
    text = np.frombuffer(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    marks = np.concatenate([[0], np.flatnonzero(text == ord(",")), [len(text) - 1]])[: len(values) + 1]
    return between(text, marks[:-1] + 1, marks[1:])


def _constant(text: bytes) -> pa.Scalar:
    return strings([text])[0]
