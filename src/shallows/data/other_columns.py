"""More from the records that some examples came from: what another model reads there, or a column to score by."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.ragged import Indices
from shallows.base.schema import Schema
from shallows.data.binding import bind_table
from shallows.data.content import is_pipe
from shallows.data.dates import as_months
from shallows.data.examples import Examples
from shallows.data.gathering import Rows, gather_rows, open_each
from shallows.data.provenance import Provenance
from shallows.data.records import Source
from shallows.data.samples import Sample
from shallows.data.tables import rereading
from shallows.text.fields import as_cells

_MOST_VALUES = 200


def reads_otherwise(schema: Schema | None, examples: Examples) -> bool:
    """A model that has no names for its columns takes the examples' own inputs."""
    if schema is None or schema.nameless or examples.provenance is None:
        return False
    ours = examples.provenance.schema
    return (schema.text, schema.features, schema.paired) != (ours.text, ours.features, ours.paired)


def as_read_by(schema: Schema | None, examples: Examples) -> Examples:
    """The same rows and answers, with the inputs of the model whose schema this is."""
    if not reads_otherwise(schema, examples):
        return examples
    assert schema is not None and examples.provenance is not None
    fields = Schema(schema.text, features=schema.features, one_document=schema.one_document, task=examples.targets.task)
    rows, places = _read_again(examples, fields, partial(bind_table, known=fields, mapping=examples.provenance.mapping))
    return replace(examples, inputs=rows.inputs.take(places), provenance=None)


def values_in(column: str, examples: Examples) -> np.ndarray:
    """A string for each of the `examples`. A date stands for its month."""

    def bind(sample: Sample) -> Schema:
        return Schema(("",), group=sample.columns_named("--by", [column])[0])

    rows, places = _read_again(examples, Schema((column,)), bind)
    cells = as_cells(rows.table["group"]).take(places).array
    values = as_months(pc.utf8_trim_whitespace(cells))
    if (count := len(values.unique())) > _MOST_VALUES:
        raise DataError(
            f"{examples.source}: {column!r} has {count:,} different values, too many to score apart. "
            "Give --by a column of categories, or of dates written as 2024-12-31."
        )
    return np.array(values.to_pylist(), object)


def _read_again(examples: Examples, wanted: Schema, bind: Callable[[Sample], Schema]) -> tuple[Rows, Indices]:
    """Every record, and which of them the `examples` are."""
    assert examples.provenance is not None and examples.source_rows is not None
    sources = [source for source, _ in examples.provenance.sources]
    require_rereadable(sources, wanted.fields)
    bound = ((own, bind(own.sample)) for own in open_each(sources))
    with rereading():
        rows = gather_rows(bound, wanted, Provenance(), examples.source)
    if len(rows.lines) != examples.provenance.read:
        raise DataError(f"{examples.source}: its rows changed while they were being read. Run this again.")
    return rows, np.searchsorted(rows.lines, examples.source_rows)


def require_rereadable(sources: Sequence[Source], columns: Sequence[str]) -> None:
    for source in filter(is_pipe, sources):
        raise DataError(f"{source.name}: a pipe cannot be read again for {listed(columns)}. Save it to a file.")
