"""Every source's records, reduced to the columns that have a role."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.arrow import integers_of, numbers, strings
from shallows.base.errors import naming
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.schema import Schema
from shallows.data.cells import decoded, table_of
from shallows.data.class_names import named
from shallows.data.exports import export_of, reasons_to_skip
from shallows.data.labels.cells import Cells
from shallows.data.nesting import with_paths
from shallows.data.provenance import Provenance
from shallows.data.records import Records, Source
from shallows.data.samples import PICK, SAMPLE_BYTES, Sample
from shallows.data.tables import gather, numbered_on, open_table
from shallows.data.texts import is_blank, sentences_in, texts_in
from shallows.text.fields import as_cells, assemble
from shallows.text.inputs import Inputs
from shallows.text.spilled import TextCollector

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|count|summe|gesamt|totale|合计|合計|итого):?")


class OpenSource(NamedTuple):
    """The first records of a source, to settle its schema on, and all of them."""

    sample: Sample
    batches: Iterator[Records]


class Rows(NamedTuple):
    """Every record: its input, its label cells, any reason to set it aside, and its place in the source.

    `table` has the optional columns, under their roles' names.
    """

    inputs: Inputs
    labels: list[pa.ChunkedArray]
    reasons: Cells
    table: pa.Table
    lines: Indices


def open_each(sources: list[Source]) -> Iterator[OpenSource]:
    """Those that have a record. Each must be read before the next is opened."""
    for source in sources:
        with open_table(source) as table:
            batches = table.read()
            if table.format in ("csv", "workbook"):
                batches = (_without_totals(batch, source.name) for batch in batches if len(batch.lines))
            batches = (_with_partition(batch, source) for batch in batches if len(batch.lines))
            if first := next(batches, None):
                records = gather(chain([first], batches), source.name, SAMPLE_BYTES)
                yield OpenSource(Sample(source, table.format, records.table), chain([records], batches))


def _without_totals(records: Records, source: str) -> Records:
    """A sheet, and so a batch, may end with `Total` beside sums. The text `total` has a label that recurs."""
    table, lines = records
    cells = [(column, cell) for column in table.columns if (cell := column[-1].as_py()).strip()]
    if not (cells and _TOTAL.fullmatch(cells[0][1].strip())):
        return records
    are_numbers = not any(character.isalpha() for _, cell in cells[1:] for character in cell)
    if not (are_numbers and any(column.to_pylist().count(cell) == 1 for column, cell in cells[1:])):
        return records
    log.warning(f"{source}, line {lines[-1]}: skipped a row of totals.")
    return Records(table.slice(0, len(table) - 1), lines[:-1])


def _with_partition(records: Records, source: Source) -> Records:
    """With the columns that the source's folders imply."""
    table = records.table
    for name, value in source.partition.items():
        if name not in table.column_names:
            table = table.append_column(name, strings([value] * len(table)))
    return Records(table, records.lines)


def gather_rows(
    sources: Iterable[tuple[OpenSource, Schema]], schema: Schema, provenance: Provenance, name: str
) -> Rows:
    """Each source comes with its own names for `schema`'s columns.

    Text passes to collectors, which move it to disk if it is large. Only the small columns stay in a table.
    """
    collectors = [] if schema.task == "tagging" else [TextCollector() for _ in schema.fields]
    table, lines = gather(numbered_on(_reduced(*source, collectors, provenance) for source in sources), name)
    with naming(name):
        cells = [collector.finish() for collector in collectors]
        inputs = assemble(schema, cells) if cells else sentences_in(table["tokens"])
    if provenance.id_column:
        provenance.ids = Records(table.select(["id"]), lines)
    reasons = decoded(table["reason"]).combine_chunks().dictionary_encode()
    labels = [table[f"label {place}"] for place in range(len(schema.label))]
    return Rows(inputs, labels, Cells(reasons.dictionary.to_pylist(), integers_of(reasons.indices)), table, lines)


def _reduced(
    opened: OpenSource, own: Schema, collectors: list[TextCollector], provenance: Provenance
) -> Iterator[Records]:
    source, export, count = opened.sample.source, export_of(opened.sample), 0
    optional = {"group": own.group, "weight": own.weight, "time": own.time, "id": provenance.id_column}
    optional |= {"tokens": None if collectors else own.text[0]}
    optional |= {"pick": PICK if PICK in opened.sample.table.column_names else None}
    for table, lines in opened.batches:
        with naming(f"{source.name}, from record {lines[0]}" if count else source.name):
            table = with_paths(export.unwrapped(table) if export else table, (*own.fields, *own.label, *own.optional))
            for place, collector in enumerate(collectors):
                column = decoded(_column(table, own.fields[place]))
                collector.append(texts_in(column) if place < len(own.text) else as_cells(column))
        small = {role: _column(table, name) for role, name in optional.items() if name}
        for place, name in enumerate(own.label):
            labels = _column(table, name)
            small[f"label {place}"] = named(labels, own.classes, source.name) if own.classes else labels
        count += len(lines)
        yield Records(table_of(small | {"reason": _reasons_to_skip(table, own)}), lines)
    provenance.sources.append((source, count))


def _column(table: pa.Table, name: str) -> pa.ChunkedArray:
    """A batch of JSON records may lack a column that the others have."""
    return table[name] if name in table.column_names else pa.chunked_array([pa.nulls(len(table))])


def _reasons_to_skip(table: pa.Table, schema: Schema) -> pa.Array:
    textless = np.logical_and.reduce([is_blank(_column(table, name)) for name in schema.text])
    if not schema.verdict:
        return strings(["", "without text"]).take(numbers(textless.astype(np.int64)))
    reasons = reasons_to_skip(_column(table, schema.verdict), are_labels=schema.verdict in schema.label)
    return strings([reason or "without text" * blank for reason, blank in zip(reasons, textless.tolist(), strict=True)])
