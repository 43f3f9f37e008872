"""CSV cells that a spreadsheet would run. They are written after an apostrophe, which reading takes off again."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import numbers, strings
from shallows.data.cells import decoded, is_text
from shallows.text.inputs import Texts

# A formula that has apostrophes already gets one more, so that it too reads back as it was.
_FORMULA = r"^'*(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"
_OPENINGS = b"'=+-@ \t\n\f\r" + "＝".encode()[:1]


def inert(table: pa.Table) -> pa.Table:
    """Plain numbers need no apostrophe."""
    return _with_cells(table, _OPENINGS, _marked)


def restored(table: pa.Table) -> pa.Table:
    return _with_cells(table, b"'", _unmarked)


def _marked(cells: pa.Array) -> pa.Array:
    return pc.if_else(_is_formula(cells), pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def _unmarked(cells: pa.Array) -> pa.Array:
    rest = pc.binary_replace_slice(cells, 0, 1, "")
    return pc.if_else(_is_formula(rest), rest, cells)


def _is_formula(cells: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER))


def _with_cells(table: pa.Table, openings: bytes, change: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Change the texts and the names that begin with one of the `openings`. Few do, and patterns are slow."""
    is_opening = np.zeros(256, np.bool_)
    is_opening[list(openings)] = True

    def changed(cells: pa.Array) -> pa.Array:
        starts, stops = Texts(cells).offsets[:-1], Texts(cells).offsets[1:]
        chosen = stops > starts
        chosen[chosen] = is_opening[Texts(cells).data[starts[chosen]]]
        if not chosen.any():
            return cells
        return pc.replace_with_mask(cells, numbers(chosen), change(cells.filter(numbers(chosen))))

    columns = [
        pa.chunked_array(map(changed, decoded(column).chunks), pa.large_string())
        if _holds_text(column.type)
        else column
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, changed(strings(table.column_names)).to_pylist())


def _holds_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)
