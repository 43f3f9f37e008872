"""Label cells to answers. What the schema leaves open about them, the task above all, is inferred from every row."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.base.spelling import canonical
from shallows.base.tasks import Label
from shallows.data import names
from shallows.data.examples import Targets
from shallows.data.label_cells import TRUTH, Cells, cells_of, with_bracketed_lists
from shallows.data.soft_labels import probability_matrix, soft_targets
from shallows.data.spellings import respellings

_USUAL_SEPARATORS = ";|,"
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_HALF_STEP = re.compile(r"-?\d+(,[05])?")  # A rating with a decimal comma.
_CODE = re.compile(r"\d+(\.\d\d?)?")  # Such as a chapter's 2.10.
_NO_NUMBER = {"na", "n/a", "nan", "null", "none"}
_FEWEST_ROWS_OF_IDS = 20


class Answers(NamedTuple):
    """One for each row: None where it is unlabelled, and an empty tuple where no label applies.

    Where the labels are probabilities, `soft` holds them. `respelt` has the spellings that were read as others.
    """

    schema: Schema
    rows: list[Any]
    soft: Targets | None = None
    respelt: dict[Any, Any] = {}  # noqa: RUF012


def read_labels(
    columns: Sequence[pa.ChunkedArray],
    schema: Schema,
    source: str,
    known: Sequence[Label] = (),
    files: Sequence[slice] = (slice(None),),
) -> Answers:
    """`known` are a model's labels, which keep their spelling and lend it. `files` are the rows of each."""
    where = f"{source}: {listed(schema.label, 4)}"
    read = [cells_of(column, f"{source}: {name!r}") for column, name in zip(columns, schema.label, strict=True)]
    schema = replace(schema, label_cells=schema.label_cells or _kind_of_cells(read, schema))
    scores = _scores(read, schema, where) if schema.label_cells == "scores" or read[0].holds(dict) else None
    if scores is None:
        cells, schema = _names(read, schema, where, known)
    elif np.isin(scores.matrix, (0, 1)).all():
        cells, schema = _ticked(scores, schema, are_objects=read[0].holds(dict))
    else:
        return _probabilities(scores, schema, where, known)
    if schema.task == "regression":
        return Answers(schema, _numbers(_lone(cells, schema, where), where).rows())
    respelt = respellings([cells.counts(rows) for rows in files], schema, known, where)
    if respelt:
        cells = cells.changed(lambda value: _respelt(value, respelt))
    if schema.task not in ("multi-label", "tagging"):
        cells = _lone(cells, schema, where)
    return Answers(schema, cells.rows(), respelt=respelt)


def _kind_of_cells(columns: list[Cells], schema: Schema) -> Any:
    """None for one column of names, which needs no saying."""
    if len(columns) > 1:
        return "scores" if any(map(_is_mostly_numbers, columns)) else "names"
    rows = [value for value in columns[0].values if value not in (None, "")]
    lengths = {len(row) if isinstance(row, tuple) else 0 for row in rows}
    # Lists of one length that hold only 0 and 1 have a place for each label, and are not the labels 0 and 1.
    ticks = len(lengths) == 1 and min(lengths) > 1 and all(str(item).lower() in TRUTH for row in rows for item in row)
    return "scores" if columns[0].holds(dict) or (ticks and schema.task != "tagging") else None


def _is_mostly_numbers(cells: Cells) -> bool:
    counts = Counter() if cells.holds(dict) else cells.counts()
    return 2 * sum(count for value, count in counts.items() if _score(value) is not None) > counts.total()


def _names(columns: list[Cells], schema: Schema, where: str, known: Sequence[Label]) -> tuple[Cells, Schema]:
    """Cells of names, with any that join several split, and the task."""
    task, cells = schema.task, columns[0]
    if task == "tagging":
        return cells.changed(
            lambda tags: tags if isinstance(tags, tuple) else _split(str(tags or ""), " ") or None
        ), schema
    if task in (None, "multi-label"):
        columns = [with_bracketed_lists(own, certain=task is not None) for own in columns]
    if len(columns) > 1 or columns[0].holds(tuple):
        parts = [own.changed(lambda value: _split(value, schema.label_separator)) for own in columns]
        if len(columns) == 1:  # Beside lists, which can say "none" outright, a blank is unlabelled.
            values = [part if value != "" else None for value, part in zip(cells.values, parts[0].values, strict=True)]
            return Cells(values, cells.codes), replace(schema, task=task or "multi-label")
        rows = zip(*(own.rows() for own in parts), strict=True)
        joined = (None if all(own is None for own in row) else sum(filter(None, row), ()) for row in rows)
        return Cells.of(joined), replace(schema, task=task or "multi-label")
    counts, separator = cells.counts(), schema.label_separator
    if task is None and not separator and _are_measurements(counts, schema.label[0], where):
        task = "regression"
    if task in (None, "multi-label") and separator is None:
        separator = _find_separator(list(counts), known, schema, where)
    if task == "multi-label" or (task is None and separator):
        found = replace(schema, task="multi-label", label_separator=separator)
        return cells.changed(lambda value: _split(value, separator)), found
    if task is None:
        _refuse_identifiers(counts, where)
    return cells.changed(lambda value: None if value == "" else value), replace(schema, task=task or "single-label")


def _split(value: Any, separator: str | None) -> Any:
    if value is None or isinstance(value, tuple):
        return value
    if not (separator and isinstance(value, str)):
        return () if value == "" else (value,)
    return tuple(part.strip() for part in value.split(separator.strip(" ") or None) if part.strip())


def _lone(cells: Cells, schema: Schema, where: str) -> Cells:
    """For a task with one label in each row. A row to which none applies cannot be used, so it stays empty."""
    if several := next((value for value in cells.values if isinstance(value, tuple) and len(set(value)) > 1), None):
        raise DataError(f"{where}: a row has several labels, {listed(several)}, but the task is {schema.task}.")
    return cells.changed(lambda value: value[0] if isinstance(value, tuple) and value else value)


def _respelt(value: Any, respelt: dict[Any, Any]) -> Any:
    return tuple(respelt.get(name, name) for name in value) if isinstance(value, tuple) else respelt.get(value, value)


def _find_separator(labels: list[Any], known: Sequence[Label], schema: Schema, where: str) -> str | None:
    """`Food, Drink` may be the name of one class. It is surely two where the parts are labels in their own right."""
    whole = {label.strip() for label in (*labels, *known) if isinstance(label, str)}
    several = schema.task is not None or names.folded(schema.label[0]) in names.PLURAL_LABEL
    if not several and all(map(_HALF_STEP.fullmatch, whole)):
        return None
    others = sorted({mark for label in whole for mark in re.findall(r"[^\w.]|_", label)} - set(_USUAL_SEPARATORS))
    doubtful = []
    for separator in (*_USUAL_SEPARATORS, *others):
        splits = {label: _split(label, separator) for label in sorted(whole)}
        compounds = {label: parts for label, parts in splits.items() if len(parts) > 1 and label not in known}
        uses = Counter(part for parts in splits.values() for part in parts)
        usual, shared = separator in _USUAL_SEPARATORS, any(uses[p] > 1 for own in compounds.values() for p in own)
        sure = bool(compounds) and _are_sets(list(compounds.values()), whole, len(uses))
        if (sure and (usual or several)) or (usual and several and compounds and (shared or schema.task)):
            return separator
        if sure or (shared and (usual or (schema.task and separator not in " _-"))):
            doubtful.append((len(uses), separator, *next(iter(compounds.items()))))
    if not doubtful:
        return None
    _, separator, label, parts = min(doubtful)  # The one that leaves the fewest labels.
    choices = [Choice({"label_separator": separator}, f"several labels: {listed(parts, 4)}")]
    choices.append(Choice({"label_separator": ""} if schema.task else {"task": "single-label"}, "one label"))
    raise AmbiguityError(f"{where} holds {label!r:.80}, which could be one label or several.", choices)


def _are_sets(compounds: list[tuple[str, ...]], whole: set[str], parts: int) -> bool:
    """Whether the parts occur alone, or else mix freely, which the levels of a hierarchy do not."""
    if 2 * sum(set(own) <= whole for own in compounds) >= len(compounds):
        return True
    places = defaultdict(set)
    for own in compounds:
        for place, part in enumerate(own):
            places[part].add(place)
    return 2 * parts <= len(whole) and 2 * sum(len(own) > 1 for own in places.values()) >= parts


def _are_measurements(counts: Counter[Any], name: str, where: str) -> bool:
    """Numbers are classes, unless their column is called a score or they are many and not whole."""
    values = [str(label).strip() for label in counts if str(label).strip().lower() not in _NO_NUMBER]
    if not values or not all(map(_NUMBER.fullmatch, values)):
        return False
    if names.folded(name) in names.SCORE:
        return True
    fractions = sum("," not in value and not float(value).is_integer() for value in values)
    if not 2 * fractions > len(values) > min(20, max(3, counts.total() / 2)):
        return False
    told_apart = len(set(map(canonical, values))) < len(values)
    if all(map(_CODE.fullmatch, values)) and (told_apart or 2 * len(values) <= counts.total()):
        choices = [Choice({"task": "regression"}, "numbers"), Choice({"task": "single-label"}, "codes of classes")]
        raise AmbiguityError(f"{where} holds {listed(values, 4)}, which could be numbers or codes.", choices)
    return True


def _refuse_identifiers(counts: Counter[Any], where: str) -> None:
    if counts.total() >= _FEWEST_ROWS_OF_IDS and len(counts) > 0.8 * counts.total():
        choices = [Choice({"task": "regression"}, "numbers"), Choice({"task": "single-label"}, "classes all the same")]
        raise AmbiguityError(
            f"{where} has {len(counts):,} different values in {counts.total():,} rows, so it looks like an id. "
            "Name another column with --label, or say what this one holds.",
            choices,
        )


def _numbers(cells: Cells, where: str) -> Cells:
    written = {label: str(label) for label in cells.counts() if str(label).strip().lower() not in _NO_NUMBER}
    commas = [text for text in written.values() if "," in text]
    unclear = commas if all(re.search(r"[1-9]\d*,\d{3}\s*$", text) for text in commas) else []
    if wrong := [text for text in written.values() if not _NUMBER.fullmatch(text)] or unclear:
        raise DataError(f"{where} holds {wrong[0]!r:.40}. Write plain numbers, such as 1234.5.")
    return cells.changed({label: float(text.replace(",", ".")) for label, text in written.items()}.get)


class _Scores(NamedTuple):
    """Each label's score in each row, and whether the row gave any."""

    labels: tuple[Label, ...]
    matrix: np.ndarray
    given: np.ndarray


def _scores(columns: list[Cells], schema: Schema, where: str) -> _Scores:
    if len(columns) == 1:
        rows = [_as_object(row) for row in columns[0].values]
        try:
            labels, matrix = probability_matrix(rows)
        except DataError as error:
            raise DataError(f"{where}: {error}") from error
        return _Scores(labels, matrix[columns[0].codes], np.array([row is not None for row in rows])[columns[0].codes])
    scored = {}
    for name, cells in sorted(zip(schema.label, columns, strict=True), key=lambda own: own[0]):
        if odd := [value for value in cells.values if value not in (None, "") and _score(value) is None]:
            raise DataError(
                f"{where}: {name!r} holds {odd[0]!r:.40}, but each column must hold 0 or 1, or a probability. "
                "Correct it, or pass --label-cells names."
            )
        scored[name] = np.array(list(map(_score, cells.values)), np.float32)[cells.codes]
    matrix = np.stack(list(scored.values()), axis=1)
    # A sheet that has only ticks says "no" by a blank.
    given = ~np.isnan(matrix).all(axis=1) | (np.nan_to_num(matrix, nan=1) == 1).all()
    return _Scores(tuple(scored), np.nan_to_num(matrix), given)


def _as_object(value: Any) -> Any:
    if not isinstance(value, tuple):
        return None if value in ("", "{}") else value
    scores = list(map(_score, value))
    return dict.fromkeys(value, 1) if None in scores else dict(enumerate(scores))


def _score(value: Any) -> float | None:
    text = str(value).strip().lower()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else TRUTH.get(text)


def _ticked(scores: _Scores, schema: Schema, are_objects: bool) -> tuple[Cells, Schema]:
    """Scores of only 0 and 1 are names after all. An object that always ticks just one is a choice of one."""
    patterns, codes = np.unique(np.packbits(scores.matrix > 0, axis=1), axis=0, return_inverse=True)
    ticks = np.unpackbits(patterns, axis=1, count=len(scores.labels))
    values: list[Any] = [tuple(scores.labels[place] for place in np.flatnonzero(row)) for row in ticks]
    exclusive = are_objects and (scores.matrix[scores.given].sum(axis=1) == 1).all()
    task = schema.task or ("single-label" if exclusive else "multi-label")
    return Cells([*values, None], np.where(scores.given, codes.ravel(), len(values))), replace(schema, task=task)


def _probabilities(scores: _Scores, schema: Schema, where: str, known: Sequence[Label]) -> Answers:
    """Those of one label's spellings add up."""
    if scores.matrix.max() > 1.0001 and schema.task is None:
        choices = [Choice({"task": "single-label"}, "votes for each label")]
        choices += [Choice({"label_cells": "names"}, "the labels' own numbers")] * (len(schema.label) > 1)
        raise AmbiguityError(f"{where} holds {scores.matrix.max():g}, which is no probability.", choices)
    counts = Counter(dict(zip(scores.labels, scores.matrix.sum(axis=0).tolist(), strict=True)))
    respelt = respellings([counts], schema, known, where)
    chosen = [respelt.get(label, label) for label in scores.labels]
    places = {label: place for place, label in enumerate(sorted(set(chosen)))}
    matrix = np.zeros((len(scores.matrix), len(places)), np.float32)
    np.add.at(matrix.T, [places[label] for label in chosen], scores.matrix.T)
    try:
        soft = soft_targets(tuple(places), matrix, schema.task, scores.given)
    except DataError as error:
        raise DataError(f"{where}: {error}") from error
    usable = scores.given & (matrix.any(axis=1) | (not soft.exclusive))
    rows = [True if own else () if given else None for own, given in zip(usable, scores.given, strict=True)]
    return Answers(replace(schema, task=soft.task), rows, soft, respelt)
