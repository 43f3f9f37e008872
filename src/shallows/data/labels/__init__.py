"""Label columns to answers. What the schema leaves open about them, the task above all, is inferred from every row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.errors import AmbiguityError, Choice, DataError, naming
from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.base.tasks import Label
from shallows.data.examples import Targets
from shallows.data.labels.cells import Cells, cells_of, with_bracketed_lists
from shallows.data.labels.numbers import are_measurements, as_numbers
from shallows.data.labels.scores import Scores, kind_of_cells, scores_in
from shallows.data.labels.separators import find_separator, split
from shallows.data.labels.spellings import respellings
from shallows.data.soft_labels import soft_targets

_FEWEST_ROWS_OF_IDS = 20


class Answers(NamedTuple):
    """One for each row: None where it is unlabelled, and an empty tuple where no label applies.

    `respelt` has the spellings that were read as others. Where the labels are probabilities, `soft` holds them.
    """

    schema: Schema
    cells: Cells
    respelt: Mapping[Any, Any]
    soft: Targets | None = None


def read_labels(
    columns: Sequence[pa.ChunkedArray],
    schema: Schema,
    source: str,
    known: Sequence[Label] = (),
    files: Sequence[slice] = (slice(None),),
) -> Answers:
    """`known` are a model's labels, which keep their spelling and lend it. `files` are the rows of each."""
    where = f"{source}: {listed(schema.label, 4)}"
    written = [cells_of(column, f"{source}: {name!r}") for column, name in zip(columns, schema.label, strict=True)]
    schema = replace(schema, label_cells=schema.label_cells or kind_of_cells(written, schema.task))
    are_objects = any(cells.holds(dict) for cells in written)
    if schema.label_cells == "scores" or are_objects:
        with naming(where):
            scores = scores_in(written, schema.label)
        if not scores.are_ticks:
            return _probabilities(scores, schema, where, known)
        # An object that always ticks just one label is a choice of one.
        exclusive = are_objects and (scores.matrix[scores.given].sum(axis=1) == 1).all()
        cells = scores.ticked()
        schema = replace(schema, task=schema.task or ("single-label" if exclusive else "multi-label"))
    else:
        cells, schema = _names(written, schema, where, known)
    if schema.task not in ("multi-label", "tagging"):
        cells = _lone(cells, schema, where)
    if schema.task == "regression":
        return Answers(schema, as_numbers(cells, where), {})
    respelt = respellings([cells.counts(rows) for rows in files], schema, known, where)
    return Answers(schema, cells.renamed(respelt) if respelt else cells, respelt)


def _names(columns: list[Cells], schema: Schema, where: str, known: Sequence[Label]) -> tuple[Cells, Schema]:
    """The cells, with any that join several names split, and the schema with its task."""
    task, separator = schema.task, schema.label_separator
    if task == "tagging":
        return columns[0].changed(lambda tags: split(tags, " ") or None), schema
    if task in (None, "multi-label"):
        columns = [with_bracketed_lists(own, certain=task is not None) for own in columns]
    cells, several = columns[0], replace(schema, task=task or "multi-label")
    if len(columns) > 1:
        rows = zip(*(own.changed(lambda value: split(value, separator)).rows() for own in columns), strict=True)
        return Cells.of(None if set(row) == {None} else sum(filter(None, row), ()) for row in rows), several
    if cells.holds(tuple):  # Beside lists, which can say "none" outright, a blank is unlabelled.
        return cells.changed(lambda value: None if value == "" else split(value, separator)), several
    counts = cells.counts()
    if task is None and not separator and are_measurements(counts, schema.label[0], where):
        task = "regression"
    if task in (None, "multi-label") and separator is None:
        separator = find_separator(counts, known, schema, where)
    if task == "multi-label" or (task is None and separator):
        return cells.changed(lambda value: split(value, separator)), replace(several, label_separator=separator)
    if task is None:
        _refuse_identifiers(counts, where)
    return cells.changed(lambda value: None if value == "" else value), replace(schema, task=task or "single-label")


def _lone(cells: Cells, schema: Schema, where: str) -> Cells:
    """For a task with one label in each row. A row to which none applies stays empty."""
    if several := next((value for value in cells.values if isinstance(value, tuple) and len(set(value)) > 1), None):
        raise DataError(f"{where}: a row has several labels, {listed(several)}, but the task is {schema.task}.")
    return cells.changed(lambda value: value[0] if isinstance(value, tuple) and value else value)


def _refuse_identifiers(counts: Counter[Any], where: str) -> None:
    if counts.total() >= _FEWEST_ROWS_OF_IDS and len(counts) > 0.8 * counts.total():
        choices = [Choice({"task": "regression"}, "numbers"), Choice({"task": "single-label"}, "classes all the same")]
        raise AmbiguityError(
            f"{where} has {len(counts):,} different values in {counts.total():,} rows, so it looks like an id. "
            "Name another column with --label, or say what this one holds.",
            choices,
        )


def _probabilities(scores: Scores, schema: Schema, where: str, known: Sequence[Label]) -> Answers:
    """Those of one label's spellings add up."""
    if scores.matrix.max() > 1.0001 and schema.task is None:
        choices = [Choice({"task": "single-label"}, "votes for each label")]
        if len(schema.label) > 1:
            choices.append(Choice({"label_cells": "names"}, "the labels' own numbers"))
        raise AmbiguityError(f"{where} holds {scores.matrix.max():g}, which is no probability.", choices)
    counts = Counter(dict(zip(scores.labels, scores.matrix.sum(axis=0).tolist(), strict=True)))
    respelt = respellings([counts], schema, known, where)
    chosen = [respelt.get(label, label) for label in scores.labels]
    places = {label: place for place, label in enumerate(sorted(set(chosen)))}
    matrix = np.zeros((len(scores.matrix), len(places)), np.float32)
    np.add.at(matrix.T, [places[label] for label in chosen], scores.matrix.T)
    with naming(where):
        soft = soft_targets(tuple(places), matrix, schema.task, scores.given)
    # The cells say only whether a row is unlabelled, has no label that applies, or has its answer in `soft`.
    cells = Cells([None, (), True], scores.given * (1 + matrix.any(axis=1)))
    return Answers(replace(schema, task=soft.task), cells, respelt, soft)
