"""A table's text columns to a model's inputs."""

import ast
import re
import unicodedata
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.arrow import integers_of, strings
from shallows.data.cells import decoded, is_list, is_text
from shallows.text.conversion import as_inputs, as_texts
from shallows.text.inputs import Inputs, Texts

QUOTED = r"'(?:[^'\\]|\\.)*'" + r'|"(?:[^"\\]|\\.)*"'
_ITEM = rf"{QUOTED}|[-+]?\d[\d.]*+"
_WRITTEN_LIST = rf"\[\s*+(?:(?:{_ITEM})\s*+,?\s*+)*+\]"


def texts_in(column: pa.ChunkedArray) -> Texts:
    """Lists of tokens are joined by spaces."""
    column = decoded(column)
    if is_list(column.type):
        return as_texts(strings([" ".join(map(str, row or ())) for row in column.to_pylist()]))
    return as_texts(column)


def sentences_in(column: pa.ChunkedArray) -> Inputs:
    return as_inputs(tokens_in(column), "tokens")


def tokens_in(column: pa.ChunkedArray) -> list[list[Any]]:
    """Lists of tokens, lists written out in every cell, or tokens between spaces."""
    rows = [row or [] for row in decoded(column).to_pylist()]
    written = [row if isinstance(row, list) else written_list(str(row)) for row in rows]
    if None in written:
        return [row if isinstance(row, list) else str(row).split() for row in rows]
    return [tokens or [] for tokens in written]


def written_list(cell: str) -> list[str] | None:
    """The items, if it is a list as JSON, Python or NumPy writes one into a CSV cell."""
    return list(map(unquoted, re.findall(_ITEM, cell))) if re.fullmatch(_WRITTEN_LIST, cell.strip()) else None


def unquoted(item: str) -> str:
    if item[0] not in "'\"" or item[-1] != item[0]:
        return item
    with suppress(SyntaxError, ValueError, UnicodeError):
        if "\\" in item:  # JSON writes a character beyond the first plane as two escapes.
            text = ast.literal_eval(item.replace("\\/", "/")).encode("utf-16", "surrogatepass").decode("utf-16")
            return unicodedata.normalize("NFC", text)
    return unicodedata.normalize("NFC", item[1:-1])


def is_blank(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    import pyarrow.compute as pc

    column = decoded(column)
    if is_list(column.type):
        blank = pc.invert(pc.list_value_length(column).cast(pa.bool_()))
    elif is_text(column.type):
        blank = pc.or_(pc.invert(pc.binary_length(column).cast(pa.bool_())), pc.utf8_is_space(column))
    else:
        blank = column.is_null(nan_is_null=True)
    return integers_of(pc.or_kleene(blank, column.is_null()).combine_chunks()) != 0
