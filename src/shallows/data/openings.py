"""Each source's first records, to choose its columns on, and then all of its records under common names."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.data import names
from shallows.data.advice import split_advice
from shallows.data.cells import table_of
from shallows.data.class_names import named
from shallows.data.intake import ID, SKIP_REASON, Intake, find_id_column
from shallows.data.nesting import with_paths
from shallows.data.records import Records, Source
from shallows.data.shapes import Layout, layout_of, scored
from shallows.data.tables import gather, read_source
from shallows.data.verdicts import Verdicts

_OPENING_BYTES = 64 << 20  # Columns are chosen on this much of a file, so that its text need not fit in memory.


class Opening(NamedTuple):
    """The first records of a source, to choose its columns on, and the rest."""

    source: Source
    records: Records
    rest: Iterator[Records]
    layout: Layout


def open_each(sources: list[Source], paths: tuple[str | None, ...]) -> Iterator[Opening]:
    """Those that have a record."""
    for source in sources:
        batches = (Records(_completed(table, source, paths), lines) for table, lines in read_source(source))
        if first := next(batches, None):
            yield _opened(source, gather(chain([first], batches), source.name, _OPENING_BYTES), batches)


def _opened(source: Source, records: Records, rest: Iterator[Records]) -> Opening:
    layout = layout_of(records.table)
    widened = (Records(with_paths(table, layout.paths), lines) for table, lines in chain([records], rest))
    return Opening(source, next(widened), widened, layout)


def intake_of(opening: Opening, columns: Schema, for_report: bool) -> Intake:
    table, verdicts = opening.records.table, _verdicts_on(opening, columns)
    used = (*names_in(columns), verdicts.column if verdicts else None, _scores_of(opening, columns))
    parents = {name.partition(".")[0] for name in used if name}
    left_out = tuple(name for name in table.column_names if name not in (*used, *parents))
    id_column = find_id_column(table, (*columns.fields, *columns.label)) if for_report else None
    return Intake(left_out, id_column, tuple(split_advice(table, left_out, columns)))


def _verdicts_on(opening: Opening, columns: Schema) -> Verdicts | None:
    verdicts = opening.layout.verdicts
    return verdicts if verdicts and verdicts.bear_on(columns.label) and verdicts.column not in columns.fields else None


def _scores_of(opening: Opening, columns: Schema) -> str | None:
    return opening.layout.scores if names.folded(columns.label[0]) in names.LABEL else None


def _completed(table: pa.Table, source: Source, paths: tuple[str | None, ...]) -> pa.Table:
    """With the columns that the source's folders imply, and those that lie inside objects."""
    for name, value in source.partition.items():
        if name not in table.column_names:
            table = table.append_column(name, strings([value] * len(table)))
    return with_paths(table, paths)


def renamed(opening: Opening, own: Schema, wanted: Schema, id_column: str | None) -> Iterator[Records]:
    """The columns that have a role, under the names that they have in the first source."""
    ours, theirs = (*own.text, *own.label), (*wanted.text, *wanted.label)
    if len(own.text) != len(wanted.text) or len(ours) != len(theirs):
        raise DataError(f"{opening.source.name}: it has {listed(ours)} for {listed(theirs)}. Make the files agree.")
    if list(map(names.folded, ours)) != list(map(names.folded, theirs)):
        log.warning(f"{opening.source.name}: reading {listed(ours)} as {listed(theirs)}, unlike the first file.")
    renaming = {new: old for new, old in zip(names_in(wanted), names_in(own), strict=True) if new}
    renaming |= {ID: id_column} if id_column else {}
    verdicts, scores = _verdicts_on(opening, own), _scores_of(opening, own)
    if verdicts and verdicts.judged and verdicts.column not in own.label:
        log.warning(
            f"{opening.source.name}: reading {verdicts.column!r} as a verdict on each label. If it is not, rename it."
        )
    for table, lines in chain([opening.records], opening.rest):
        present, absent = set(table.column_names), pa.nulls(len(table))
        chosen = {new: table[old] if old in present else absent for new, old in renaming.items()}
        if own.classes and own.label[0] in present:
            chosen[wanted.label[0]] = named(table[own.label[0]], own.classes, opening.source.name)
        if scores and {scores, own.label[0]} <= present:
            chosen[wanted.label[0]] = scored(table[own.label[0]], table[scores], opening.source.name)
        if verdicts:
            chosen[SKIP_REASON] = verdicts.reasons_to_skip(table, own.label)
        yield Records(table_of(chosen), lines)


def names_in(columns: Schema) -> tuple[str | None, ...]:
    return *columns.fields, *columns.label, columns.group, columns.weight, columns.time
