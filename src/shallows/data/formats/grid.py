"""Rows of cells, from a CSV file or a sheet, to records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.data import names
from shallows.data.cells import table_of
from shallows.data.formats.header import find_header, usual_width
from shallows.data.limits import require_few_columns
from shallows.data.records import BATCH_BYTES, Records, Source, in_batches

NumberedRows = Iterator[tuple[int, list[str]]]
SAMPLE_ROWS = 1000


@dataclass
class Grid:
    """A record has a cell for each of `columns`. Up to `widest` may be there if the rest are empty."""

    source: Source
    delimiter: str
    header: list[str] | None
    columns: list[str]
    widest: int
    blank_rows: int = 0

    def batches(self, rows: NumberedRows) -> Iterator[Records]:
        for batch, lines in in_batches(self._checked(rows), _size):
            yield self.records(map(strings, zip(*batch, strict=True)), lines)

    def records(self, columns: Iterable[pa.Array], lines: Indices) -> Records:
        return Records(table_of(dict(zip(self.columns, columns, strict=True))), lines)

    def report_blank_rows(self) -> None:
        """Answers that are pasted beside the file's rows would shift."""
        if self.blank_rows:
            log.info(f"{self.source.name}: skipped {counted(self.blank_rows, 'blank row')}.")

    def _checked(self, rows: NumberedRows) -> NumberedRows:
        """The rows that are records."""
        source, delimiter, header, width = self.source, self.delimiter, self.header, len(self.columns)
        last_name = header[-1] if header and width > 1 else None
        for line, row in rows:
            if not any(map(str.strip, row)) and (width > 1 or not row):
                self.blank_rows += 1
                continue
            if row[-1] == last_name and [row[0].lstrip("\ufeff"), *row[1:]] == header:
                log.warning(f"{source.name}, line {line}: skipped a repeat of the header.")
            elif len(row) == width:
                yield line, row
            elif width < len(row) <= self.widest and not any(map(str.strip, row[width:])):
                yield line, row[:width]
            else:
                problem = f"{counted(len(row), 'field')} for {counted(width, 'column')}"
                advice = (
                    f"Give the row one field for each column, and put quotes around any with {delimiter!r} "
                    "or a line break; or set --delimiter and --quoting."
                )
                source.reject(line, problem, advice, delimiter.join(row))


def find_grid(rows: NumberedRows, source: Source, delimiter: str = ",") -> tuple[Grid, list[tuple[int, list[str]]]]:
    """With the rows below the header that it drew from `rows`."""
    first = _first_rows(rows)
    cells = [row for _, row in first]
    require_few_columns(source.name, max(map(len, cells), default=0))
    place = find_header(cells, source)
    if place is None:
        header, start = [""] * usual_width(cells), 0
    else:
        header, start = cells[place], place + 1
        if any("".join(row).strip() for row in cells[:place]):
            log.info(f"{source.name}: the header is on line {first[place][0]}; the lines above it are skipped.")
    # A separator at the end of each row makes a last column with neither a name nor values.
    width = len(header)
    while width > 1 and not any("".join(row[width - 1 : width]).strip() for row in (header, *cells[start:])):
        width -= 1
    widest = max(len(header), usual_width(cells[start:]) if width > 1 else 1)
    columns = names.distinct(header[:width])
    return Grid(source, delimiter, None if place is None else header, columns, widest), first[start:]


def _first_rows(rows: NumberedRows) -> list[tuple[int, list[str]]]:
    first, size = [], 0
    for numbered in rows:
        first.append(numbered)
        size += _size(numbered[1])
        if len(first) == SAMPLE_ROWS or (size > BATCH_BYTES and len(first) > 8):
            break
    return first


def _size(row: list[str]) -> int:
    return sum(map(len, row), len(row))
