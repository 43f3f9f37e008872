"""The value that each labelled row has in some other column, such as its language."""

import numpy as np
import pyarrow.compute as pc

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.data.examples import Examples
from shallows.data.nesting import with_paths
from shallows.data.other_columns import require_rereadable
from shallows.data.tables import gather, numbered_on, read_source
from shallows.text.fields import as_cells

_MOST_VALUES = 200
_DAY = r"^(\d{4}-\d\d)-\d\d\b.*"


def values_in(column: str, examples: Examples) -> np.ndarray:
    """A string for each of the `examples`, whose sources are read again. A date stands for its month."""
    assert examples.intake is not None and examples.source_rows is not None
    sources = [source for source, _ in examples.intake.sources]
    require_rereadable(sources, [column])
    table, lines = gather(numbered_on(map(read_source, sources)), examples.source)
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
