"""A label column's cells, however they are written, as names, lists of names or objects of scores."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.arrow import integers_of
from shallows.base.errors import DataError
from shallows.base.ragged import Indices
from shallows.data.cells import decoded, is_list
from shallows.data.exports import holds_spans
from shallows.data.texts import QUOTED, unquoted, written_list
from shallows.text.records import parsed

TRUTH = dict.fromkeys(("0", "0.0", "false", "no"), 0.0) | dict.fromkeys(("1", "1.0", "true", "yes"), 1.0)
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
SPANS = "holds annotated spans, which are not read. Export a tag for each token, or a label for the whole text."

_BRACKETED = re.compile(r"\[[^][]*\]|(set)?\([^()]*\)|\{[^{}:]*\}")
_LABEL_KEYS = ("choices", "label", "labels", "category", "name", "displayName", "value")
_SCORE_KEYS = ("score", "probability", "confidence")


class Cells(NamedTuple):
    """A column as its distinct `values`, and which of them each row holds.

    A value is a name, a tuple of names, or a dict of scores. None is unlabelled, and the empty tuple says that no
    label applies. A blank cell, "", could mean either.
    """

    values: list[Any]
    codes: Indices

    @staticmethod
    def of(rows: Iterable[Any]) -> "Cells":
        places: dict[Any, int] = {}
        codes = np.array([places.setdefault(row, len(places)) for row in rows], np.int64)
        return Cells(list(places), codes)

    def rows(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def changed(self, change: Callable[[Any], Any]) -> "Cells":
        return Cells(list(map(change, self.values)), self.codes)

    def renamed(self, names: Mapping[Any, Any]) -> "Cells":
        def change(value: Any) -> Any:
            return tuple(map(change, value)) if isinstance(value, tuple) else names.get(value, value)

        return self.changed(change)

    def take(self, rows: Indices) -> "Cells":
        return Cells(self.values, self.codes[rows])

    def equal(self, value: Any) -> np.ndarray:
        """Whether each row holds it."""
        return np.array([own == value for own in self.values], np.bool_)[self.codes]

    def holds(self, kind: type) -> bool:
        return any(isinstance(value, kind) for value in self.values)

    def counts(self, rows: slice = slice(None)) -> Counter[Any]:
        """How often each name occurs."""
        counts: Counter[Any] = Counter()
        for value, count in zip(self.values, np.bincount(self.codes[rows]).tolist(), strict=False):
            for name in value if isinstance(value, tuple) else () if value in (None, "") else (value,):
                counts[name] += count
        return +counts


def cells_of(column: pa.ChunkedArray, where: str) -> Cells:
    column = decoded(column)
    try:
        if pa.types.is_nested(column.type):
            maps = "strict" if pa.types.is_map(column.type) else None
            cells = Cells(column.to_pylist(maps_as_pydicts=maps), np.arange(len(column)))
        else:
            encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
            cells = Cells(encoded.dictionary.to_pylist(), integers_of(encoded.indices))
    except (pa.ArrowException, ValueError, KeyError, OverflowError) as error:
        raise DataError(f"{where} holds no labels that can be read. Name another column with --label.") from error
    if is_list(column.type) and not pa.types.is_nested(column.type.value_type):
        items = {item for row in cells.values if row for item in row}
        if not any(isinstance(item, str) and item.startswith("{") for item in items):  # No row needs parsing.
            names = {item: name for item in items if (name := _name(item)) not in (None, "")}
            return cells.changed(lambda row: None if row is None else tuple(names[own] for own in row if own in names))
    if any(map(holds_spans, cells.values[:2000])):
        raise DataError(f"{where} {SPANS}")
    cells = cells.changed(_value)
    # pandas turns a column of integers into floats as soon as one is missing.
    if all(value is None or (isinstance(value, float) and value.is_integer()) for value in cells.values):
        return cells.changed(lambda value: None if value is None else int(value))
    return cells


def with_bracketed_lists(cells: Cells, certain: bool) -> Cells:
    """Tuples, sets and unquoted lists, such as PostgreSQL's {a,b}. Without a comma, [urgent] is one class's name."""
    written = [value for value in cells.values if value and isinstance(value, str)]
    if not all(_BRACKETED.fullmatch(cell.strip()) for cell in written):
        return cells
    if not (certain or cells.holds(tuple) or any("," in cell for cell in written)):
        return cells

    def listed(cell: str) -> tuple[str, ...]:
        inside = cell.strip().removeprefix("set")[1:-1]
        return tuple(unquoted(item.strip()) for item in re.findall(rf"\s*({QUOTED}|[^,\s][^,]*)", inside))

    return cells.changed(lambda value: listed(value) if value and isinstance(value, str) else value)


def _value(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        items = written_list(cell)
        cell = parsed(cell.strip()) or cell if items is None else items
    if isinstance(cell, dict):
        wrapped = [cell[key] for key in _LABEL_KEYS if isinstance(cell.get(key), str | list)]
        if not wrapped:
            return {key: score for key, score in cell.items() if score not in (None, "")} or None
        label = _value(wrapped[0])
        return label[0] if isinstance(label, tuple) and len(label) == 1 else label
    return _list(list(map(parsed, cell))) if isinstance(cell, list) else _name(cell)


def _list(items: list[Any]) -> Any:
    """Of names, of objects that wrap them, or of a classifier's labels, each with its score."""
    labels = [_value(item) if isinstance(item, dict) else _name(item) for item in items]
    scores = [_score(item) for item in items if isinstance(item, dict)]
    if scores and len(scores) == len(items) and None not in scores:
        return dict(zip(map(str, labels), scores, strict=True))
    if objects := [label for label in labels if isinstance(label, dict)]:
        return objects[0]
    names = (label if isinstance(label, tuple) else (label,) for label in labels if label not in (None, ""))
    return tuple(name for own in names for name in own)


def _score(item: dict[str, Any]) -> Any:
    return next((item[key] for key in _SCORE_KEYS if item.get(key) is not None), None)


def _name(cell: Any) -> Any:
    """An accent is the same whether stored with its letter or, as on macOS, after it."""
    if cell is None or isinstance(cell, int | float):
        return cell if cell == cell else None
    text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    return unicodedata.normalize("NFC", text) if text.strip() else ""
