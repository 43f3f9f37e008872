"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from shallows.data import limits, names
from shallows.data.formats.grid import SAMPLE_ROWS, NumberedRows, read_grid
from shallows.data.formats.header import TITLE_ROWS, named_header, usual_width
from shallows.data.records import ReadOptions, Records
from shallows.data.streams import TextStream

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # A delimiter that text does not hold.
_SCORED_CHARACTERS = 1 << 15
_LONE_INNER_QUOTE = re.compile(r'"(?<=[^\t\r\n"]")[^\t\r\n"]')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


class Dialect(NamedTuple):
    delimiter: str
    quoted: bool = True
    spaced: bool = False

    def reader(self, lines: Iterator[str], strict: bool) -> Any:
        # The limit is the process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.spaced, strict=strict)

    def sample(self, head: str, rows: int = SAMPLE_ROWS) -> list[list[str]]:
        return list(islice(self.reader(_lines(head), strict=False), rows))


def read_delimited(stream: TextStream) -> Iterator[Records]:
    options, head = stream.source.options, stream.widen()
    hint = _EXCEL_HINT.match(head)
    skipped = hint.end() if hint else 0
    head = head[skipped:]
    delimiter = options.delimiter or (hint[1] if hint else None) or _detect_delimiter(head, options, stream.extension)
    first = next((line for line in islice(_lines(head), TITLE_ROWS) if delimiter in line), "")
    spaced = delimiter != "\t" and 0 < first.count(delimiter) == first.count(f"{delimiter} ")
    quoted = options.quoting == "quoted" if options.quoting else delimiter != "\t" or _is_quoted_tsv(head)
    return read_grid(_rows(stream, skipped, Dialect(delimiter, quoted, spaced)), stream.source, delimiter)


def is_table(head: str, options: ReadOptions) -> bool:
    """Whether a file with no telling extension is a table, where it could also be one text on each line."""
    if _EXCEL_HINT.match(head):
        return True
    # A model that was trained on a file without a header expects more of them.
    headless = any(map(names.is_positional, options.expected))
    for delimiter in _DELIMITERS:
        rows = Dialect(delimiter, quoted=delimiter != "\t" or _is_quoted_tsv(head)).sample(head, 2 * TITLE_ROWS)
        widths = [len(row) for row in rows if row]
        regular = len(widths) > 2 and 1 < min(widths) == max(widths)
        place = named_header(rows, options.expected)
        if regular and (place == 0 or headless or delimiter == "\t"):
            return True
        if place is not None and names.count_known(rows[place], options.expected) > 1:
            return len(rows[place]) == usual_width(rows[place:])
    return False


def _detect_delimiter(head: str, options: ReadOptions, extension: str) -> str:
    """The one that reveals familiar column names, or else the one that CleverCSV finds the most consistent.

    Consistency alone splits at commas wherever the texts follow a template ("Hi, order 7 is late").
    """
    samples = {delimiter: Dialect(delimiter).sample(head, 4 * TITLE_ROWS) for delimiter in _DELIMITERS}
    familiar = {}
    for delimiter, rows in samples.items():
        place = None if options.header is False else named_header(rows, options.expected)
        if place == 0 or (place and len(rows[place]) == usual_width(rows[place:])):
            familiar[delimiter] = names.count_known(rows[place], options.expected), len(rows[place])
    if familiar:
        delimiter = max(familiar, key=familiar.__getitem__)
        if familiar[delimiter][1] > 1:
            return delimiter
        if len(familiar) == len(samples):
            return _ONE_COLUMN
    samples["\t"] = Dialect("\t", _is_quoted_tsv(head)).sample(head, 4 * TITLE_ROWS)
    candidates = [delimiter for delimiter in _DELIMITERS if usual_width(samples[delimiter]) > 1]
    if "\t" in candidates and extension in (".tsv", ".tab"):
        return "\t"
    if len(candidates) < 2:
        return candidates[0] if candidates else _ONE_COLUMN
    return _most_consistent(head, candidates)


def _most_consistent(head: str, delimiters: list[str]) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sample = head[: head.rfind("\n", 0, _SCORED_CHARACTERS) + 1 or _SCORED_CHARACTERS].replace("\0", " ")
    dialects = [SimpleDialect(d, '"' if d != "\t" or _is_quoted_tsv(head) else "", "") for d in delimiters]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _is_quoted_tsv(head: str) -> bool:
    """Many programs write tabs with no quoting, so that a quote is part of the text."""
    if _LONE_INNER_QUOTE.search(head):
        return False
    try:
        return not any(map(_swallows_rows, Dialect("\t").reader(_lines(head), strict=True)))
    except csv.Error as error:  # The head may end inside a field, but not inside one that holds whole rows.
        return "end of data" in str(error) and "\t" not in Dialect("\t").sample(head, len(head))[-1][-1]


def _swallows_rows(row: list[str]) -> bool:
    """Whether each line of this record has the tabs of a whole row, as when two stray quotes pair up."""
    text = "".join(row)
    return 0 < text.count("\t") == text.count("\n") * (len(row) - 1)


def _rows(stream: TextStream, skipped: int, dialect: Dialect) -> NumberedRows:
    source = stream.source
    recent: list[tuple[int, str]] = []  # The blocks since the current record began, each after its first line.

    def blocks() -> Iterator[Iterator[str]]:
        for number, text in enumerate(stream):
            block = text if number else text[skipped:]
            recent.append((reader.line_num + 1, block))
            while len(recent) > 1 and recent[1][0] <= line:
                del recent[0]
            yield _lines(block)

    def as_written() -> str:
        lines = chain.from_iterable(_lines(block) for _, block in recent)
        return "".join(islice(lines, line - recent[0][0], reader.line_num + 1 - recent[0][0])).rstrip("\r\n")

    reader = dialect.reader(chain.from_iterable(blocks()), strict=True)
    doubtful = dialect.delimiter == "\t" and source.options.quoting is None
    while True:
        line = reader.line_num + 1
        try:
            for row in reader:
                if doubtful and reader.line_num > line and _swallows_rows(row):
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


def _lines(block: str) -> Iterator[str]:
    return io.StringIO(block, newline="")
