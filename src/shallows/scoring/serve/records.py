"""What a request may give as one input to a model of several fields."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from pydantic import ValidationError, WrapValidator

from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.text.fields import cell_of, row_of


def record_type(columns: Schema) -> Any:
    """An object, a list in the order of the fields, or a whole document as a string. Each becomes a full row."""
    whole: Any = dict[str, Any] | list[Any]
    return Annotated[whole if columns.paired else whole | str, WrapValidator(partial(_checked, columns))]


def _checked(columns: Schema, record: Any, validate: Callable[[Any], Any]) -> tuple[str, ...]:
    try:
        record = validate(record)
    except ValidationError:
        raise ValueError(f"give an object with {listed(columns.fields)}") from None
    return _as_row(columns, record)


def _as_row(columns: Schema, record: dict[str, Any] | list[Any] | str) -> tuple[str, ...]:
    if isinstance(record, str):
        record = {columns.text[-1]: record}
    elif isinstance(record, list):
        if len(record) not in (len(columns.text), len(columns.fields)):
            raise ValueError(f"give one value for each of {listed(columns.fields)}")
        record = dict(zip(columns.fields, record, strict=False))
    row = row_of(record, columns)
    if not all(isinstance(text, str | None) for text in row[: len(columns.text)]):
        raise ValueError(f"give a string for any of {listed(columns.text)}")
    return tuple(map(cell_of, row))
