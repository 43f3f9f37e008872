"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from typing import Any

from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.base.progress import log
from shallows.data import names
from shallows.data.formats.grid import read_grid
from shallows.data.formats.header import TITLE_ROWS, named_header
from shallows.data.records import Records, Source

Sheet = list[list[str]]


def read_workbook(stream: Any, source: Source) -> Iterator[Records]:
    """Reads one sheet: the longest of those whose header is the most familiar."""
    sheets = {name: rows for name, rows in _visible_sheets(stream, source) if rows}
    if not sheets:
        raise DataError(f"{source.name}: the workbook is empty. Check the path.")
    chosen = max(sheets, key=lambda name: (_familiarity(sheets[name], source), len(sheets[name])))
    if others := [name for name in sheets if name != chosen]:
        log.warning(f"{source.name}: reading the sheet {chosen!r} alone, and not {listed(others)}.")
    return read_grid(((line, row if any(row) else []) for line, row in enumerate(sheets[chosen], 1)), source)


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
