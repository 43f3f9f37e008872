"""The value that each labelled row has in some other column, such as its language."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.data.examples import Examples
from shallows.data.nesting import with_paths
from shallows.data.records import ReadOptions
from shallows.data.tables import read_table
from shallows.text.fields import as_cells

_MOST_VALUES = 200
_DAY = r"^(\d{4}-\d\d)-\d\d\b.*"


def values_in(column: str, data: Any, options: ReadOptions, examples: Examples) -> np.ndarray:
    """A string for each of the `examples`, which were read from `data`. A date stands for its month."""
    assert examples.columns is not None and examples.source_rows is not None
    expected = (column, *examples.columns.fields, *examples.columns.label)
    table, lines = read_table(data, replace(options, labelled=True, expected=expected))
    table = with_paths(table, [column])
    if column not in table.column_names:
        raise DataError(f"{examples.source}: no column {column!r} for --by. It has {listed(table.column_names)}.")
    cells = as_cells(table[column]).take(np.searchsorted(lines, examples.source_rows)).array
    values = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), _DAY, r"\1")
    if (count := len(values.unique())) > _MOST_VALUES:
        raise DataError(
            f"{examples.source}: {column!r} has {count:,} different values, too many to score apart. "
            "Give --by a column of categories, or of dates written as 2024-12-31."
        )
    return np.array(values.to_pylist(), object)
