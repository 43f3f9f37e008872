"""The one reader: a file or a data frame to Arrow batches, with each record's place in its source."""

import csv
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from shallows.errors import DataError
from shallows.ragged import Indices

_BATCH_ROWS = 8192


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. None leaves it to be detected."""

    encoding: str | None = None
    delimiter: str | None = None
    quoting: Literal["quoted", "none"] | None = None
    header: bool | None = None


class Records(NamedTuple):
    """`lines` is where each record begins in its source: a line or a row, counted from 1."""

    table: pa.Table
    lines: Indices


def source_name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the data frame"


def read_table(source: Any, options: ReadOptions) -> Records:
    batches = list(read_batches(source, options))
    if not batches:
        raise DataError(f"{source_name(source)}: there are no records.")
    table = pa.concat_tables([batch.table for batch in batches], promote_options="permissive")
    return Records(table, np.concatenate([batch.lines for batch in batches]))


def read_batches(source: Any, options: ReadOptions) -> Iterator[Records]:
    """The records in order, a bounded number at a time."""
    if not isinstance(source, str | os.PathLike):
        table = pa.table(source)
        yield Records(table, np.arange(1, len(table) + 1))
        return
    path = Path(source)
    if not path.is_file():
        raise DataError(f"{path}: there is no such file. Check the path.")
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        start = 1
        for batch in pq.ParquetFile(path).iter_batches(_BATCH_ROWS):
            yield Records(pa.table(batch), np.arange(start, start + len(batch)))
            start += len(batch)
        return
    with io.TextIOWrapper(pa.input_stream(path), options.encoding or "utf-8-sig", newline="") as file:
        records = _records(file, path, options)
        while chunk := list(islice(records, _BATCH_ROWS)):
            yield Records(pa.Table.from_pylist([r for _, r in chunk]), np.array([line for line, _ in chunk]))


def _records(file: io.TextIOWrapper, path: Path, options: ReadOptions) -> Iterator[tuple[int, dict[str, Any]]]:
    if ".jsonl" in path.suffixes:
        yield from ((number, orjson.loads(line)) for number, line in enumerate(file, 1) if line.strip())
        return
    delimiter = options.delimiter or ("\t" if ".tsv" in path.suffixes else ",")
    reader = csv.DictReader(file, delimiter=delimiter, strict=True)
    yield from ((reader.line_num, record) for record in reader)
