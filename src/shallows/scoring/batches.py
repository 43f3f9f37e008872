"""Some records of a file: what the model reads in them, and how they are written back with new columns."""

import base64
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
import pyarrow as pa

from shallows.base.arrow import Flags, numbers
from shallows.base.errors import DataError
from shallows.data.nesting import set_column, with_column
from shallows.text.inputs import Inputs

Added = dict[str, pa.Array]


class Reject(NamedTuple):
    """A record that cannot be read, as a line of the rejects file has it."""

    file: str
    line: int
    error: str
    record: str

    def as_error(self) -> DataError:
        return DataError(f"{self.file}, line {self.line}: {self.error} To skip such records, add --rejects FILE.")

    def as_json(self) -> bytes:
        fields = self._replace(file=self.file.encode(errors="replace").decode())._asdict()
        return orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE)


@dataclass(frozen=True, eq=False)
class RecordBatch(ABC):
    """`textless` counts the records that lack the text's field. `kept` chooses those to write; None is all."""

    inputs: Inputs
    rejects: list[Reject]
    textless: int

    @abstractmethod
    def columns(self) -> pa.Table:
        """The records' own fields."""

    def table(self, added: Added, kept: Flags | None, *, nested: bool) -> pa.Table:
        table = self.columns()
        for name, column in added.items():
            table = (set_column if nested else with_column)(table, name, column)
        return table if kept is None else table.filter(numbers(kept))

    def json_lines(self, added: Added, kept: Flags | None) -> bytes | pa.Buffer:
        try:
            records = self.table(added, kept, nested=True).to_pylist()
        except (OverflowError, ValueError) as error:
            raise DataError(f"A value cannot be written as JSON ({error}). Write Parquet instead.") from error
        return b"".join([to_json(record) + b"\n" for record in records])


@dataclass(frozen=True, eq=False)
class TableBatch(RecordBatch):
    rows: pa.Table

    def columns(self) -> pa.Table:
        return self.rows


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_as_text)


def _as_text(value: Any) -> str:
    """Parquet holds kinds of value that JSON lacks."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def require_free(names: tuple[str, ...], taken: Any, where: str) -> None:
    for name in names:
        if name in taken:
            raise DataError(f"{where}: there is already a column named {name!r}. Name the new one with --as.")
