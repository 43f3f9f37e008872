"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data import names
from shallows.data.formats.grid import NumberedRows, find_grid
from shallows.data.formats.header import TITLE_ROWS, named_header
from shallows.data.records import Records, Source
from shallows.data.sources import refuse_mixed_splits

Sheet = list[list[str]]


def read_workbook(stream: Any, source: Source) -> Iterator[Records]:
    """Reads the longest sheet of those whose header is the most familiar, and every other with the same header."""
    sheets = {name: rows for name, rows in _visible_sheets(stream, source) if rows}
    if not sheets:
        raise DataError(f"{source.name}: the workbook is empty. Check the path.")
    chosen = max(sheets, key=lambda name: (_familiarity(sheets[name], source), len(sheets[name])))
    header = _names(find_grid(_numbered(sheets[chosen], 1), source)[0].header or [])
    alike = [name for name, rows in sheets.items() if header and header in map(_names, rows[:TITLE_ROWS])] or [chosen]
    refuse_mixed_splits(source.name, alike, source.options)
    if others := [name for name in sheets if name not in alike]:
        log.warning(f"{source.name}: reading {listed(alike)}, and not the other sheets: {listed(others)}.")
    elif len(alike) > 1:
        log.info(f"{source.name}: reading the sheets {listed(alike)} as one table.")
    if header:
        source = replace(source, options=replace(source.options, header=True))
    first_line, columns = 1, dict[str, str]()
    for name in alike:
        start = list(map(_names, sheets[name][:TITLE_ROWS])).index(header) if len(alike) > 1 else 0
        rows = _numbered(sheets[name][start:], first_line + start)
        grid, first = find_grid(rows, source)
        # Sheets may differ in the order of their columns, and in how they spell them.
        grid.columns = [columns.setdefault(column.casefold(), column) for column in grid.columns]
        for table, lines in grid.batches(chain(first, rows)):
            yield Records(table.select([own for own in columns.values() if own in grid.columns]), lines)
        grid.report_blank_rows()
        first_line += len(sheets[name])


def _numbered(rows: Sheet, first: int) -> NumberedRows:
    return ((line, row if any(row) else []) for line, row in enumerate(rows, first))


def _names(row: list[str]) -> set[str]:
    return {cell.strip().casefold() for cell in row} - {""}


def _visible_sheets(stream: Any, source: Source) -> Iterator[tuple[str, Sheet]]:
    import fastexcel

    stream.seek(0)
    try:
        workbook = fastexcel.read_excel(stream.read())
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible == "visible":
                columns = [column.to_pylist() for column in sheet.to_arrow().columns]
                yield name, [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
    except fastexcel.FastExcelError as error:
        detail = str(error).splitlines()[0]
        raise DataError(f"{source.name}: truncated or damaged workbook ({detail}). Save it again.") from error


def _familiarity(rows: Sheet, source: Source) -> int:
    place = named_header(rows[: 4 * TITLE_ROWS], source.options.expected)
    return 0 if place is None else min(2, names.count_known(rows[place], source.options.expected))
