"""A column of times to numbers in the same order.

Each format is tried on the whole column. Those that fit must agree on the order of the rows, or the user is asked.
"""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from shallows.base.errors import AmbiguityError, Choice, DataError, SettingError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.data.cells import decoded, is_text

_ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
_FORMATS = {"number": "numbers that grow with time", "unix": "seconds or milliseconds since 1970", **_ORDERS}
_ADVICE = "Write the dates as 2024-12-31, or describe them with a pattern, as in --time-format '%d.%m.%Y %H.%M'."

_NUMBER = r"^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$"
_CLOCK = r"(?P<hour>(?:^|\D)\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?"
_NUMERIC_DAY = re.compile(r"(?<![\d:])(\d{1,4})[-./ ] ?(\d\d?)[-./ ] ?(\d{1,4})(?![\d:])")
_NUMERIC_MONTH = re.compile(r"(\d{4})[-./] ?(\d\d?)[-./]?|(\d\d?)[-./](\d{4})")
_NAMED_MONTH = r"(?i)\d[-/ ][a-z]{3,}[-/ ]\d"
_ISO_DAY = r"^(\d{4}-\d\d)-\d\d\b.*"
_YEAR_OR_CLOCK = r"\b\d{4}\b|\d:\d\d"  # Without either, a version such as 2.4.11 would pass for a date.
_DOTTED = r"\d\. ?\d\d?\. ?\d"
# What dateutil would refuse or misread: it takes GMT+2 for two hours behind.
_NOISE = re.compile(r"(?i)\(.*\)$|\buhr\b|(?:gmt|utc)(?=[+-])|(?<=[+-]\d{4}) [a-z]+$|(?<=/\d{4}):|[日일]")
_MONTH_MARKS = re.compile(r"[年月년월] ?")
# Hours ahead of UTC. Other names stand for several zones, and are passed over.
_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "CET": 1, "CEST": 2}
_DECADE = 3653 * 86400
_NO_YEAR = datetime(4, 1, 1)
_UNIX_SECONDS = 3e8, 4e9  # From 1979 to 2096.


def read_times(column: pa.ChunkedArray, lines: np.ndarray, where: str, time_format: str | None = None) -> np.ndarray:
    """Numbers stay as they are, and dates become seconds. A row without either counts as the oldest."""
    if time_format and time_format not in _FORMATS and "%" not in time_format:
        raise SettingError(f"--time-format {time_format!r} is unknown. Give {listed(_FORMATS)} or a pattern with %.")
    column = decoded(column)
    if pa.types.is_timestamp(column.type):  # It counts in UTC, so its zone need not be known.
        column, time_format = column.cast(pa.timestamp(column.type.unit)), None
    try:
        cells = pc.utf8_trim_whitespace(column.cast(pa.large_string())).combine_chunks()
    except pa.ArrowException as error:
        raise DataError(f"{where} holds {column.type}, not dates. {_ADVICE}") from error
    rows = np.flatnonzero(np.asarray(pc.match_substring_regex(cells, r"\d").fill_null(False)))
    if 2 * len(rows) < len(cells):
        raise DataError(f"{where} has no date in {len(cells) - len(rows):,} of {len(cells):,} rows. {_ADVICE}")
    times = np.full(len(column), -np.inf)
    times[rows] = _only_reading(cells.take(rows), lines[rows], where, time_format)
    if undated := len(times) - len(rows):
        log.warning(f"{where} has no date in {counted(undated, 'row')}, which will count as the oldest.")
    return times


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether a few cells from all over it are dates, and not all the same one."""
    sample = column[:: len(column) // 20 + 1].drop_null()
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return len(sample.unique()) > 1
    cells = set(filter(None, sample.to_pylist())) if is_text(column.type) else set()
    if len(cells) < 2 or any(len(cell) > 80 or re.match(_NUMBER, cell) for cell in cells):
        return False
    return any(not np.isnan(_read(pa.array(list(cells)), order)).any() for order in _ORDERS)


def as_months(cells: pa.Array) -> pa.Array:
    """Dates become 2024-12. Other cells stay as they are, and so do dates that leave the month in doubt."""
    cells = pc.replace_substring_regex(cells, _ISO_DAY, r"\1")
    is_filled = pc.not_equal(cells, "")
    dates = cells.filter(is_filled)
    is_dated = pc.and_not(pc.match_substring_regex(dates, _YEAR_OR_CLOCK), pc.match_substring_regex(dates, _NUMBER))
    if not pc.all(is_dated).as_py():
        return cells
    readings = [_read(dates, name) for name in _plausible_formats(dates) if name in _ORDERS]
    months = [times.astype("datetime64[s]").astype("datetime64[M]") for times in readings if not np.isnan(times).any()]
    if not months or any((own != months[0]).any() for own in months):
        return cells
    return pc.replace_with_mask(cells, is_filled, pa.array(months[0].astype(str), cells.type))


def _only_reading(cells: pa.Array, lines: np.ndarray, where: str, time_format: str | None) -> np.ndarray:
    readings = {name: _read(cells, name) for name in ([time_format] if time_format else _plausible_formats(cells))}
    fitting = {name: times for name, times in readings.items() if not np.isnan(times).any()}
    if not fitting:
        row = max(int(np.isnan(times).argmax()) for times in readings.values())
        unlike = " in the form of those above it" if row else ""
        problem = f"does not fit {time_format!r}" if time_format else f"is not a date{unlike}"
        raise DataError(f"{where} has {cells[row].as_py()!r:.60} (at {lines[row]}), which {problem}. {_ADVICE}")
    # 03-Nov-23, as Excel and Jira write, seldom begins with the year. Days that are read as years span decades.
    is_named = {"dmy", "ymd"} <= fitting.keys() and re.search(_NAMED_MONTH, cells[0].as_py())
    if is_named and np.ptp(fitting["ymd"]) > max(np.ptp(fitting["dmy"]), _DECADE):
        del fitting["ymd"]
    by_order: dict[bytes, str] = {}
    for name, times in fitting.items():
        by_order.setdefault(np.unique(times, return_inverse=True)[1].tobytes(), name)
    choices = [
        Choice({"time_format": name}, f"{_FORMATS.get(name)}: from {_ends(cells, fitting[name])}")
        for name in by_order.values()
    ]
    if len(choices) > 1:
        raise AmbiguityError(f"{where} can be put in order in {len(choices)} ways.", choices)
    times = next(iter(fitting.values()))
    log.info(f"{where} runs from {_ends(cells, times)}.")
    return times


def _plausible_formats(cells: pa.Array) -> list[str]:
    """Nobody writes the month first between dots."""
    is_dotted = pc.any(pc.match_substring_regex(cells, _DOTTED)).as_py()
    return [name for name in _FORMATS if name != "mdy" or not is_dotted]


def _ends(cells: pa.Array, times: np.ndarray) -> str:
    return f"{cells[int(times.argmin())].as_py()!r} to {cells[int(times.argmax())].as_py()!r}"


def _read(cells: pa.Array, time_format: str) -> np.ndarray:
    """The first cell that does not fit is NaN, and later ones may be."""
    if time_format in ("number", "unix"):
        numbers = np.asarray(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, "nan").cast(pa.float64()))
        return numbers if time_format == "number" else _unix_seconds(numbers)
    if time_format not in _ORDERS:
        return _each_distinct(cells, lambda cell: datetime.strptime(cell, time_format))
    # Parsing is slow. Without their minutes and seconds, a million times are a few thousand hours.
    hours = pc.replace_substring_regex(cells, _CLOCK, r"\1:00", max_replacements=1)
    times = _each_distinct(hours, partial(_date_in, time_format))
    if np.isnan(times).any():
        return times
    clock = pc.extract_regex(cells, _CLOCK)
    minutes, seconds = (
        np.asarray(pc.utf8_lpad(pc.struct_field(clock, part).fill_null(""), 1, "0").cast(pa.float64()))
        for part in ("minute", "second")
    )
    return times + 60 * minutes + seconds


def _unix_seconds(numbers: np.ndarray) -> np.ndarray:
    """From seconds, or their thousandths, millionths or billionths."""
    seconds = np.full(len(numbers), np.nan)
    for unit in 1, 1e3, 1e6, 1e9:
        fits = (_UNIX_SECONDS[0] * unit <= numbers) & (numbers < _UNIX_SECONDS[1] * unit)
        seconds[fits] = numbers[fits] / unit
    return seconds


def _each_distinct(cells: pa.Array, parse: Callable[[str], datetime]) -> np.ndarray:
    distinct = cells.dictionary_encode()
    times = np.full(len(distinct.dictionary), np.nan)
    for place, cell in enumerate(distinct.dictionary):
        try:
            moment = parse(unicodedata.normalize("NFKC", cell.as_py()))
            times[place] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError, re.error):
            break
    return times[np.asarray(distinct.indices)]


def _date_in(order: str, cell: str) -> datetime:
    """dateutil takes an order as a hint, and tries others in silence. So it gets dates in numbers as 2024-12-31."""
    text = _MONTH_MARKS.sub("-", _NOISE.sub(" ", cell)).strip()
    if month := _NUMERIC_MONTH.fullmatch(text):
        text = _iso_day(month[1] or month[4], month[2] or month[3], "1", "ymd")
    elif re.match(_NUMBER, text):
        text = _unpacked(text, order)
    elif day := _NUMERIC_DAY.search(text):
        text = text.replace(day[0], _iso_day(day[1], day[2], day[3], "ymd" if len(day[1]) == 4 else order))
    elif not re.search(r"(?i)[a-z]{3}|^\d{8}", text):
        raise ValueError("no month")
    return _parsed(text, order == "ymd" and not re.search(r"\d{4}-", text))


def _unpacked(digits: str, order: str) -> str:
    """Such as 310124, which a spreadsheet saves without its leading zero, or 20240131103000."""
    if len(digits) in (12, 14):
        return f"{_unpacked(digits[:8], order)}T{digits[8:]}"
    year = 4 if len(digits) > 6 else 2
    sizes = (year if letter == "y" else 2 for letter in order)
    parts = re.fullmatch("".join(rf"(\d{{{size}}})" for size in sizes), digits.zfill(year + 4))
    if not parts or len(digits) < 5:
        raise ValueError("not a date")
    return _iso_day(parts[1], parts[2], parts[3], order)


def _iso_day(first: str, second: str, third: str, order: str) -> str:
    parts = dict(zip(order, (first, second, third), strict=True))
    year = "%Y" if len(parts["y"]) == 4 else "%y"
    return datetime.strptime(f"{parts['y']} {parts['m']} {parts['d']}", f"{year} %m %d").date().isoformat()


@lru_cache(1 << 17)  # The three orders mostly ask for the same.
def _parsed(text: str, year_first: bool) -> datetime:
    moment = parser.parse(text, default=_NO_YEAR, yearfirst=year_first, tzinfos=_offset)
    if not 1500 < moment.year < 2200:
        raise ValueError("no year")
    return moment


def _offset(name: str | None, seconds: int | None) -> int:
    return 3600 * _ZONES.get(name or "", 0) if seconds is None else seconds
