"""What another saved model, such as a rival or a teacher, reads in the records that some examples came from."""

from dataclasses import replace

import numpy as np

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.schema import Schema
from shallows.data.binding import bind_table
from shallows.data.content import is_stream
from shallows.data.examples import Examples
from shallows.data.gathering import Rows, gather_rows, open_each
from shallows.data.intake import Intake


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
    assert schema is not None and examples.source_rows is not None
    rows = every_record(schema, examples)
    inputs = rows.inputs.take(np.searchsorted(rows.lines, examples.source_rows))
    return replace(examples, inputs=inputs, intake=None)


def every_record(schema: Schema, examples: Examples) -> Rows:
    """Of the examples' sources, which are read again."""
    intake = examples.intake
    assert intake is not None
    task = "tagging" if examples.targets.task == "tagging" else None
    fields = Schema(schema.text, features=schema.features, one_document=schema.one_document).updated(task=task)
    sources = [source for source, _ in intake.sources]
    problem = f"{examples.source}: the other model reads {listed(schema.fields)}, which takes a second reading"
    if any(is_stream(own) or (own.place and not own.place.is_file() and not own.place.is_folder()) for own in sources):
        raise DataError(f"{problem}, but a pipe can be read only once. Save it to a file.")
    bound = ((own, bind_table(own.sample, fields, Schema(), intake.mapping)) for own in open_each(sources))
    rows = gather_rows(bound, fields, Intake(), examples.source)
    if len(rows.lines) != intake.read:
        raise DataError(f"{problem}, but the rows have changed since the first. Run it again.")
    return rows
