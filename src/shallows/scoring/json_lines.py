"""Lines of JSON as a batch of records, of which only the fields that the job reads are decoded."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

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
    fields, starts, sizes = columns.fields, lines.bounds[:-1], np.diff(lines.bounds)
    objects, closes = JsonObjects.scan(lines.data, starts, (*fields, *added, *others))
    plain = objects.plain
    plain[(sizes > LONGEST_TEXT) | tokenised | (not is_utf8(lines.data))] = False
    plain &= np.logical_or.reduce([objects.has_string(field) for field in columns.text])
    for field in fields if len(fields) > 1 else ():
        plain &= ~objects.has_container(field)
    for name in added:
        plain &= ~objects.has(name)
    good, parsed, rejects, textless = plain.copy(), [], [], 0
    for index in np.flatnonzero(~plain & (closes != BLANK)).tolist():
        line, number = lines[index], lines.first + index
        if not line.decode("utf-8-sig", "replace").strip():
            continue
        try:
            record = parse_object(line)
            values = {field: field_at(record, field) for field in fields}
            parsed.append([_input(values[field], field, tokenised) for field in columns.text])
            parsed[-1] += ["" if values[field] is MISSING else cell_of(values[field]) for field in columns.features]
        except DataError as error:
            rejects.append(
                Reject(lines.source, number, f"{str(error).rstrip('.')}.", line.decode(errors="backslashreplace"))
            )
            continue
        require_free(
            added, [name for name in added if field_at(record, name) is not MISSING], f"{lines.source}, line {number}"
        )
        textless += all(values[field] is MISSING for field in columns.text)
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
    text = value if isinstance(value, str) else "" if value is None or value != value else json.dumps(value)
    require_short(len(text.encode(errors="surrogatepass")), "the text")
    return text
