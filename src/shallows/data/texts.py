"""A table's text columns to a model's inputs."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.base.arrow import integers_of, strings
from shallows.data.cells import decoded, is_list, is_text
from shallows.data.labels import written_lists
from shallows.text.conversion import as_inputs, as_texts
from shallows.text.inputs import Inputs, Texts


def texts_in(column: pa.ChunkedArray) -> Texts:
    """Lists of tokens are joined by spaces."""
    column = decoded(column)
    if is_list(column.type):
        return as_texts(strings([" ".join(map(str, row or ())) for row in column.to_pylist()]))
    return as_texts(column)


def sentences_in(column: pa.ChunkedArray) -> Inputs:
    """Lists of tokens, lists written out in cells, or tokens between spaces."""
    rows = [row or None for row in decoded(column).to_pylist()]
    return as_inputs(written_lists(rows) or rows, "tokens")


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
