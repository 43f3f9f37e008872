"""Fields inside objects, named by dotted paths. A real name with a dot in it always wins."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from shallows.data.cells import column_of, is_list, is_text
from shallows.text.records import MISSING as MISSING
from shallows.text.records import field_at as field_at
from shallows.text.records import splits_of


def set_field(record: dict[str, Any], path: str, value: Any) -> None:
    """Makes the objects on the way. Where something else stands in their place, the path stays one name."""
    name, dot, rest = path.partition(".")
    if dot and record.get(name) is None:
        record[name] = {}
    if dot and isinstance(record[name], dict):
        set_field(record[name], rest, value)
    else:
        record[path] = value


def with_paths(table: pa.Table, paths: Iterable[str | None]) -> pa.Table:
    """The table, with a column for each of `paths` that lies inside another."""
    for path in paths:
        if path and path not in table.column_names and (column := _column_at(table, path)) is not None:
            table = table.append_column(path, column)
    return table


def _column_at(table: pa.Table, path: str) -> pa.ChunkedArray | None:
    if path in table.column_names:
        return table[path]
    for name, rest in splits_of(path):
        kind = table[name].type if name in table.column_names else pa.null()
        if pa.types.is_struct(kind) and (column := _column_at(_fields_of(table[name]), rest)) is not None:
            return column
        values = [field_at(cell, rest) for cell in table[name].to_pylist()] if is_text(kind) or is_list(kind) else []
        if any(value is not MISSING for value in values):
            return pa.chunked_array([column_of([None if value is MISSING else value for value in values])])
    return None


def set_column(table: pa.Table, path: str, column: pa.Array) -> pa.Table:
    """`set_field` for every row."""
    name, dot, rest = path.partition(".")
    parent = table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(column))])
    if not dot or not (pa.types.is_struct(parent.type) or pa.types.is_null(parent.type)):
        return with_column(table, path, column)
    fields = set_column(_fields_of(parent), rest, column)
    nested = pa.StructArray.from_arrays([field.combine_chunks() for field in fields.columns], fields.column_names)
    return with_column(table, name, nested)


def with_column(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, column)
    return table.append_column(name, column) if table.num_columns else pa.Table.from_arrays([column], [name])


def _fields_of(objects: pa.ChunkedArray) -> pa.Table:
    names = [field.name for field in objects.type] if pa.types.is_struct(objects.type) else []
    return pa.Table.from_arrays(objects.flatten() if names else [], names)
