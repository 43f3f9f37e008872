"""What users pass (lists, arrays, Series, frames, Arrow columns) to checked inputs."""

import re
from collections.abc import Callable
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.ragged import offsets_of
from shallows.base.tasks import Form
from shallows.base.threads import parallel_map
from shallows.text.inputs import BLOCK_BYTES, ROW_BYTES, Fields, Inputs, Pairs, Sentences, Texts

LONGEST_TEXT = 32 << 20  # Bytes. Positions in a folded text then fit in 31 bits.
_EXPECTED = {"text": "one text", "pair": "two texts", "fields": "a record", "tokens": "a list of tokens"}
Result = TypeVar("Result")

_ROW = (tuple, list, np.ndarray)
_SAMPLED_TEXTS = 64
_PART_BYTES = 2 * BLOCK_BYTES
_WORTH_A_THREAD = BLOCK_BYTES // 4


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
    array = _arrow_strings(values)
    texts = Texts(array.fill_null("") if array.null_count else array)
    if texts.offsets[-1] - texts.offsets[0] > LONGEST_TEXT:
        sizes = np.diff(texts.offsets)
        require_short(int(sizes.max()), f"Text {int(sizes.argmax()) + 1}")
    return texts


def as_bytes(text: str) -> bytes:
    data = text.encode("utf-8", "surrogatepass")
    if len(data) > LONGEST_TEXT:
        require_short(len(data), "The text")
    return data


def require_short(size: int, subject: str) -> None:
    if size > LONGEST_TEXT:
        raise DataError(f"{subject} has {size:,} bytes, past the limit of {LONGEST_TEXT >> 20} MiB. Split it.")


def _rows(values: Any) -> Any:
    if isinstance(values, str | bytes | dict | set) or not hasattr(values, "__iter__"):
        raise DataError(f"Expected a list of inputs, but got one {type(values).__name__}. Put it in a list.")
    return values if hasattr(values, "__len__") else list(values)


def columns_in(values: Any, usual: int = 1) -> list[Any]:
    """The columns of a table or of a list of rows, in order. An empty list has the `usual` number."""
    if isinstance(values, pa.Table | pa.RecordBatch):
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


def _arrow_strings(values: Any) -> pa.Array:
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    try:
        if not isinstance(values, pa.Array | pa.ChunkedArray):
            values = pa.array(values, pa.large_string(), from_pandas=True)
        if values.type != pa.large_string():
            values = values.cast(pa.large_string())
    except (pa.ArrowException, UnicodeError) as error:
        return pa.array([_repaired(text, number, error) for number, text in enumerate(values, 1)], pa.large_string())
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _repaired(text: Any, number: int, cause: Exception) -> str:
    """Half of a surrogate pair, as cut-off JSON leaves it, has no UTF-8 and becomes a space."""
    if isinstance(text, str):
        return re.sub("[\ud800-\udfff]", " ", text)
    if text is None or (isinstance(text, float) and text != text):
        return ""
    raise DataError(f"Text {number} is {text!r:.40}, a {type(text).__name__}. Pass strings.") from cause


def _as_sentences(values: Any) -> Sentences:
    rows = values.to_pylist() if isinstance(values, pa.Array | pa.ChunkedArray) else _rows(values)
    sentences = [row.split() if isinstance(row, str) else [] if row is None else _rows(row) for row in rows]
    words = as_texts([word for sentence in sentences for word in sentence])
    return Sentences(words, offsets_of([len(sentence) for sentence in sentences]))


def map_blocks(function: Callable[[Any], Result], values: Any, form: Form, threads: int) -> list[Result]:
    """A long list of texts is converted in parts, so that each copy stays in cache and the threads share the work."""
    if not (form == "text" and isinstance(values, list) and len(values) > _SAMPLED_TEXTS and type(values[0]) is str):
        return parallel_map(lambda block: function(block.read_as(form)), as_inputs(values, form).blocks(), threads)
    step = _texts_in_a_part(values, threads)

    def part(start: int) -> list[Result]:
        return list(map(function, as_texts(values[start : start + step]).blocks(2 * _PART_BYTES)))

    try:
        return list(chain.from_iterable(parallel_map(part, range(0, len(values), step), threads)))
    except DataError:
        as_texts(values)  # Raises again, with the text's place in the whole list.
        raise


def _texts_in_a_part(texts: list[Any], threads: int) -> int:
    """For as many parts as the threads can share evenly."""
    sample = [len(text) for text in texts[:: len(texts) // _SAMPLED_TEXTS] if isinstance(text, str)]
    size = len(texts) * (sum(sample) // len(sample) + ROW_BYTES)
    parts = size // _PART_BYTES + 1
    return -(-len(texts) // (parts + -parts % min(threads, size // _WORTH_A_THREAD or 1)))
