"""Sources that already have typed columns: Parquet files and data frames."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.arrow import retyped
from shallows.base.compression import reporting_damage
from shallows.base.errors import DataError
from shallows.data import limits, names
from shallows.data.cells import column_of, table_of
from shallows.data.content import HEAD_BYTES
from shallows.data.formats.json_files import table_from
from shallows.data.records import BATCH_BYTES, BATCH_ROWS, Records, Source


def read_parquet(stream: Any, source: Source) -> Iterator[Records]:
    """A file without rows gives one empty batch, so that its output has the columns of its fellow shards."""
    import pyarrow.parquet as pq

    with (
        reporting_damage(source.name, "Parquet"),
        pq.ParquetFile(stream, buffer_size=HEAD_BYTES, pre_buffer=False) as file,
    ):
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        packed = sum(group.column(c).total_compressed_size for group in groups for c in range(group.num_columns))
        limits.require_plausible_expansion(source.name, packed, sum(group.total_byte_size for group in groups))
        limits.require_few_columns(source.name, len(file.schema_arrow))
        if not file.metadata.num_rows:
            yield Records(_usable(file.schema_arrow.empty_table()), np.arange(0))
        start = 1
        for number, group in enumerate(groups):
            rows = min(BATCH_ROWS, 1 + BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1))
            for batch in file.iter_batches(rows, [number], use_threads=False):
                batch.validate(full=True)
                yield Records(_usable(pa.Table.from_batches([batch])), np.arange(start, start + len(batch)))
                start += len(batch)


def read_frame(source: Source) -> Iterator[Records]:
    """A frame of pandas, Polars, DuckDB, Spark or Arrow, a dict of columns, or a list of dicts."""
    table = _as_table(source.content, source)
    if len(table):
        yield Records(_usable(table), np.arange(1, len(table) + 1))


def _as_table(frame: Any, source: Source) -> pa.Table:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        # Column by column, since Arrow refuses a whole frame if one column of objects has mixed types.
        series = [column for _, column in frame.items()]
        arrays = [column_of(s.tolist()) if s.dtype == object else pa.array(s, from_pandas=True) for s in series]
        return pa.Table.from_arrays(arrays, [str(name) for name in frame.columns])
    if hasattr(frame, "features") and hasattr(frame, "column_names") and hasattr(frame, "__len__"):
        return frame.with_format("arrow")[:]  # A Hugging Face data set, whose rows alone lack its classes' names.
    if hasattr(frame, "collect_schema"):
        return frame.lazy().collect().to_arrow()
    if hasattr(frame, "toArrow"):  # Spark's
        return frame.toArrow()
    # A lone column is an Arrow stream too.
    if hasattr(frame, "__arrow_c_stream__") and (hasattr(frame, "schema") or hasattr(frame, "columns")):
        return pa.table(frame)
    if isinstance(frame, Mapping):
        columns = {str(name): _as_column(values) for name, values in frame.items()}
        if len({len(column) for column in columns.values()}) > 1:
            raise DataError(f"{source.name}: its columns differ in length. Give each one value for every row.")
        return table_of(columns)
    rows = list(frame) if isinstance(frame, Iterable) else [frame]
    if all(isinstance(row, dict) for row in rows):
        return table_from(rows, source.name)
    raise DataError(
        f"Cannot read a table from this {type(frame).__name__}. "
        "Pass a path, a data frame, a dict of columns or a list of dicts."
    )


def _as_column(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise DataError(f"Expected a list of values for each column, but got {values!r:.40}.")
    return column_of(values.tolist() if hasattr(values, "tolist") else list(values))


def _usable(table: pa.Table) -> pa.Table:
    if len(set(table.column_names)) < table.num_columns:
        table = table.rename_columns(names.distinct(table.column_names))
    return retyped(table, _in_known_zone) if "tz=" in str(table.schema.types) else table


def _in_known_zone(kind: pa.DataType) -> pa.DataType:
    """Times in a zone that this machine lacks cannot be spelt. In UTC they are the same moments."""
    from zoneinfo import ZoneInfo

    if pa.types.is_timestamp(kind) and kind.tz and kind.tz[0] not in "+-":
        try:
            ZoneInfo(kind.tz)
        except (KeyError, ValueError, OSError):
            return pa.timestamp(kind.unit, "+00:00")
    return kind
