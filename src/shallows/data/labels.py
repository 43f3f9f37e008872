"""A table's label columns to answers: classes as typed, lists of them, or numbers."""

import ast
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.arrow import integers_of
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.tasks import Task
from shallows.data import names
from shallows.data.cells import decoded, is_list
from shallows.data.examples import Targets
from shallows.data.roles import TRUTH
from shallows.data.soft_labels import is_empty, objects_in, probability_matrix, soft_targets

_SEPARATORS = ";|,"
_QUOTED = r"'(?:[^'\\]|\\.)*'" + r'|"(?:[^"\\]|\\.)*"'
_ITEM = rf"{_QUOTED}|[-+]?\d[\d.]*+"
_WRITTEN_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})\s*+,?\s*+)*+\]")
_BRACKETED = re.compile(r"\[[^][]*\]|(set)?\([^()]*\)|\{[^{}:]*\}")
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_HALF_STEP = re.compile(r"-?\d+(,[05])?")  # A rating with a decimal comma.
_NO_NUMBER = {"na", "n/a", "nan", "null", "none"}


class Answers(NamedTuple):
    """One for each row, with None where it has no label. `separator` is what split a string into several.

    Where the labels are probabilities, `soft` holds them, and `rows` the likeliest.
    """

    rows: list[Any]
    task: Task
    separator: str | None = None
    soft: Targets | None = None


def read_answers(column: pa.ChunkedArray, name: str, source: str, task: Task | None, separator: str | None) -> Answers:
    """`task` and `separator` are inferred if None. Whether lists are tags is for the caller to say."""
    if objects := objects_in(column):
        return _soft_answers(objects, source, task)
    rows = _values(column)
    lists = rows if is_list(column.type) else written_lists(rows) or _bracketed_lists(rows, task)
    if lists is not None:
        rows = lists if task == "tagging" else _ticked_places(lists)
        if task in (None, "multi-label", "tagging"):
            return Answers(rows, task or "multi-label")
        if many := next((row for row in rows if row and len(row) > 1), None):
            raise DataError(f"{source}: a row has several labels, {listed(many)}, but the task is {task}.")
        rows = [row[0] if row else None for row in rows]
    counts = Counter(row for row in rows if row is not None)
    if task == "regression" or (task is None and _are_measurements(counts, name)):
        numbers = _numbers(counts, source, name)
        return Answers([numbers.get(row) for row in rows], "regression")
    if task == "tagging":
        return Answers([None if row is None else str(row).split() for row in rows], task)
    if task in (None, "multi-label"):
        separator = separator or _find_separator(counts, name, source, certain=task is not None)
        if separator or task:
            parts = {label: _split(label, separator) for label in counts}
            return Answers([parts.get(row, []) for row in rows], "multi-label", separator)
    return Answers(rows, task or "single-label")


def read_indicators(table: pa.Table, columns: Sequence[str], source: str, task: Task | None) -> Answers:
    rows: list[list[str]] = [[] for _ in range(len(table))]
    for name in columns:
        encoded = decoded(table[name]).combine_chunks().dictionary_encode(null_encoding="encode")
        values = ["" if v is None or v != v else str(v).strip().lower() for v in encoded.dictionary.to_pylist()]
        if other := next((value for value in values if value not in TRUTH and not _NUMBER.fullmatch(value)), None):
            raise DataError(
                f"{source}: the column {name!r} holds {other!r:.40}, but several label columns must each hold 0 or 1, "
                "or a probability. Correct it, or give --label once."
            )
        if not set(values) <= TRUTH.keys():
            return _soft_answers(table.select(list(dict.fromkeys(columns))).to_pylist(), source, task)
        for row in np.flatnonzero(np.array([TRUTH[value] for value in values])[integers_of(encoded.indices)]):
            rows[row].append(name)
    return read_answers(pa.chunked_array([rows], pa.list_(pa.string())), "", source, task, None)


def _soft_answers(objects: Sequence[Any], source: str, task: Task | None) -> Answers:
    try:
        soft = soft_targets(*probability_matrix(objects), task)
    except DataError as error:
        raise DataError(f"{source}: {error}") from error
    assert soft.soft is not None
    labels = np.array(soft.labels, object)
    if soft.exclusive:
        likeliest = labels[soft.values]
        likeliest[~soft.soft.any(axis=1)] = None
        return Answers(likeliest.tolist(), soft.task, soft=soft)
    rows = [None if is_empty(row) else labels[own].tolist() for row, own in zip(objects, soft.values, strict=True)]
    return Answers(rows, soft.task, soft=soft)


def written_lists(rows: Sequence[Any]) -> list[Any] | None:
    """The lists, if every row is one as JSON, Python or NumPy writes it into a CSV cell."""
    written = [row for row in rows if row is not None]
    if not written or not all(isinstance(row, str) and _WRITTEN_LIST.fullmatch(row.strip()) for row in written):
        return None
    items = {row: re.findall(_ITEM, row) for row in set(written)}
    literals = {item: _literal(item) for item in {item for found in items.values() for item in found}}
    return [None if row is None else [literals[item] for item in items[row]] for row in rows]


def _bracketed_lists(rows: Sequence[Any], task: Task | None) -> list[Any] | None:
    """Tuples, sets and unquoted lists, such as PostgreSQL's {a,b}. Without a comma, [urgent] is one class's name."""
    written = set(rows) - {None}
    if task not in (None, "multi-label") or not all(_BRACKETED.fullmatch(str(row).strip()) for row in written):
        return None
    if not any(task or "," in row for row in written):
        return None
    inside = {row: row.strip().removeprefix("set")[1:-1] for row in written}
    items = {row: re.findall(rf"\s*({_QUOTED}|[^,\s][^,]*)", text) for row, text in inside.items()}
    lists = {row: [_literal(item.strip()) for item in found] for row, found in items.items()}
    return [lists.get(row) for row in rows]


def _ticked_places(rows: list[Any]) -> list[Any]:
    """Lists of one length that hold only 0 and 1 have a place for each label, and are not the labels 0 and 1."""
    lengths = {len(row) for row in rows if row is not None}
    if len(lengths) != 1 or min(lengths) < 2:
        return rows
    ticks = {item: TRUTH.get(str(item).lower()) for item in {item for row in rows if row for item in row}}
    if None in ticks.values():
        return rows
    return [row and [place for place, item in enumerate(row) if ticks[item]] for row in rows]


def _values(column: pa.ChunkedArray) -> list[Any]:
    column = decoded(column)
    if is_list(column.type):
        rows = column.to_pylist()
        tidy = {label: _tidy(label) for row in rows if row for label in row}
        return [row and [tidy[label] for label in row if tidy[label] is not None] for row in rows]
    encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
    labels = [_tidy(label) for label in encoded.dictionary.to_pylist()]
    # pandas turns a column of integers into floats as soon as one is missing.
    if all(label is None or (isinstance(label, float) and label.is_integer()) for label in labels):
        labels = [None if label is None else int(label) for label in labels]
    return list(map(labels.__getitem__, integers_of(encoded.indices).tolist()))


def _tidy(label: Any) -> Any:
    """None for a missing label. An accent is the same whether stored with its letter or, as on macOS, after it."""
    if label is None or isinstance(label, int | float):
        return label if label == label else None
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
    return unicodedata.normalize("NFC", text) if text.strip() else None


def _literal(item: str) -> str:
    if item[0] not in "'\"" or item[-1] != item[0]:
        return item
    with suppress(SyntaxError, ValueError, UnicodeError):
        # JSON writes a character beyond the first plane as two escapes.
        text = ast.literal_eval(item.replace("\\/", "/")).encode("utf-16", "surrogatepass").decode("utf-16")
        return unicodedata.normalize("NFC", text)
    return item[1:-1]


def _are_measurements(counts: Counter[Any], name: str) -> bool:
    """Numbers are classes, unless their column is called a score or they are many and not whole."""
    values = [str(label) for label in counts if str(label).strip().lower() not in _NO_NUMBER]
    if not values or not all(map(_NUMBER.fullmatch, values)):
        return False
    if names.folded(name) in names.SCORE:
        return True
    fractions = sum("," not in value and not float(value).is_integer() for value in values)
    return 2 * fractions > len(values) > min(20, max(3, counts.total() / 2))


def _numbers(counts: Counter[Any], source: str, name: str) -> dict[Any, float]:
    written = {label: str(label) for label in counts if str(label).strip().lower() not in _NO_NUMBER}
    commas = [text for text in written.values() if "," in text]
    unclear = commas if all(re.search(r"[1-9]\d*,\d{3}\s*$", text) for text in commas) else []
    if wrong := [text for text in written.values() if not _NUMBER.fullmatch(text)] or unclear:
        raise DataError(f"{source}: the column {name!r} holds {wrong[0]!r:.40}. Write plain numbers, such as 1234.5.")
    return {label: float(text.replace(",", ".")) for label, text in written.items()}


def _find_separator(counts: Counter[Any], name: str, source: str, certain: bool) -> str | None:
    """`Food, Drink` may be the name of one class, so its parts must also be labels on their own."""
    labels = [label for label in counts if isinstance(label, str)]
    plural = names.folded(name) in names.PLURAL_LABEL
    alone = {label.strip() for label in labels}
    if not (certain or plural) and all(map(_HALF_STEP.fullmatch, alone)):
        return None
    for separator in _SEPARATORS + " " * (certain or plural):
        compounds = [parts for label in labels if len(parts := _split(label, separator)) > 1]
        made_of_labels = sum(set(parts) <= alone for parts in compounds)
        uses = Counter(part for label in labels for part in _split(label, separator))
        shared = any(uses[part] > 1 for parts in compounds for part in parts)
        if compounds and 2 * made_of_labels >= len(compounds):
            return separator
        if compounds and separator != " " and (certain or (plural and shared)):
            return separator
        if shared and separator != " ":
            example = separator.join(compounds[0])
            log.warning(f"{source}: {example!r:.60} is read as one label. To split it, pass --task multi-label.")
    return None


def _split(label: Any, separator: str | None) -> list[Any]:
    if not isinstance(label, str) or not separator:
        return [label]
    return [part.strip() for part in label.split(separator) if part.strip()]
