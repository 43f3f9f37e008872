"""CSV and its relatives. A kernel splits the plain records, and Python's parser has the last word on the rest."""

import csv
import math
from collections import deque
from collections.abc import Generator, Iterator

import numpy as np

from shallows.base.arrow import numbers, spans
from shallows.core import NO_QUOTE, SCAN_PADDING, split_cells
from shallows.data import limits
from shallows.data.formats.dialects import EXCEL_HINT, find_dialect
from shallows.data.formats.grid import Grid, NumberedRows, find_grid
from shallows.data.formats.own_csv import is_ours, unescaped
from shallows.data.formats.quoting import Dialect, lines_in, swallows_rows
from shallows.data.records import Records
from shallows.data.streams import TextStream, is_utf8


def read_delimited(stream: TextStream) -> Iterator[Records]:
    head = stream.widen()
    hint = EXCEL_HINT.match(head)
    skipped = hint.end() if hint else 0
    dialect = find_dialect(head[skipped:], stream.source, stream.extension, hint[1] if hint else None)
    batches = _Parser(stream, skipped, dialect).batches()
    if is_ours(head, dialect.sample(head, 1)[0], dialect.delimiter):
        return (Records(unescaped(table), lines) for table, lines in batches)
    return batches


class _Parser:
    """The next record begins on line `_line`. `_unread` holds the rest of a block that Python's parser has begun."""

    def __init__(self, stream: TextStream, skipped: int, dialect: Dialect) -> None:
        self._source, self._dialect, self._line = stream.source, dialect, 1
        self._blocks = (block.data if is_utf8(block.data) else block.text().encode() for block in stream.blocks())
        self._unread = deque(lines_in(next(self._blocks, b"").decode()[skipped:]))

    def batches(self) -> Iterator[Records]:
        grid, opening = find_grid(self._rows(math.inf), self._source, self._dialect.delimiter)
        yield from grid.batches(iter(opening))
        while data := "".join(self._unread).encode() or next(self._blocks, b""):
            doubtful = yield from self._plain_batches(data, grid)
            self._unread = deque(lines_in(doubtful.decode()))
            yield from grid.batches(self._rows(len(self._unread)))
        grid.report_blank_rows()

    def _plain_batches(self, data: bytes, grid: Grid) -> Generator[Records, None, bytes]:
        """Returns the rest of the block in which it stopped."""
        dialect, width = self._dialect, len(grid.columns)
        if dialect.spaced or dialect.escaped or not dialect.delimiter.isascii():
            return data
        marks = ord(dialect.delimiter), ord(dialect.quote) if dialect.quote else NO_QUOTE
        last_name = np.frombuffer(grid.header[-1].encode() if grid.header else b"", np.uint8)
        while len(data) <= limits.LONGEST_LINE:
            padded = np.frombuffer(data + bytes(SCAN_PADDING), np.uint8)
            out, ends, lines = np.empty_like(padded), np.empty(len(data) + 1, np.int64), np.empty(len(data), np.int64)
            count, size, spanned, doubted = split_cells(padded, *marks, width, last_name, out, ends, lines)
            if count:
                cells = spans(out, ends[: count * width + 1])
                columns = (cells.take(numbers(np.arange(place, len(cells), width))) for place in range(width))
                yield grid.records(columns, self._line + lines[:count])
            if spanned > count:
                inside_cells = int(np.count_nonzero(out[: ends[count * width]] == ord("\n")))
                grid.blank_rows += spanned - count - inside_cells
            self._line, data = self._line + spanned, data[size:]
            if doubted or not size or not (block := next(self._blocks, b"")):
                break
            data += block
        return data

    def _rows(self, lines: float) -> NumberedRows:
        """The records that begin in so many lines."""
        written: list[str] = []
        reader, stop = self._dialect.reader(self._recording(written), strict=True), self._line + lines
        doubtful = self._dialect.delimiter == "\t" and self._source.options.quoting is None
        while (line := self._line) < stop:
            written.clear()
            try:
                row = next(reader, None)
            except csv.Error as error:
                advice = 'Close it and write inner quotes as "", or say how the file is quoted with --quoting.'
                self._reject(line, _complaint(error, line, self._line - 1), advice, written)
                continue
            if row is None:
                return
            if doubtful and len(written) > 1 and swallows_rows(row):
                advice = "Pass --quoting none if quotes are part of the text, or else --quoting quoted."
                self._reject(line, "a quote joins lines that look like separate rows", advice, written)
            else:
                yield line, row

    def _recording(self, written: list[str]) -> Iterator[str]:
        while True:
            if not self._unread:
                self._unread.extend(lines_in(next(self._blocks, b"").decode()))
            if not self._unread:
                return
            self._line += 1
            written.append(self._unread.popleft())
            yield written[-1]

    def _reject(self, line: int, problem: str, advice: str, written: list[str]) -> None:
        self._source.reject(line, problem, advice, "".join(written).rstrip("\r\n"))


def _complaint(error: csv.Error, first: int, last: int) -> str:
    if "field limit" in str(error):
        return f"unclosed quote, or a field past the limit of {limits.LONGEST_LINE:,} characters"
    if last > first or "end of data" in str(error):
        return f"unclosed quote, which runs on to line {last}"
    return "text follows a closing quote"
