"""The CSV files that we write. A cell that a spreadsheet would run as a formula gains an apostrophe.

Other people's apostrophes are text, so reading takes them off only in our own files. Those are known by a habit that
changes no value and that other writers lack: every name in the header is quoted, except the last.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import integers_of, numbers, strings
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.data.cells import decoded, is_text
from shallows.text.inputs import Texts

# A formula that has apostrophes already gets one more, so that it too reads back as it was.
_FORMULA = r"^'*(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"
_OPENINGS = b"'=+-@ \t\n\f\r" + "＝".encode()[:1]
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')
_LABELLING_HINTS = ["guess", "confidence"]


class CsvText(NamedTuple):
    """`escaped` counts the cells that gained an apostrophe."""

    data: pa.Buffer
    escaped: int


def to_csv(table: pa.Table, *, header: bool, delimiter: str = ",") -> CsvText:
    from pyarrow import csv

    counts = []

    def escape(cells: pa.Array) -> pa.Array:
        if (risky := _formulas_in(cells, _OPENINGS, 0)) is None:
            return cells
        counts.append(risky.true_count)
        return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)

    table, sink = _with_cells(table, escape), pa.BufferOutputStream()
    if header:
        sink.write(f"{_header(escape(strings(table.column_names)).to_pylist(), delimiter)}\n".encode())
    options = csv.WriteOptions(include_header=False, delimiter=delimiter)
    with csv.CSVWriter(sink, table.schema, write_options=options) as writer:
        for batch in filter(len, table.to_batches()):  # For an empty one, Arrow writes stale bytes.
            writer.write_batch(batch)
    return CsvText(sink.getvalue(), sum(counts))


def report_escapes(count: int, where: str) -> None:
    if count:
        log.info(f"{where}: put an apostrophe before {counted(count, 'cell')} that a spreadsheet would run.")


def is_ours(head: str, names: Sequence[str], delimiter: str) -> bool:
    """A spreadsheet saves `to_label.csv` again with its own quotes, so that one is known by its last columns."""
    needless = [not _NEEDS_QUOTES.search(name) for name in names]
    signed = any(needless[:-1]) and needless[-1] and head.startswith(_header(names, delimiter))
    return signed or list(names[-2:]) == _LABELLING_HINTS


def unescaped(table: pa.Table) -> pa.Table:
    def unescape(cells: pa.Array) -> pa.Array:
        marked = _formulas_in(cells, b"'", 1)
        return cells if marked is None else pc.if_else(marked, pc.binary_replace_slice(cells, 0, 1, ""), cells)

    return _with_cells(table, unescape).rename_columns(unescape(strings(table.column_names)).to_pylist())


def _header(names: Sequence[str], delimiter: str) -> str:
    cells = ['"' + name.replace('"', '""') + '"' for name in names]
    if len(names) > 1 and not _NEEDS_QUOTES.search(names[-1]):
        cells[-1] = names[-1]
    return delimiter.join(cells)


def _formulas_in(cells: pa.Array, openings: bytes, skipped: int) -> pa.Array | None:
    """Which cells are formulas after so many bytes, if any. Patterns are slow, so the first byte rules most out."""
    texts, is_opening = Texts(cells), np.zeros(256, np.bool_)
    is_opening[list(openings)] = True
    if not len(texts.data):
        return None
    found = is_opening.take(texts.data.take(texts.offsets[:-1], mode="clip"))
    if found.any():
        rest = pc.binary_replace_slice(cells.filter(numbers(found)), 0, skipped, "")
        formulas = pc.and_not(pc.match_substring_regex(rest, _FORMULA), pc.match_substring_regex(rest, _NUMBER))
        found[found] = integers_of(pc.and_kleene(formulas, rest.is_valid())) != 0
    return numbers(found) if found.any() else None


def _with_cells(table: pa.Table, change: Callable[[pa.Array], pa.Array]) -> pa.Table:
    """Change the columns of text."""
    columns = [
        pa.chunked_array(map(change, decoded(column).chunks), pa.large_string()) if _holds_text(column.type) else column
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, table.column_names)


def _holds_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)
