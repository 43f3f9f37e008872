"""Python values to Arrow columns, without changing what was typed."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.ragged import offsets_of

_SURROGATE = re.compile("[\ud800-\udfff]")


def table_of(columns: Mapping[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), [_text(name) for name in columns])


def column_of(values: Sequence[Any]) -> pa.Array:
    """Values of one type keep it. Mixed ones become text, and a lone value among lists becomes a list of one."""
    kinds = set(map(type, values))
    if kinds == {str}:
        with suppress(UnicodeError):
            return strings(values)
    values = [None if _is_missing(value) else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, tuple, set, np.ndarray}:
        rows = [v if v is None or isinstance(v, list | tuple | set | np.ndarray) else [v] for v in values]
        offsets = offsets_of([0 if row is None else len(row) for row in rows])
        items = column_of([item for row in rows if row is not None for item in row])
        return pa.LargeListArray.from_arrays(offsets, items, mask=pa.array([row is None for row in rows], pa.bool_()))
    if str not in kinds and (len(kinds) < 2 or kinds == {int, float}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values)
    return pa.array([None if value is None else _text(value) for value in values], pa.large_string())


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """One table from batches whose columns may come, go and change type, as those of JSON do."""
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        parts = [table[name] if name in table.column_names else pa.nulls(len(table)) for table in tables]
        types = {part.type for part in parts} - {pa.null()} or {pa.null()}
        if len(types) == 1:
            typed = [part if part.type in types else pa.nulls(len(part), *types) for part in parts]
            columns[name] = pa.concat_tables([table_of({name: part}) for part in typed])[name]
        else:
            columns[name] = column_of([value for part in parts for value in part.to_pylist()])
    return table_of(columns)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories as their values, and every kind of string as the one that the rest of the package reads."""
    if pa.types.is_dictionary(column.type):
        values = [chunk.dictionary.cast(_plain(column.type.value_type)).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(values, _plain(column.type.value_type))
    return column if _plain(column.type) == column.type else column.cast(_plain(column.type))


def _plain(kind: pa.DataType) -> pa.DataType:
    return pa.large_list(_plain(kind.value_type)) if is_list(kind) else pa.large_string() if is_text(kind) else kind


def _is_missing(value: Any) -> bool:
    return (isinstance(value, float) and value != value) or type(value).__name__ in ("NAType", "NaTType")


def _text(value: Any) -> str:
    """Half of a surrogate pair, as cut-off JSON leaves it, has no UTF-8 and becomes a space."""
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | bool) else str(value)
    return _SURROGATE.sub(" ", text)
