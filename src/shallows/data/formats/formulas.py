"""CSV cells that a spreadsheet would run. They are written after an apostrophe, which reading takes off again."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import integers_of, numbers, strings
from shallows.data.cells import decoded, is_text
from shallows.text.inputs import Texts

# A formula that has apostrophes already gets one more, so that it too reads back as it was.
_FORMULA = r"^'*(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"
_OPENINGS = b"'=+-@ \t\n\f\r" + "＝".encode()[:1]


def inert(table: pa.Table) -> pa.Table:
    """Plain numbers need no apostrophe."""
    return _with_cells(table, _marked)


def restored(table: pa.Table) -> pa.Table:
    return _with_cells(table, _unmarked)


def _marked(cells: pa.Array) -> pa.Array:
    risky = _formulas_in(cells, _OPENINGS, 0)
    return cells if risky is None else pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def _unmarked(cells: pa.Array) -> pa.Array:
    marked = _formulas_in(cells, b"'", 1)
    return cells if marked is None else pc.if_else(marked, pc.binary_replace_slice(cells, 0, 1, ""), cells)


def _formulas_in(cells: pa.Array, openings: bytes, skipped: int) -> pa.Array | None:
    """Which cells are formulas after so many bytes, if any. Patterns are slow, so the first byte rules most out."""
    texts, is_opening = Texts(cells), np.zeros(256, np.bool_)
    is_opening[list(openings)] = True
    if not len(texts.data):
        return None
    found = is_opening[texts.data.take(texts.offsets[:-1], mode="clip")]
    if found.any():
        rest = pc.binary_replace_slice(cells.filter(numbers(found)), 0, skipped, "")
        formulas = pc.and_not(pc.match_substring_regex(rest, _FORMULA), pc.match_substring_regex(rest, _NUMBER))
        found[found] = integers_of(pc.and_kleene(formulas, rest.is_valid())) != 0
    return numbers(found) if found.any() else None


def _with_cells(table: pa.Table, change: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Change the columns of text, and the names."""
    columns = [
        pa.chunked_array(map(change, decoded(column).chunks), pa.large_string()) if _holds_text(column.type) else column
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, change(strings(table.column_names)).to_pylist())


def _holds_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)
