"""A column of dates, as people write them, to numbers in the same order."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.phrases import counted
from shallows.base.progress import log
from shallows.data.cells import decoded

_NUMBER = r"^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$"
_NUMBER_WITH_YEAR_LAST = r"^(\d{3,4}|\d\d?\.)(19|20)\d\d$"  # 24122024 and 3.2024 are not in order as numbers.
# A zone's name is passed over, as many stand for several zones.
_CLOCK = (
    r"(?i)t?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?)(?:,\d{3}\b)?)?\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"\s*(?:z\b|uhr\b|utc|gmt|[a-z]{1,3}[sd]?t\b)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?"
    r"(?:\s*\([a-z ]+\)|\s+utc)?"
)
_FILLER = re.compile(
    r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(at|of)\b|(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b|[年月日년월일]"
)
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d+")  # Nobody writes the month first between dots.
_PLAIN_FORMS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %m", "%m %Y")
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = "day first", "month first", "year first"
_FORMS = {
    _DAY_FIRST: ("%d %m %Y", "%d %m %y", "%d %b %y", "%b %d %y"),
    _MONTH_FIRST: ("%m %d %Y", "%m %d %y", "%d %b %y", "%b %d %y"),
    _YEAR_FIRST: ("%y %m %d", "%y %b %d"),
}
_ADVICE = "Write the dates as 2024-12-31, or name a column of numbers that grow with time."


def read_times(column: pa.ChunkedArray, lines: np.ndarray, where: str) -> np.ndarray:
    """Numbers stay as they are, and dates become seconds. A row without either counts as the oldest."""
    import pyarrow.compute as pc

    try:
        cells = pc.utf8_trim_whitespace(decoded(column).cast(pa.large_string())).combine_chunks()
    except pa.ArrowException as error:
        raise DataError(f"{where} holds {column.type}, not dates. {_ADVICE}") from error
    rows = np.flatnonzero(np.asarray(pc.match_substring_regex(cells, r"\d").fill_null(False)))
    if 2 * len(rows) < len(cells):
        raise DataError(f"{where} has no date in {len(cells) - len(rows):,} of {len(cells):,} rows. {_ADVICE}")
    cells, times = cells.take(rows), np.full(len(column), -np.inf)
    if _all_match(cells, _NUMBER) and not _all_match(cells, _NUMBER_WITH_YEAR_LAST):
        times[rows] = np.asarray(cells.cast(pa.float64()))
    else:
        times[rows] = _days(cells, lines[rows], where) + _seconds_into_day(cells)
    if undated := len(times) - len(rows):
        log.warning(f"{where} has no date in {counted(undated, 'row')}, which will count as the oldest.")
    return times


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether a few cells from all over it are dates, and not all the same one."""
    kind = column.type
    if not (pa.types.is_temporal(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return False
    cells = {str(cell) for cell in column[:: len(column) // 20 + 1].cast(pa.large_string()).to_pylist() if cell}
    days = [re.sub(_CLOCK, " ", cell) for cell in cells if len(cell) < 80]
    return len(days) == len(cells) > 1 and any(all(_day(day, order) for day in days) for order in _FORMS)


def _all_match(cells: pa.Array, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _days(cells: pa.Array, lines: np.ndarray, where: str) -> np.ndarray:
    """Each cell's midnight. One order of day, month and year must fit every cell, and no other."""
    import pyarrow.compute as pc

    encoded = pc.replace_substring_regex(cells, _CLOCK, " ", max_replacements=1).dictionary_encode()
    written, codes = encoded.dictionary.to_pylist(), np.asarray(encoded.indices)

    def example(wrong: np.ndarray) -> str:
        row = int(wrong[codes].argmax())
        return f"{cells[row].as_py()!r:.60} (at {lines[row]})"

    readings = {order: np.array([_day(day, order) for day in written], "datetime64[D]") for order in _FORMS}
    fitting = {order: days for order, days in readings.items() if not np.isnat(days).any()}
    if not fitting:
        unread = {order: np.isnat(days) for order, days in readings.items()}
        if (never := np.logical_and.reduce(list(unread.values()))).any():
            raise DataError(f"{where} has {example(never)}, which is not a date. {_ADVICE}")
        examples = f"{example(unread[_DAY_FIRST])} and {example(unread[_MONTH_FIRST])}"
        raise DataError(f"{where} mixes orders of day and month, as in {examples}. {_ADVICE}")
    (order, days), *rivals = fitting.items()
    for rival, others in rivals:
        # Most dates with short years could begin with the year, but days read as years would spread over decades.
        if (others != days).any() and (rival != _YEAR_FIRST or np.ptp(others) <= np.ptp(days)):
            raise DataError(f"{where} is ambiguous: {example(others != days)} may be {order} or {rival}. {_ADVICE}")
    log.info(f"{where} runs from {days.min()} to {days.max()}.")
    return days.astype("datetime64[s]").astype(np.float64)[codes]


def _day(written: str, order: str) -> str | None:
    """The date as 2024-12-31, if it can be read in that order."""
    forms = _FORMS[_DAY_FIRST if _DOTTED.search(written) else order]
    parts = " ".join(re.findall(r"\d+|[^\W\d_]+", _FILLER.sub(" ", written)))
    for form in (*_PLAIN_FORMS, *forms):
        for month in ("%b", "%B")[: 1 + ("%b" in form)]:
            with suppress(ValueError):
                return datetime.strptime(parts, form.replace("%b", month)).date().isoformat()
    return None


def _seconds_into_day(cells: pa.Array) -> np.ndarray:
    import pyarrow.compute as pc

    clock = pc.extract_regex(cells, _CLOCK)

    def text(name: str) -> pa.Array:
        return pc.utf8_lower(pc.struct_field(clock, name).fill_null(""))

    def number(name: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(text(name), 1, "0").cast(pa.float64()))

    def says(name: str, word: str) -> np.ndarray:
        return np.asarray(pc.equal(text(name), word))

    hour = np.where(says("half", ""), number("hour"), number("hour") % 12 + 12 * says("half", "p"))
    ahead = np.where(says("sign", "-"), -1, 1) * (60 * number("hours") + number("minutes"))
    return 60 * (60 * hour + number("minute") - ahead) + number("second")
