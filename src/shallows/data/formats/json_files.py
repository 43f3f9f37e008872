"""JSON Lines, and JSON documents that hold a list of records."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError
from shallows.data import limits, names
from shallows.data.cells import column_of, table_of
from shallows.data.records import BATCH_ROWS, Records, Source
from shallows.data.streams import TextStream

_TOO_DEEP = f"JSON nested past the limit of {limits.DEEPEST_JSON} levels"
# Not orjson, which refuses the NaN and half surrogate pairs that Python writes, and rounds long integers.
_DECODER = json.JSONDecoder()


def parse_record(line: str) -> dict[str, Any]:
    """One line's object. An error says what is wrong, and leaves where to the caller."""
    line = line.strip("\ufeff \t\r\n")
    try:
        record, end = _DECODER.raw_decode(line)
    except RecursionError as error:
        raise DataError(_TOO_DEEP) from error
    except ValueError as error:
        raise DataError(f"invalid JSON ({_complaint(error)})") from error
    if end < len(line):
        raise DataError(f"invalid JSON ({line[end:]!r:.30} follows its end)")
    if not isinstance(record, dict):
        raise DataError("not a JSON object")
    if ("[" in line or line.rfind("{") > 0) and _is_too_deep(record):
        raise DataError(_TOO_DEEP)
    return record


def parse_object(line: bytes) -> dict[str, Any]:
    try:
        return parse_record(line.decode())
    except UnicodeError as error:
        raise DataError("not UTF-8; if none of the file is, name its encoding with --encoding") from error


def is_json_object(line: str) -> bool:
    try:
        parse_record(line)
    except DataError:
        return False
    return True


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.DEEPEST_JSON):
        inside = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for children in inside for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def read_json_lines(stream: TextStream) -> Iterator[Records]:
    source = stream.source
    for block in stream.blocks():
        records, numbers = [], []
        for number, line in enumerate(block.data.split(b"\n"), block.first):
            try:
                records.append(parse_object(line))
                numbers.append(number)
            except DataError as error:
                if (written := line.decode(errors="backslashreplace")).strip():
                    source.reject(number, str(error), "Put one whole object on each line.", written)
        if records:
            yield Records(table_from(records, source.name), np.array(numbers, np.int64))


def read_json_document(stream: TextStream) -> Iterator[Records]:
    source, blocks, size = stream.source, [], 0
    for block in stream:
        blocks.append(block)
        if (size := size + len(block)) > limits.LARGEST_JSON_DOCUMENT:
            limit = f"{limits.LARGEST_JSON_DOCUMENT:,} characters"
            raise DataError(f"{source.name}: the JSON document is past the limit of {limit}. Save it as JSON Lines.")
    try:
        records = _records_in(_DECODER.decode("".join(blocks)), source)
    except json.JSONDecodeError as error:
        where = f"{source.name}, line {error.lineno}"
        raise DataError(f"{where}: invalid JSON ({_complaint(error)}). Correct it.") from error
    except RecursionError as error:
        raise DataError(f"{source.name}: {_TOO_DEEP}. Flatten the records.") from error
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{source.name}: invalid JSON ({_complaint(error)}). Correct it.") from error
    for start in range(0, len(records), BATCH_ROWS):
        batch = records[start : start + BATCH_ROWS]
        if any(map(_is_too_deep, batch)):
            raise DataError(f"{source.name}: {_TOO_DEEP}. Flatten the records.")
        yield Records(table_from(batch, source.name), np.arange(start + 1, start + 1 + len(batch)))


def table_from(records: Sequence[dict[str, Any]], source: str) -> pa.Table:
    """Records that are all empty get a column of nulls, since a table without columns has no rows."""
    keys = dict.fromkeys(chain.from_iterable(records)) or (["text"] if records else [])
    limits.require_few_columns(source, len(keys))
    return table_of({name: column_of([record.get(name) for record in records]) for name in keys})


def _records_in(document: Any, source: Source) -> list[dict[str, Any]]:
    if isinstance(document, dict):
        document = _unwrapped(document, source.options.expected)
    if not isinstance(document, list):
        raise DataError(f'{source.name}: the JSON holds no single list of records. Save it as [{{"text": ...}}, ...].')
    records = [{"text": item} if isinstance(item, str) else item for item in document]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise DataError(f"{source.name}: record {number} is not a JSON object. Make each an object with a text.")
    return records


def _unwrapped(document: dict[str, Any], expected: Sequence[str]) -> Any:
    """The records of an object: its columns as pandas writes them, its values, a list inside it, or itself."""
    values, inside = list(document.values()), list(_lists_of_objects(document))
    all_objects = bool(values) and all(isinstance(value, dict) for value in values)
    if all_objects and all(key.isdigit() for key in values[0]):
        return [{name: column.get(key) for name, column in document.items()} for key in values[0]]
    if all_objects and (not inside or names.count_known(list(values[0]), expected)):
        return values
    if inside:
        familiar = [records for records in inside if names.count_known(list(records[0]), expected)]
        return (familiar or inside)[0] if len(familiar or inside) == 1 else None
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document] if any(isinstance(value, str) for value in values) else None


def _lists_of_objects(value: Any) -> Iterator[list[dict[str, Any]]]:
    if isinstance(value, dict):
        yield from chain.from_iterable(map(_lists_of_objects, value.values()))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield value


def _complaint(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    found = error.doc[error.pos : error.pos + 30].partition("\n")[0]
    return f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'the end'}"
