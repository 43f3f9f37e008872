"""What another saved model, such as a rival or a teacher, reads in the records that some examples came from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.data.binding import bind_table
from shallows.data.content import is_stream
from shallows.data.examples import Examples
from shallows.data.gathering import gather_rows, open_each
from shallows.data.intake import Intake
from shallows.data.records import Source


def reads_otherwise(schema: Schema | None, examples: Examples) -> bool:
    """A model that has no names for its columns takes the examples' own inputs."""
    if schema is None or schema.nameless or examples.intake is None:
        return False
    ours = examples.intake.schema
    return (schema.text, schema.features, schema.paired) != (ours.text, ours.features, ours.paired)


def as_read_by(schema: Schema | None, examples: Examples) -> Examples:
    """The same rows and answers, with the inputs of the model whose schema this is."""
    if not reads_otherwise(schema, examples):
        return examples
    intake = examples.intake
    assert schema is not None and intake is not None and examples.source_rows is not None
    fields = Schema(schema.text, features=schema.features, one_document=schema.one_document)
    fields = replace(fields, task=examples.targets.task)
    require_rereadable(sources := [source for source, _ in intake.sources], schema.fields)
    bound = ((own, bind_table(own.sample, fields, Schema(), intake.mapping)) for own in open_each(sources))
    rows = gather_rows(bound, fields, Intake(), examples.source)
    if len(rows.lines) != intake.read:
        raise DataError(f"{examples.source}: its rows changed while they were being read. Run this again.")
    inputs = rows.inputs.take(np.searchsorted(rows.lines, examples.source_rows))
    return replace(examples, inputs=inputs, intake=None)


def require_rereadable(sources: Sequence[Source], columns: Sequence[str]) -> None:
    for source in sources:
        if is_stream(source) or (source.place and not source.place.is_file() and not source.place.is_folder()):
            raise DataError(f"{source.name}: a pipe cannot be read again for {listed(columns)}. Save it to a file.")
