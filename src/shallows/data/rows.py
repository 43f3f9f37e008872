"""Gathering the chosen columns of every batch, and keeping the rows that are complete."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.arrow import numbers
from shallows.base.errors import DataError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.schema import Schema
from shallows.data.cells import decoded
from shallows.data.dates import read_times
from shallows.data.examples import Examples
from shallows.data.labels import Answers
from shallows.data.records import Records
from shallows.data.tables import gather
from shallows.data.texts import is_blank, sentences_in, texts_in
from shallows.data.values import as_examples
from shallows.text.fields import as_cells, assemble
from shallows.text.inputs import Inputs
from shallows.text.spilled import TextCollector


class GatheredRows(NamedTuple):
    """Every record: its input, whether all its text is blank, its other columns and its place in the source."""

    inputs: Inputs
    textless: np.ndarray
    table: pa.Table
    lines: Indices


def collect_rows(batches: Iterable[Records], name: str, columns: Schema, tagging: bool) -> GatheredRows:
    """Text passes to collectors, which move it to disk if it is large; only the small columns stay in a table."""
    blanks = []
    collectors = {} if tagging else {column: TextCollector() for column in columns.fields}
    small = [*columns.label, *filter(None, (columns.group, columns.weight, columns.time))]
    small += columns.text if tagging else ()

    def without_text() -> Iterator[Records]:
        for table, lines in batches:
            blanks.append(np.logical_and.reduce([is_blank(table[column]) for column in columns.text]))
            for column, collector in collectors.items():
                with naming(f"{name}, from record {lines[0]}" if len(blanks) > 1 else name):
                    collector.append((texts_in if column in columns.text else as_cells)(decoded(table[column])))
            yield Records(table.select(list(dict.fromkeys(small))), lines)

    table, lines = gather(without_text(), name)
    with naming(name):
        texts = {column: collector.finish() for column, collector in collectors.items()}
        cells = [texts[column] for column in columns.fields if not tagging]
        inputs = assemble(columns, cells) if cells else sentences_in(table[columns.text[0]])
    return GatheredRows(inputs, np.concatenate(blanks), table, lines)


def _complete_rows(rows: GatheredRows, name: str, columns: Schema, answers: Answers) -> Indices:
    textless = rows.textless
    unlabelled = np.fromiter((row is None for row in answers.rows), np.bool_, len(textless)) & ~textless
    if (textless | unlabelled).all():
        lacking, column = ("text", columns.text) if textless.all() else ("label", columns.label)
        raise DataError(f"{name}: no row has a {lacking} in {listed(column)}. Check --{lacking}.")
    # Teaching may yet learn from a row without a label.
    for left_out, fate, lacking in ((textless, "skipped", "text"), (unlabelled, "set aside", "a label")):
        if count := int(left_out.sum()):
            places = listed(rows.lines[left_out].tolist(), 5)
            log.warning(f"{name}: {fate} {counted(count, 'row')} without {lacking} (at {places}).")
    if answers.task == "multi-label" and (count := answers.rows.count([])):
        log.warning(f"{name}: {counted(count, 'row')} without a label, kept as examples of none.")
    return np.flatnonzero(~(textless | unlabelled))


def complete_examples(rows: GatheredRows, name: str, columns: Schema, answers: Answers) -> Examples:
    kept, inputs, labels = _complete_rows(rows, name, columns, answers), rows.inputs, answers.rows

    def kept_cells(column: str) -> pa.ChunkedArray:
        return decoded(rows.table[column]).take(numbers(kept))

    if len(kept) < len(inputs):
        inputs, labels = inputs.take(kept), [labels[row] for row in kept.tolist()]
    targets = labels if answers.soft is None else answers.soft.take(kept)
    weights = kept_cells(columns.weight).to_pylist() if columns.weight else None
    groups = None
    if columns.group:  # A row without a group is one of its own.
        named = group_names(kept_cells(columns.group))
        groups = [f"={group}" if group else str(row) for row, group in enumerate(named)]
    with naming(name):
        examples = as_examples(inputs, targets, answers.task, weights, groups)
    if columns.time:
        times = read_times(kept_cells(columns.time), rows.lines[kept], f"{name}: {columns.time!r}")
        examples = replace(examples, times=times)
    blank = np.setdiff1d(np.flatnonzero(~rows.textless), kept, assume_unique=True)
    unlabelled = rows.inputs.take(blank) if len(blank) else None
    return replace(examples, source_rows=rows.lines[kept], columns=columns, source=name, unlabelled=unlabelled)


def group_names(column: pa.ChunkedArray) -> list[str]:
    return ["" if group is None else str(group) for group in column.to_pylist()]


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Adds the place to errors from code that knows only values."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{place}: {error}") from error
