"""JSON Lines, and JSON documents that hold a list of records."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from shallows.data import limits
from shallows.data.cells import column_of, table_of
from shallows.data.records import BATCH_ROWS, Records, Source
from shallows.data.streams import TextStream
from shallows.errors import DataError


def parse_json(text: str | bytes) -> Any:
    """Raises `ValueError`, or `RecursionError` far past the limit of depth."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # Python's own json writes NaN and half surrogate pairs, which orjson refuses.
        return json.loads(text)


def is_json_object(line: str) -> bool:
    try:
        return isinstance(parse_json(line), dict)
    except (ValueError, RecursionError):
        return False


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.DEEPEST_JSON):
        inside = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for children in inside for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def read_json_lines(stream: TextStream) -> Iterator[Records]:
    source = stream.source
    for first, lines in stream.numbered():
        records, numbers = [], []
        for number, line in enumerate(lines, first):
            if not line or line.isspace():
                continue
            try:
                record = parse_json(line.removeprefix("\ufeff"))
                problem = "" if isinstance(record, dict) else "not a JSON object"
                if not problem and line.count("[") + line.count("{") > limits.DEEPEST_JSON and is_too_deep(record):
                    problem = _too_deep()
            except RecursionError:
                problem = _too_deep()
            except ValueError as error:
                problem = f"invalid JSON ({_complaint(error)})"
            if problem:
                source.reject(number, problem, "Put one whole object on each line.", line)
            else:
                records.append(record)
                numbers.append(number)
        if records:
            yield Records(table_from(records, source), np.array(numbers, np.int64))


def read_json_document(stream: TextStream) -> Iterator[Records]:
    source, blocks, size = stream.source, [], 0
    for block in stream:
        blocks.append(block)
        if (size := size + len(block)) > limits.LARGEST_JSON_DOCUMENT:
            limit = f"{limits.LARGEST_JSON_DOCUMENT:,} characters"
            raise DataError(f"{source.name}: the JSON document is past the limit of {limit}. Save it as JSON Lines.")
    try:
        records = _records_in(parse_json("".join(blocks)), source)
    except json.JSONDecodeError as error:
        where = f"{source.name}, line {error.lineno}"
        raise DataError(f"{where}: invalid JSON ({_complaint(error)}). Correct it.") from error
    except RecursionError as error:
        raise DataError(f"{source.name}: {_too_deep()}. Flatten the records.") from error
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{source.name}: invalid JSON ({_complaint(error)}). Correct it.") from error
    for start in range(0, len(records), BATCH_ROWS):
        batch = records[start : start + BATCH_ROWS]
        if any(map(is_too_deep, batch)):
            raise DataError(f"{source.name}: {_too_deep()}. Flatten the records.")
        yield Records(table_from(batch, source), np.arange(start + 1, start + 1 + len(batch)))


def table_from(records: Sequence[dict[str, Any]], source: Source) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record) or {"text": None}
    limits.require_few_columns(source.name, len(names))
    return table_of({name: column_of([record.get(name) for record in records]) for name in names})


def _records_in(document: Any, source: Source) -> list[dict[str, Any]]:
    """The records of a list, of an object that wraps one list, or of an object of columns as pandas writes."""
    if isinstance(document, dict):
        values = list(document.values())
        wrapped = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(wrapped) == 1:
            document = wrapped[0]
        elif not wrapped and values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
            document = [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        elif values and all(isinstance(value, dict) for value in values):
            if all(key.isdigit() for key in values[0]):
                document = [{name: column.get(key) for name, column in document.items()} for key in values[0]]
            else:
                document = values
        elif not wrapped and any(isinstance(value, str) for value in values):
            document = [document]
    if not isinstance(document, list):
        raise DataError(f'{source.name}: the JSON holds no single list of records. Save it as [{{"text": ...}}, ...].')
    records = [{"text": item} if isinstance(item, str) else item for item in document]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise DataError(f"{source.name}: record {number} is not a JSON object. Make each an object with a text.")
    return records


def _too_deep() -> str:
    return f"JSON nested past the limit of {limits.DEEPEST_JSON} levels"


def _complaint(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    found = error.doc[error.pos : error.pos + 30].partition("\n")[0]
    return f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'the end'}"
