"""A source's first records, and what each of their columns holds: the evidence on which a schema is inferred."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.arrow import numbers
from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import listed
from shallows.base.schema import Names, find_column
from shallows.data import names
from shallows.data.cells import decoded
from shallows.data.nesting import with_paths
from shallows.data.records import Format, Source
from shallows.data.texts import is_blank
from shallows.text.records import fields_of

SAMPLE_BYTES = 64 << 20  # Columns are chosen on this much of a file, so that its text need not fit in memory.
PICK = "shallows_pick"  # The column by which our own to_label.csv is known. It says "hard" or "ordinary".

_FORMATS_WITH_NAMES = (None, "csv", "jsonl", "json", "parquet", "workbook")
_GUESSES = ("prediction", "predictions", "suggestions", "drafts")  # These hold labels that nobody has confirmed.
_MOST_CELLS, _MOST_WORDED_CELLS, _MOST_CELLS_IN_ALL = 2000, 200, 1_000_000
_DEEPEST = 4
# A word, or one character of a script that has no spaces. Ids, numbers and addresses hold none.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|(?<!\S)[^\w\s]*[^\W\d_][^\s\d_/@]*(?!\S)")


@dataclass(frozen=True, eq=False)
class Content:
    """Some filled `cells` from all over a column, and the share of its rows that are `filled`."""

    cells: list[Any]
    filled: float

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(_written(cell)[:1000].strip() for cell in self.cells)

    @property
    def variety(self) -> float:
        """The share of the cells that are distinct."""
        return len(self.values) / max(len(self.cells), 1)

    @cached_property
    def words(self) -> float:
        """The mean number in a filled cell. Only strings, and lists of them, have any."""
        cells = self.cells[:: 1 + len(self.cells) // _MOST_WORDED_CELLS]
        texts = [_written(cell)[:1000] for cell in cells if _is_string(cell)]
        return sum(len(_WORD.findall(text)) for text in texts) / max(len(cells), 1)

    def shown(self) -> str:
        """A few of the values, for a user who must choose."""
        commonest = [value for value, _ in self.values.most_common(2 if self.words >= 4 else 4)]
        shortened = [value if len(value) <= 40 else f"{value[:39]}…" for value in commonest]
        return listed(shortened) + ", …" * (len(self.values) > len(commonest))


@dataclass(frozen=True, eq=False)
class Sample:
    source: Source
    format: Format | None
    table: pa.Table

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def nameless(self) -> bool:
        """Whether the columns' names are ours, as in plain text or a file without a header."""
        own = [name for name in self.table.column_names if name not in self.source.partition]
        return self.format not in _FORMATS_WITH_NAMES or all(names.is_positional(n) or n.isdecimal() for n in own)

    @cached_property
    def contents(self) -> dict[str, Content]:
        """Of each column, and of each field inside one."""
        most = min(_MOST_CELLS, _MOST_CELLS_IN_ALL // max(self.table.num_columns, 1))
        hints = (PICK, "guess", "confidence") if PICK in self.table.column_names else ()
        contents = {
            name: _content(self.table[name][: 0 if name in hints else None], most) for name in self.table.column_names
        }
        for name, outer in list(contents.items()):
            for path, cells in _fields_in(name, outer.cells).items():
                contents.setdefault(path, Content(cells, outer.filled * len(cells) / len(outer.cells)))
        return contents

    @property
    def _first_row(self) -> list[Any]:
        return [column[0].as_py() for column in self.table.columns]

    def first_cells(self, path: str) -> list[Any]:
        table = with_paths(self.table.slice(0, _MOST_CELLS), [path])
        return table[path].to_pylist() if path in table.column_names else [None] * len(table)

    def available(self, paths: Sequence[str | None]) -> Names:
        """The columns' names, and those of `paths` that lie inside one."""
        return tuple(with_paths(self.table, paths).column_names)

    def columns_named(self, option: str, given: Sequence[str]) -> Names:
        """The columns that an option names, or counts from 1."""
        available, found = self.available(list(map(str, given))), []
        for name in map(str, given):
            column = find_column(name, available)
            if column is None and name.isdecimal() and 1 <= int(name) <= self.table.num_columns:
                column = available[int(name) - 1]
            if column is None and self.format == "csv" and self.nameless and name in self._first_row:
                problem = f"{self.name}: {name!r} is in a row that looks like a record."
                raise AmbiguityError(problem, [Choice({"header": True}, "that row names the columns")])
            if column is None:
                raise DataError(
                    f"{self.name}: there is no column {name!r} for {option}. Choose from {listed(available)}."
                )
            found.append(column)
        return tuple(found)


def _content(column: pa.ChunkedArray, most: int) -> Content:
    """Judged on rows from all over the column, since many files are sorted, or labelled only in part."""
    if pa.types.is_temporal(column.type):
        return Content([], 0)
    filled = rows = np.flatnonzero(~is_blank(column))
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    try:
        cells = decoded(column).take(numbers(rows)).to_pylist()
    except (pa.ArrowException, OverflowError, ValueError, KeyError):  # Python lacks such values: no role needs them.
        cells = []
    return Content(cells, len(filled) / max(len(column), 1))


def _fields_in(name: str, cells: list[Any]) -> dict[str, list[Any]]:
    fields = defaultdict(list)
    if name not in _GUESSES and 2 * sum(fields_of(cell) is not None for cell in cells[:50]) > len(cells[:50]):
        for cell in cells:
            for path, value in _inside(name, cell, _DEEPEST):
                fields[path].append(value)
    return fields


def _inside(path: str, cell: Any, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in (fields_of(cell) or {}).items() if depth else ():
        if value not in (None, "", []):
            yield f"{path}.{key}", value
            yield from _inside(f"{path}.{key}", value, depth - 1)


def _is_string(cell: Any) -> bool:
    return isinstance(cell[0] if isinstance(cell, list) and cell else cell, str)


def _written(cell: Any) -> str:
    return " ".join(map(str, cell)) if isinstance(cell, list) else str(cell)
