"""`--keep`: one column compared with a number, or with a list of values. Nothing in a condition is run."""

import csv
import operator
import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import Flags, floats_of, integers_of, strings, without_views
from shallows.base.errors import DataError, SettingError
from shallows.base.ragged import Indices, offsets_of
from shallows.data.cells import decoded, is_list
from shallows.models.decision import Float64

_ORDERS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_CONDITION = re.compile(r"\s*([^=<>]*?)\s*(>=|<=|!=|==?|>|<)\s*([^=<>\s].*?)\s*")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)

Key = str | Decimal | None


@dataclass(frozen=True)
class Condition:
    """A null meets none. A list is equal to some values if any of its items is."""

    column: str
    sign: str
    values: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> "Condition":
        match = _CONDITION.fullmatch(text)
        if not match or not match[1]:
            raise SettingError(
                f"--keep {text!r} is not a comparison. Write one such as lang=en,de or 'quality>=0.5', "
                "in quotes, since a shell takes > and < for itself."
            )
        column, sign, operand = match.groups()
        if sign in _ORDERS and not _NUMBER.fullmatch(operand):
            raise SettingError(f"--keep {text!r}: {sign} takes one number. Give each comparison its own --keep.")
        values = next(csv.reader([operand], skipinitialspace=True))
        return Condition(column, sign.replace("==", "="), tuple(value.strip() for value in values))

    def __str__(self) -> str:
        return self.column + self.sign + ",".join(f'"{value}"' if "," in value else value for value in self.values)

    @property
    def bound(self) -> float | None:
        """The number that the column is ordered against, if it is."""
        return float(self.values[0]) if self.sign in _ORDERS else None

    def holds(self, column: pa.Array) -> Flags:
        if self.bound is not None:
            return _ORDERS[self.sign](numbers_in(column), self.bound)  # type: ignore[no-any-return]
        equal, filled = self._any_equal(plain(column)) if is_list(column.type) else self._equal(column)
        return filled & (equal == (self.sign == "="))

    def _equal(self, column: pa.Array) -> tuple[Flags, Flags]:
        """Which rows hold one of the values, and which hold anything."""
        (keys, places), wanted = _keys_in(column), set(map(_key, self.values))
        equal = np.array([key in wanted for key in keys], np.bool_)
        filled = np.array([key is not None for key in keys], np.bool_)
        return equal[places], filled[places]

    def _any_equal(self, lists: pa.Array) -> tuple[Flags, Flags]:
        seen = offsets_of(self._equal(lists.values)[0].astype(np.int64))
        return np.diff(seen[integers_of(lists.offsets)]) > 0, integers_of(lists.is_valid()) != 0


def numbers_in(column: pa.Array) -> Float64:
    """With NaN for a null or a blank. A CSV file's numbers are text."""
    if pa.types.is_float64(column.type):
        return floats_of(column)
    text = pc.utf8_trim_whitespace(as_text(column))
    try:
        return floats_of(pc.if_else(pc.equal(text, strings([""])[0]), pa.nulls(1, text.type)[0], text).cast("double"))
    except pa.ArrowInvalid as error:
        found = next((cell for cell in text.to_pylist() if cell and not _NUMBER.fullmatch(cell)), "")
        raise DataError(f"it holds {found!r:.40}, which is not a number. Correct that, or compare with =.") from error


def _keys_in(column: pa.Array) -> tuple[list[Key], Indices]:
    """The column's distinct values, and each row's place among them."""
    distinct = as_text(column).dictionary_encode(null_encoding="encode")
    return list(map(_key, distinct.dictionary.to_pylist())), integers_of(distinct.indices)


def group_numbers(column: pa.Array) -> Indices:
    """One number for the rows that `=` would call equal."""
    (keys, places), numbers = _keys_in(column), dict[Key, int]()
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)[places]


def _key(text: str | None) -> Key:
    """A value is the same in every format: 2, 2.0 and "2" are one, as are true and "TRUE", and null and a blank."""
    text = (text or "").strip()
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    return text.lower() if text.lower() in ("true", "false") else text or None


def plain(column: pa.Array) -> pa.Array:
    """Without categories or string views."""
    return decoded(without_views(pa.table([column], ["column"]))[0]).combine_chunks()


def as_text(column: pa.Array) -> pa.Array:
    """By way of its shortest text, a float32 that was written as 0.65 reaches 0.65."""
    try:
        return plain(column).cast(pa.large_string())
    except pa.ArrowException as error:
        raise DataError(f"it holds {column.type}. Name a column with a number or a word in each row.") from error
