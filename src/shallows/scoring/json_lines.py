"""Lines of JSON as a batch of records, of which only the fields that the job reads are decoded."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.arrow import Flags
from shallows.base.errors import DataError
from shallows.base.schema import Names, Schema
from shallows.data.cells import column_of
from shallows.data.formats.json_files import parse_object, table_from
from shallows.data.nesting import MISSING, field_at
from shallows.data.rejects import Reject
from shallows.data.streams import Lines, is_utf8
from shallows.scoring.batches import Changes, RecordBatch, require_free
from shallows.scoring.json_objects import BLANK, JsonObjects, interleaved
from shallows.text.conversion import LONGEST_TEXT, as_inputs, as_texts, require_short
from shallows.text.fields import assemble, cell_of
from shallows.text.inputs import Inputs, Texts


@dataclass(frozen=True, eq=False)
class JsonRecords(RecordBatch):
    source: str
    objects: JsonObjects

    def json_lines(self, changes: Changes) -> bytes | pa.Buffer:
        objects = self.objects if changes.kept is None else self.objects.take(changes.kept)
        if not len(objects.plain):
            return b""
        if changes.only:
            objects = objects.only(changes.only, changes.added)
        lines = Texts(objects.lines_with(changes.added))
        return pa.py_buffer(lines.data[: lines.offsets[-1]])

    def columns(self) -> pa.Table:
        return table_from(self.objects.records(), self.source)

    def has(self, name: str) -> bool:
        return self.objects.any_has(name)

    def column(self, name: str) -> pa.Array:
        distinct = self.objects.written(name).dictionary_encode()
        return column_of(json.loads(f"[{','.join(distinct.dictionary.to_pylist())}]")).take(distinct.indices)


def read_records(
    lines: Lines, columns: Schema, added: Names, *, tokenised: bool = False, others: Names = ()
) -> JsonRecords:
    """The kernel reads the plain lines, and a full parser has the last word on the rest.

    `columns` are the fields that the model reads, and `others` are those that the batch may be asked for.
    """
    fields, starts = columns.fields, lines.bounds[:-1]
    objects, closes = JsonObjects.scan(lines.data, starts, (*fields, *added, *others))
    objects.plain[:] = False if tokenised else _readable_in_place(objects, lines, columns, added)
    good = objects.plain.copy()
    parsed, rejects, textless = [], [], 0
    for index in np.flatnonzero(~objects.plain & (closes != BLANK)).tolist():
        line, number = lines[index], lines.first + index
        if not line.decode("utf-8-sig", "replace").strip():
            continue
        try:
            record = parse_object(line)
            parsed.append(_cells(record, columns, tokenised))
        except DataError as error:
            problem = f"{str(error).rstrip('.')}."
            rejects.append(Reject(lines.source, number, problem, line.decode(errors="backslashreplace")))
            continue
        taken = [name for name in added if field_at(record, name) is not MISSING]
        require_free(added, taken, f"{lines.source}, line {number}")
        textless += all(field_at(record, field) is MISSING for field in columns.text)
        objects.accept(index, starts[index], line)
        good[index] = True
    objects = objects if good.all() else objects.take(np.flatnonzero(good))
    inputs: Inputs
    if tokenised:
        inputs = as_inputs([tokens for (tokens,) in parsed], "tokens")
    else:
        texts = [_texts(objects, field, [row[place] for row in parsed]) for place, field in enumerate(fields)]
        inputs = assemble(columns, texts)
    return JsonRecords(inputs, rejects, textless, lines.source, objects)


def _readable_in_place(objects: JsonObjects, lines: Lines, columns: Schema, added: Names) -> Flags:
    """The lines that need no full parser: those with a string of text, and no field that is to be added."""
    readable: Flags = np.logical_or.reduce([objects.has_string(field) for field in columns.text])
    readable &= np.diff(lines.bounds) <= LONGEST_TEXT
    readable &= is_utf8(lines.data)
    if len(columns.fields) > 1:
        for field in columns.fields:
            readable &= ~objects.has_container(field)
    for name in added:
        readable &= ~objects.has(name)
    return readable


def _cells(record: dict[str, Any], columns: Schema, tokenised: bool) -> list[Any]:
    texts = [_input(field_at(record, field), field, tokenised) for field in columns.text]
    features = [field_at(record, field) for field in columns.features]
    return texts + ["" if value is MISSING else cell_of(value) for value in features]


def _texts(objects: JsonObjects, field: str, parsed: list[str]) -> Texts:
    found = objects.plain_cells(field)
    return Texts(interleaved([found, as_texts(parsed).array], ~objects.plain) if parsed else found)


def _input(value: Any, field: str, tokenised: bool) -> Any:
    if value is MISSING:
        return ""
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        if tokenised:
            return value
        value = " ".join(value)
    if isinstance(value, list | dict):
        raise DataError(f"the field {field!r} holds {json.dumps(value):.40}, which is not text")
    if value is None or value != value:
        return ""
    text = value if isinstance(value, str) else json.dumps(value)
    require_short(len(text.encode(errors="surrogatepass")), "the text")
    return text
