"""Records in memory to the inputs of a model, by its schema. Only what has no names goes by place."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.schema import MissingColumnsError, Names, Schema, find_column
from shallows.base.spelling import positional
from shallows.text.conversion import as_texts, columns_in, is_missing
from shallows.text.inputs import Fields, Inputs, Pairs, Texts
from shallows.text.records import MISSING, field_at

_LISTS = (list, tuple, set, frozenset)
_WIDEST_ROW = 1000  # A longer Series is a column, whose index is not searched.


def assemble(schema: Schema, cells: Sequence[Texts]) -> Inputs:
    """`cells` has one column for each of `schema.fields`."""
    if len(cells) == 1:
        return cells[0]
    count = len(schema.text)
    return (Pairs if schema.paired else Fields)(*cells[:count], features=cells[count:], names=schema.fields)


def inputs_for(values: Any, schema: Schema | None) -> Any:
    """A frame, a list of dicts or a list of rows, as a scorer takes it. Plain texts pass through unconverted."""
    if schema is None or not schema.text or isinstance(values, Inputs):
        return values
    if len(schema.fields) == 1 and type(values) is list and values and type(values[0]) is str:
        return values  # The usual case. Ruling out each kind of record would take as long as scoring thirty texts.
    values = _with_records_listed(values, schema)
    if _are_records(values):
        cells = _cells_of_records(values, schema)
    elif (names := column_names(values)) is not None:
        cells = _cells_of_frame(values, names, schema)
        if len(getattr(cells[0], "shape", ())) > 1:  # A query's column is another query.
            raise DataError("Expected a data frame, but got a query. Fetch its rows, or pass it to shallows.predict.")
    elif len(schema.fields) == 1:
        return values
    else:
        cells = columns_in(values, len(schema.fields))
    return cells[0] if len(schema.fields) == 1 else _by_place(cells, schema)


def is_one_input(value: Any, schema: Schema | None) -> bool:
    """A text, a missing text or a record, and not a batch of them."""
    if type(value) is list:
        return False
    is_named_tuple = isinstance(value, tuple) and bool(_names_in(value))
    is_record = isinstance(value, Mapping) or is_named_tuple or _is_named_row(value, schema)
    return isinstance(value, str | bytes) or is_record or is_missing(value)


def row_of(record: Mapping[str, Any], schema: Schema) -> list[Any]:
    """One record's value for each field, with None where it lacks one."""
    return [column[0] for column in _cells_of_records([record], schema)]


def columns_of(values: Any, features: Sequence[str] = ()) -> Schema | None:
    """The schema of a model that is trained on `values`: all columns are text, except for the `features`."""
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
    return Schema(tuple(map(positional, range(len(inputs.sides))))) if isinstance(inputs, Fields) else None


def column_names(values: Any) -> Names | None:
    """Of a pandas, Polars or Arrow frame whose columns are named, or of a list of dicts."""
    if _are_records(values):
        names = tuple(dict.fromkeys(name for record in values for name in record))
    elif len(getattr(values, "shape", ())) == 2:
        names = tuple(getattr(values, "column_names" if hasattr(type(values), "column_names") else "columns", ()))
    else:
        return None
    named = tuple(name for name in names if isinstance(name, str))
    if len(set(named)) < len(named):
        raise DataError(f"Two of the columns {listed(named)} have the same name. Rename or drop one.")
    return named or None


def as_cells(values: Any) -> Texts:
    """A feature's values as a CSV file would hold them: lists between commas, and nothing where one is missing."""
    if hasattr(values, "to_pylist"):  # Arrow's, which turns strings and integers into text at once.
        if str(values.type).startswith(("large_string", "string", "int", "uint")):
            return as_texts(values)
        values = values.to_pylist()
    return as_texts(list(map(cell_of, values)))


def cell_of(value: Any) -> str:
    """A whole number is the same cell whether or not pandas has made it a float."""
    if isinstance(value, str):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, _LISTS):
        return ", ".join(map(cell_of, value))
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value).removesuffix(".0")


def blank(rows: int) -> Texts:
    return as_texts([""] * rows)


def _with_records_listed(values: Any, schema: Schema) -> Any:
    """Records of any kind, in any container, become a list of dicts."""
    if isinstance(values, Iterator):
        values = list(values)
    if not isinstance(values, Collection) or getattr(values, "ndim", 1) != 1:
        return values
    first: Any = next(iter(values), None)
    if _is_named_row(first, schema):
        return [dict(zip(names, row, strict=True)) if len(names := _names_in(row)) else row for row in values]
    return list(values) if isinstance(first, Mapping) else values


def _is_named_row(value: Any, schema: Schema | None) -> bool:
    """A pandas Series may be a row or a column. It is a row if it names one of the model's texts."""
    if schema is None or not 0 < len(names := _names_in(value)) <= _WIDEST_ROW:
        return False
    named = [name for name in names if isinstance(name, str)]
    return any(find_column(name, named) or name.partition(".")[0] in named for name in schema.text)


def _names_in(row: Any) -> Collection[Any]:
    """Of a named tuple, or of a row of pandas, Spark or SQLite."""
    if isinstance(row, tuple):
        return getattr(row, "_fields", None) or getattr(row, "__fields__", ())
    is_row = hasattr(row, "keys") and getattr(row, "ndim", 1) == 1 and not isinstance(row, Mapping)
    return row.keys() if is_row else ()


def _are_records(values: Any) -> bool:
    if not (isinstance(values, list | tuple) and values and isinstance(values[0], Mapping)):
        return False
    if not all(isinstance(record, Mapping) for record in values):
        raise DataError("Some records are dicts and some are not. Pass every record in the same way.")
    return True


def _cells_of_records(records: Sequence[Mapping[str, Any]], schema: Schema) -> list[Any]:
    def column(name: str) -> list[Any]:
        return [record.get(name) for record in records]

    try:
        return _bound(column, column_names(records) or (), schema, len(records))
    except MissingColumnsError:
        raise DataError(f"The model reads {listed(schema.text)}, but no record has any. Check the names.") from None


def _cells_of_frame(frame: Any, names: Names, schema: Schema) -> list[Any]:
    if schema.nameless and len(names) == len(schema.fields) and set(names).isdisjoint(schema.fields):
        return [frame[name] for name in names]
    return _bound(frame.__getitem__, names, schema)


def _bound(column: Callable[[str], Any], names: Names, schema: Schema, lone_records: int = 0) -> list[Any]:
    """The cells of each field. One such as `doc.text` may lie inside the column `doc`."""
    nested = {}
    for path in set(schema.fields) - set(names):
        if (outer := path.partition(".")[0]) in names:
            objects = column(outer)
            objects = objects.to_pylist() if hasattr(objects, "to_pylist") else objects
            values = [field_at({outer: item}, path) for item in objects]
            if any(value is not MISSING for value in values):
                nested[path] = [None if value is MISSING else value for value in values]
    binding = schema.bind([*names, *nested], lone=lone_records > 0)
    columns = [binding[field] for field in schema.fields]
    return [[None] * lone_records if name is None else nested.get(name) or column(name) for name in columns]


def _by_place(cells: list[Any], schema: Schema) -> Inputs:
    """Features may be left off. A model of documents also takes a whole one, as its last text."""
    count = len(schema.text)
    if len(cells) == 1 < count:
        if schema.paired:
            raise DataError(f"This model reads two texts in each row ({listed(schema.text)}), but got one text.")
        whole = as_texts(cells[0])
        cells = [blank(len(whole))] * (count - 1) + [whole]
    if len(cells) not in (count, len(schema.fields)):
        raise DataError(f"This model reads {listed(schema.fields)}, but each row has {len(cells)} values.")
    texts = [as_texts(column) for column in cells[:count]]
    features = [as_cells(column) for column in cells[count:]] or [blank(len(texts[0])) for _ in schema.features]
    return assemble(schema, texts + features)
