"""Records to the inputs of a model that remembers its columns. Whatever has names is matched by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.text.conversion import as_texts, columns_in
from shallows.text.inputs import Fields, Inputs, Pairs, Texts

_LISTS = (list, tuple, set, frozenset)


def assemble(columns: Schema, cells: Sequence[Texts]) -> Inputs:
    """`cells` has one column for each of `columns.fields`."""
    if len(cells) == 1:
        return cells[0]
    count = len(columns.text)
    return (Pairs if columns.paired else Fields)(*cells[:count], features=cells[count:], names=columns.fields)


def inputs_for(values: Any, columns: Schema | None) -> Any:
    """A frame, a list of dicts or a list of rows, as a scorer takes it. Plain texts pass through unconverted."""
    if columns is None or not columns.text or isinstance(values, Inputs):
        return values
    if (named := _named_columns(values, columns.fields)) is not None:
        return _by_name(named, columns)
    if len(columns.fields) < 2:
        return values
    return _by_place(columns_in(values, len(columns.fields)), columns)


def columns_of(values: Any, features: Sequence[str] = ()) -> Schema | None:
    """The columns that a model trained on `values` remembers: all are text, except for the `features`."""
    names = column_names(values)
    if missing := [name for name in features if name not in (names or ())]:
        raise DataError(f"There is no column {listed(missing)} for feature. Pass a data frame that has it.")
    if names is None:
        return None
    if not (text := tuple(name for name in names if name not in features)):
        raise DataError("Every column is a feature. Add at least one of text.")
    return Schema(text, features=tuple(features))


def unnamed_columns(inputs: Inputs) -> Schema | None:
    """For rows of several texts that came without names."""
    return Schema(_placeholders(len(inputs.sides))) if isinstance(inputs, Fields) else None


def _placeholders(count: int) -> tuple[str, ...]:
    return tuple(f"column_{place}" for place in range(1, count + 1))


def column_names(values: Any) -> tuple[str, ...] | None:
    """Of a pandas, Polars or Arrow frame whose columns all have names, or of a list of dicts."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
        if not all(isinstance(row, Mapping) for row in values):
            raise DataError("Some records are dicts and some are not. Pass every record in the same way.")
        names = tuple(dict.fromkeys(name for row in values for name in row))
    elif isinstance(values, pa.Table | pa.RecordBatch):
        names = tuple(values.column_names)
    elif len(getattr(values, "shape", ())) == 2 and hasattr(values, "columns"):
        names = tuple(values.columns)
    else:
        return None
    return names if all(isinstance(name, str) for name in names) and len(set(names)) == len(names) else None


def as_cells(values: Any) -> Texts:
    """A feature's values as a CSV file would hold them: lists between commas, and nothing where one is missing."""
    import pyarrow.compute as pc

    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
        if pa.types.is_nested(column.type):
            column = pc.binary_join(column.cast(pa.large_list(pa.large_string())), strings([", "])[0])
        return as_texts(column.cast(pa.large_string()))
    except (pa.ArrowException, OverflowError, UnicodeError):  # Values of several types.
        return as_texts(list(map(cell_of, values.to_pylist() if hasattr(values, "to_pylist") else values)))


def cell_of(value: Any) -> str:
    if isinstance(value, _LISTS):
        return ", ".join(map(cell_of, value))
    return "" if value is None or (isinstance(value, float) and value != value) else str(value)


def blank(rows: int) -> Texts:
    return as_texts(pa.nulls(rows, pa.large_string()))


def _named_columns(values: Any, wanted: Sequence[str]) -> dict[str, Any] | None:
    if (names := column_names(values)) is None:
        return None
    if not isinstance(values, list | tuple):
        return {name: values[name] for name in names}
    if set(names).isdisjoint(wanted):
        raise DataError(f"The model reads {listed(wanted)}, but no record has any of them. Check the names.")
    return {name: [row.get(name) for row in values] for name in wanted}  # A dict may leave out what is empty.


def _by_name(named: dict[str, Any], columns: Schema) -> Any:
    missing = [name for name in columns.fields if name not in named]
    if len(columns.fields) == 1 and (not missing or len(named) == 1):
        return named.get(columns.text[0], next(iter(named.values())))
    if not missing:
        return _by_place([named[name] for name in columns.fields], columns)
    if len(named) == 1 and (name := next(iter(named))) not in columns.features:
        return _lone_texts(named[name], columns, columns.text.index(name) if name in columns.text else -1)
    if len(missing) == len(columns.fields) == len(named):
        if columns.fields != _placeholders(len(named)):
            log.warning(f"Reading {listed(named)} as the model's {listed(columns.fields)}, in that order.")
        return _by_place(list(named.values()), columns)
    raise DataError(f"The model reads {listed(missing)}, but the frame has {listed(named)}. Add or rename a column.")


def _lone_texts(values: Any, columns: Schema, place: int) -> Inputs:
    """A model of documents also takes a whole one, as the field at `place`."""
    if columns.paired:
        raise DataError(f"This model reads two texts in each row ({listed(columns.text)}), but got one text.")
    texts = as_texts(values)
    cells = [blank(len(texts))] * len(columns.text)
    cells[place] = texts
    return _by_place(cells, columns)


def _by_place(cells: list[Any], columns: Schema) -> Inputs:
    """Features may be left off."""
    count = len(columns.text)
    if len(cells) == 1 < count:
        return _lone_texts(cells[0], columns, -1)
    if len(cells) not in (count, len(columns.fields)):
        raise DataError(f"This model reads {listed(columns.fields)}, but each row has {len(cells)} values.")
    texts = [as_texts(column) for column in cells[:count]]
    features = [as_cells(column) for column in cells[count:]] or [blank(len(texts[0])) for _ in columns.features]
    return assemble(columns, texts + features)
