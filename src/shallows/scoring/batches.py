"""Some records of a file: what the model reads in them, and how they are written back with new columns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from shallows.base.arrow import numbers, without_views
from shallows.base.errors import DataError
from shallows.base.ragged import Indices
from shallows.data.nesting import set_column, with_column, with_paths
from shallows.data.rejects import Reject
from shallows.scoring.json_text import to_json
from shallows.text.inputs import Inputs

Added = dict[str, pa.Array]


class Changes(NamedTuple):
    """What to write of a batch: the `kept` rows (None is all), `only` some fields (if any), and their new columns."""

    added: Added
    kept: Indices | None = None
    only: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class RecordBatch(ABC):
    """`textless` counts the records that lack the text's field. `also` has the inputs of any further models."""

    inputs: Inputs
    rejects: list[Reject]
    textless: int
    also: tuple[Inputs, ...] = field(default=(), kw_only=True)

    @abstractmethod
    def columns(self) -> pa.Table:
        """The records' own fields."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether any record has this field."""

    @abstractmethod
    def column(self, name: str) -> pa.Array:
        """One field, with null where a record lacks it."""

    def table(self, changes: Changes, *, nested: bool) -> pa.Table:
        place = set_column if nested else with_column
        table = pa.schema([]).empty_table() if changes.only else self.columns()
        for name in changes.only:
            table = place(table, name, self.column(name))
        if changes.kept is not None:
            table = without_views(table).take(numbers(changes.kept)).cast(table.schema)
        for name, column in changes.added.items():
            table = place(table, name, column)
        return table

    def json_lines(self, changes: Changes) -> bytes | pa.Buffer:
        try:
            records = self.table(changes, nested=True).to_pylist()
        except (OverflowError, ValueError) as error:
            raise DataError(f"A value cannot be written as JSON ({error}). Write Parquet instead.") from error
        return b"".join([to_json(record) + b"\n" for record in records])


@dataclass(frozen=True, eq=False)
class TableBatch(RecordBatch):
    rows: pa.Table

    def columns(self) -> pa.Table:
        return self.rows

    def has(self, name: str) -> bool:
        return name in with_paths(self.rows, [name]).column_names

    def column(self, name: str) -> pa.Array:
        flat = with_paths(self.rows, [name])
        return flat[name].combine_chunks() if name in flat.column_names else pa.nulls(len(self.rows))


def require_free(names: tuple[str, ...], taken: Any, where: str) -> None:
    for name in names:
        if name in taken:
            raise DataError(
                f"{where}: there is already a column named {name!r}. Give the new one another name in --as or --also."
            )
