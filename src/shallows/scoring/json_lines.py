"""JSON Lines kept as bytes: only the text is decoded, and the answers are spliced in before the closing brace."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from shallows.base.arrow import Flags, between, floats_of, numbers, spans, strings
from shallows.base.errors import DataError
from shallows.base.ragged import Indices, offsets_of
from shallows.data.formats.json_files import parse_record, table_from
from shallows.data.nesting import MISSING, field_at, set_field
from shallows.data.streams import Lines, is_utf8
from shallows.kernels.json_lines import BLANK, DOUBTFUL, PADDING, extract_field
from shallows.scoring.batches import Added, RecordBatch, Reject, require_free, to_json
from shallows.text.conversion import LONGEST_TEXT, as_inputs, as_texts, require_short
from shallows.text.inputs import Inputs, Pairs, Texts


@dataclass(frozen=True, eq=False)
class JsonRecords(RecordBatch):
    """Record i is data[starts[i]:closes[i]] and a closing brace. `filled` says which have any field."""

    source: str
    filled: Flags
    data: np.ndarray
    starts: Indices
    closes: Indices

    def json_lines(self, added: Added, kept: Flags | None) -> bytes | pa.Buffer:
        if any("." in name for name in added):
            return self._rewritten(added, kept)
        rows = slice(None) if kept is None else kept
        pieces = [between(self.data, self.starts[rows], self.closes[rows])]
        comma = b"," if self.filled.all() else b""
        if not comma:
            pieces.append(spans(b"," * len(self.filled), offsets_of(self.filled[rows].astype(np.int64))))
        for name, column in added.items():
            values = json_text(column if kept is None else column.filter(numbers(kept)))
            pieces, comma = [*pieces, comma + to_json(name) + b":", values], b","
        lines = Texts(concatenated([*pieces, b"}\n"]))
        return pa.py_buffer(lines.data[: lines.offsets[-1]])

    def _rewritten(self, added: Added, kept: Flags | None) -> bytes:
        """An answer that goes inside an object cannot be spliced on at the end."""
        records = self._records()
        for name, column in added.items():
            for record, value in zip(records, column.to_pylist(), strict=True):
                set_field(record, name, value)
        records = records if kept is None else list(compress(records, kept))
        lines = [json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records]
        return "".join(lines).encode(errors="backslashreplace")  # Half a surrogate pair becomes its JSON escape.

    def columns(self) -> pa.Table:
        return table_from(self._records(), self.source)

    def _records(self) -> list[dict[str, Any]]:
        bounds = zip(self.starts.tolist(), self.closes.tolist(), strict=True)
        return [parse_object(self.data[start : close + 1].tobytes()) for start, close in bounds]


def read_records(
    lines: Lines, fields: tuple[str, ...], added: tuple[str, ...], *, tokenised: bool = False
) -> JsonRecords:
    """The kernel reads the plain lines, and a full parser has the last word on the rest."""
    data = np.frombuffer(lines.data + bytes(PADDING), np.uint8)
    starts, sizes = lines.bounds[:-1].copy(), np.diff(lines.bounds)
    parents = [name.partition(".")[0] for name in added if "." in name]  # These may hold a field of the new name.
    extracted = [extract_field(data, starts, *_names(field, *added, *parents)) for field in fields]
    closes = np.min([closes for closes, _, _ in extracted], axis=0)
    closes[(closes != BLANK) & ((sizes > LONGEST_TEXT) | tokenised | (not is_utf8(lines.data)))] = DOUBTFUL
    plain, parsed, rejects, textless = closes >= 0, [], [], 0
    filled = np.ones(len(lines), np.bool_)
    for index in np.flatnonzero(closes == DOUBTFUL).tolist():
        line, number = lines[index], lines.first + index
        if not line.decode("utf-8-sig", "replace").strip():
            continue
        try:
            record = parse_object(line)
            values = {field: field_at(record, field) for field in fields}
            parsed.append([_input(values[field], field, tokenised) for field in fields])
        except DataError as error:
            rejects.append(
                Reject(lines.source, number, f"{str(error).rstrip('.')}.", line.decode(errors="backslashreplace"))
            )
            continue
        require_free(
            added, [name for name in added if field_at(record, name) is not MISSING], f"{lines.source}, line {number}"
        )
        textless += any(value is MISSING for value in values.values())
        filled[index] = bool(record)
        starts[index], closes[index] = starts[index] + line.index(b"{"), starts[index] + line.rindex(b"}")
    good = closes >= 0
    inputs: Inputs
    if tokenised:
        inputs = as_inputs([tokens for (tokens,) in parsed], "tokens")
    else:
        order = np.where(plain, np.arange(len(plain)), len(plain) + np.cumsum(good & ~plain) - 1)[good]
        texts = [_merged(spans(*found[1:]), [row[n] for row in parsed], order) for n, found in enumerate(extracted)]
        inputs = Pairs(*texts) if len(texts) == 2 else texts[0]
    return JsonRecords(inputs, rejects, textless, lines.source, filled[good], data, starts[good], closes[good])


def parse_object(line: bytes) -> dict[str, Any]:
    try:
        return parse_record(line.decode())
    except UnicodeError as error:
        raise DataError("not UTF-8; if none of the file is, name its encoding with --encoding") from error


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


def _names(*names: str) -> tuple[np.ndarray, Indices]:
    encoded = [name.encode(errors="surrogatepass") for name in names]
    return np.frombuffer(b"".join(encoded), np.uint8), offsets_of([len(name) for name in encoded])


def _merged(extracted: pa.Array, parsed: list[str], order: Indices) -> Texts:
    if parsed:
        extracted = pa.concat_arrays([extracted, as_texts(parsed).array])
    return Texts(extracted if len(order) == len(extracted) else extracted.take(numbers(order)))


def concatenated(pieces: Sequence[pa.Array | bytes]) -> pa.Array:
    """Join arrays of strings and constants, element by element."""
    arguments = [_constant(piece) if isinstance(piece, bytes) else piece for piece in pieces]
    return pc.binary_join_element_wise(*arguments, _constant(b""))


def json_text(column: pa.Array) -> pa.Array:
    """For labels, doubles and lists of either."""
    if pa.types.is_float64(column.type):
        return _doubles(floats_of(column))
    if pa.types.is_list(column.type):
        items = pa.LargeListArray.from_arrays(column.offsets.cast(pa.int64()), json_text(column.values))
        text = concatenated([b"[", pc.binary_join(items, _constant(b",")), b"]"])
        return pc.if_else(column.is_valid(), text, _constant(b"null"))
    encoded = column.dictionary_encode(null_encoding="encode")
    return strings([to_json(value).decode() for value in encoded.dictionary.to_pylist()]).take(encoded.indices)


def _doubles(values: np.ndarray) -> pa.Array:
    text = np.frombuffer(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    marks = np.concatenate([[0], np.flatnonzero(text == ord(",")), [len(text) - 1]])[: len(values) + 1]
    return between(text, marks[:-1] + 1, marks[1:])


def _constant(text: bytes) -> pa.Scalar:
    return strings([text.decode()])[0]
