"""What users pass (lists, arrays, Series, frames, Arrow columns) to checked inputs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from shallows import core
from shallows.base.errors import DataError
from shallows.base.ragged import offsets_of
from shallows.base.tasks import Form
from shallows.base.threads import parallel_map
from shallows.text.inputs import BLOCK_BYTES, ROW_BYTES, Fields, Inputs, Packed, Pairs, Sentences, Table, Texts

LONGEST_TEXT = core.LONGEST_TEXT  # Bytes.
_EXPECTED = {"text": "one text", "pair": "two texts", "fields": "a record", "tokens": "a list of tokens"}
Result = TypeVar("Result")

_ROW = (tuple, list, np.ndarray)
_SAMPLED_TEXTS = 16
_PART_BYTES = 2 * BLOCK_BYTES
_BYTES_ON_ONE_THREAD = 8 * BLOCK_BYTES  # Fewer results to join, and still short enough for Ctrl-C.
_WORTH_A_THREAD = BLOCK_BYTES // 2


def as_inputs(values: Any, form: Form | None = None) -> Inputs:
    """Without `form`, two columns are pairs and any other number are one document. A missing text is an empty one."""
    if isinstance(values, Fields) and form in ("text", "fields"):
        return values
    if isinstance(values, Inputs):
        inputs = values
    elif form == "tokens":
        inputs = _as_sentences(values)
    else:
        texts = tuple(as_texts(column) for column in columns_in(values, 2 if form == "pair" else 1))
        if not texts or (form in ("text", "pair") and len(texts) > 2):
            raise DataError(f"Each row has {len(texts)} values. Pass {_EXPECTED[form or 'text']} in each.")
        inputs = texts[0] if len(texts) == 1 else Pairs(*texts) if len(texts) == 2 else Fields(*texts)
    if form not in (None, "fields", inputs.form):
        raise DataError(f"This model reads {_EXPECTED[str(form)]} in each row, but got {_EXPECTED[inputs.form]}.")
    return inputs


def as_texts(values: Any) -> Texts:
    if isinstance(values, Texts):
        return values
    texts = _pack(values) if isinstance(values, list | tuple | np.ndarray) else _from_column(values)
    if texts.offsets[-1] - texts.offsets[0] > LONGEST_TEXT:
        sizes = np.diff(texts.offsets)
        require_short(int(sizes.max()), f"Text {int(sizes.argmax()) + 1}")
    return texts


def require_short(size: int, subject: str) -> None:
    if size > LONGEST_TEXT:
        raise DataError(f"{subject} has {size:,} bytes, past the limit of {LONGEST_TEXT >> 20} MiB. Split it.")


def is_missing(value: Any) -> bool:
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, Real) and value != value)
    )


def _rows(values: Any) -> Any:
    if isinstance(values, str | bytes | Mapping):
        raise DataError(f"Expected a list of inputs, but got one {type(values).__name__}. Put it in a list.")
    if isinstance(values, set | frozenset) or getattr(values, "ndim", 1) == 0 or not hasattr(values, "__iter__"):
        raise DataError(f"Expected a list of inputs, but got {values!r:.40}. Pass a list of strings.")
    return values if hasattr(values, "__len__") else list(values)


def columns_in(values: Any, usual: int = 1) -> list[Any]:
    """The columns of a table or of a list of rows, in order. An empty list has the `usual` number."""
    if hasattr(values, "num_columns"):  # Arrow's tables.
        return list(values.columns)
    if len(getattr(values, "shape", ())) == 2:
        return list(np.asarray(values, object).T)
    values = _rows(values)
    if len(values) == 0:
        return [[]] * usual
    if not isinstance(next(iter(values)), _ROW):
        return [values]
    rows = list(values)
    if not all(issubclass(kind, _ROW) for kind in set(map(type, rows))) or len(set(map(len, rows))) > 1:
        odd = next(n for n, row in enumerate(rows, 1) if not isinstance(row, _ROW) or len(row) != len(rows[0]))
        raise DataError(f"Row {odd} is unlike the first. Pass as many values in every row.")
    return [list(map(itemgetter(place), rows)) for place in range(len(rows[0]))]


def _pack(values: Any) -> Texts:
    """Half of a surrogate pair, as cut-off JSON leaves it, has no UTF-8 and becomes a space."""
    strings = values.tolist() if isinstance(values, np.ndarray) else list(values)
    try:
        return Texts(Packed(*core.pack_texts(strings)))
    except (TypeError, OverflowError):
        return Texts(Packed(*core.pack_texts([_checked(text, number) for number, text in enumerate(strings, 1)])))


def _checked(text: Any, number: int) -> str:
    if is_missing(text):
        return ""
    if isinstance(text, bytes):
        with suppress(UnicodeError):
            text = text.decode()
    if not isinstance(text, str):
        raise DataError(f"Text {number} is {text!r:.40}, of the type {type(text).__name__}. Pass strings.")
    require_short(len(text.encode(errors="replace")), f"Text {number}")
    return text


def _from_column(values: Any) -> Texts:
    """A Series or an Arrow column, whose bytes often need no copy."""
    try:
        import pyarrow as pa
    except ImportError:
        return _pack(values)
    try:
        column = values.to_arrow() if hasattr(values, "to_arrow") else values
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column, pa.large_string(), from_pandas=True)
        if column.type != pa.large_string():
            column = column.cast(pa.large_string())
    except (pa.ArrowException, UnicodeError):
        return _pack(values.to_pylist() if hasattr(values, "to_pylist") else values)
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return Texts(column.fill_null("") if column.null_count else column)


def _as_sentences(values: Any) -> Sentences:
    rows = values.to_pylist() if hasattr(values, "to_pylist") else _rows(values)
    sentences = [row.split() if isinstance(row, str) else [] if row is None else _rows(row) for row in rows]
    words = as_texts([word for sentence in sentences for word in sentence])
    return Sentences(words, offsets_of([len(sentence) for sentence in sentences]))


def map_blocks(function: Callable[[Any], Result], values: Any, form: Form, threads: int) -> list[Result]:
    """`function` gets each block as a scorer of this form reads it."""
    return parallel_map(lambda block: function(block.read_as(form)), as_inputs(values, form).blocks(), threads)


def map_tables(function: Callable[[Table], Result], values: Any, form: Form, threads: int) -> list[Result]:
    """`function` gets each part as the core takes it. A list of strings is read where it lies."""
    if form == "text" and type(values) is list and values and type(values[0]) is str:
        # The core refuses what is not a plain string, and the conversion below then says why.
        with suppress(TypeError, OverflowError):
            step = _texts_in_a_part(values, threads)
            if step >= len(values):
                return [function(((values,), ()))]
            starts = range(0, len(values), step)
            return parallel_map(lambda start: function(((values[start : start + step],), ())), starts, threads)
    blocks = as_inputs(values, form).blocks(_BYTES_ON_ONE_THREAD if threads == 1 else BLOCK_BYTES)
    return parallel_map(lambda block: function(block.table), blocks, threads)


def _texts_in_a_part(texts: list[Any], threads: int) -> int:
    """For as many parts as the threads can share evenly."""
    sample = [len(text) for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1] if type(text) is str]
    size = len(texts) * (sum(sample) // len(sample) + ROW_BYTES)
    parts = size // _PART_BYTES + 1
    return -(-len(texts) // (parts + -parts % min(threads, size // _WORTH_A_THREAD or 1)))
