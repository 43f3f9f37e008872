"""CSV and its relatives."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from shallows.data import limits
from shallows.data.formats.dialects import EXCEL_HINT, Dialect, find_dialect, lines_in, swallows_rows
from shallows.data.formats.grid import NumberedRows, read_grid
from shallows.data.records import Records
from shallows.data.streams import TextStream


def read_delimited(stream: TextStream) -> Iterator[Records]:
    head = stream.widen()
    hint = EXCEL_HINT.match(head)
    skipped = hint.end() if hint else 0
    dialect = find_dialect(head[skipped:], stream.source, stream.extension, hint[1] if hint else None)
    return read_grid(_rows(stream, skipped, dialect), stream.source, dialect.delimiter)


def _rows(stream: TextStream, skipped: int, dialect: Dialect) -> NumberedRows:
    source = stream.source
    recent: list[tuple[int, str]] = []  # The blocks since the current record began, each after its first line.

    def blocks() -> Iterator[Iterator[str]]:
        for number, text in enumerate(stream):
            block = text if number else text[skipped:]
            recent.append((reader.line_num + 1, block))
            while len(recent) > 1 and recent[1][0] <= line:
                del recent[0]
            yield lines_in(block)

    def as_written() -> str:
        lines = chain.from_iterable(lines_in(block) for _, block in recent)
        return "".join(islice(lines, line - recent[0][0], reader.line_num + 1 - recent[0][0])).rstrip("\r\n")

    reader = dialect.reader(chain.from_iterable(blocks()), strict=True)
    doubtful = dialect.delimiter == "\t" and source.options.quoting is None
    while True:
        line = reader.line_num + 1
        try:
            for row in reader:
                if doubtful and reader.line_num > line and swallows_rows(row):
                    advice = "Pass --quoting none if quotes are part of the text, or else --quoting quoted."
                    source.reject(line, "a quote joins lines that look like separate rows", advice, as_written())
                else:
                    yield line, row
                line = reader.line_num + 1
            return
        except csv.Error as error:
            if "field limit" in str(error):
                problem = f"unclosed quote, or a field past the limit of {limits.LONGEST_LINE:,} characters"
            elif reader.line_num > line or "end of data" in str(error):
                problem = f"unclosed quote, which runs on to line {reader.line_num}"
            else:
                problem = "text follows a closing quote"
            source.reject(line, problem, 'Close it and write inner quotes as "", or pass --quoting none.', as_written())
