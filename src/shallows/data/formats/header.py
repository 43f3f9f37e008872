"""Finding the header, if there is one, among the first rows of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from shallows.base.errors import AmbiguityError, Choice
from shallows.base.phrases import listed
from shallows.data import names
from shallows.data.records import Source

Rows = Sequence[list[str]]
TITLE_ROWS = 30

# A number, a date, an id or a JSON object.
_NO_NAME = re.compile(r"([-+#]|[A-Za-z]{1,5}[-_])?\d[\d.,:/ TZ+-]*|\[?\{(?s:.*)\}\]?")
# Words that head columns and are seldom a label or a whole text, in the commoner languages.
_COLUMN_WORD = re.compile(
    r"(?i)(\w+[ _])?(text[eo]?|tekst|labels?|class|klasse|clas+e|[ck]at[eé]gor\w+|queue|team|type|subject|title|input|"
    r"output|name|message|mensa[jg]em?|nachricht|etiqueta|étiquette)|(v|x|col|column|field|var)[ _]?\d+|"
    r"内容|文本|标签|类别|分类|テキスト|本文|ラベル|текст|метка|класс|категория"
)


def find_header(rows: Rows, source: Source) -> int | None:
    """The header's place among `rows`. What lies above it is a title. Blank rows are included, as they end titles."""
    options = source.options
    if options.header is False or not any(map(_filled, rows)):
        return None
    named = named_header(rows, options.expected)
    if named is not None and (len(rows[named]) == 1 or names.count_known(rows[named], options.expected) > 1):
        return named
    place, *later = _table_starts(rows, named)
    verdict = "header" if place == named else _judge(rows, place)
    # Details of an export, or names of groups of columns, may stand above the header.
    for start in later if verdict != "data" else ():
        if start == named or _judge(rows, start) == "header":
            place, verdict = start, "header"
    if verdict == "header" or options.header or (verdict == "unclear" and set(rows[place]) & set(options.expected)):
        return place
    if verdict == "unclear" and not options.expects_no_header:
        raise AmbiguityError(
            f"{source.name}: cannot tell whether the row {listed(rows[place], 4)} names the columns or is a record.",
            [Choice({"header": True}, "it names the columns"), Choice({"header": False}, "it is a record")],
        )
    return None


def named_header(rows: Rows, expected: Sequence[str]) -> int | None:
    """The place of the row with the most familiar column names. A single one counts only at the top of a table."""
    counts = [_count_familiar(rows, place, expected) for place in range(min(len(rows), TITLE_ROWS))]
    places = [place for place, count in enumerate(counts) if count > 1 or (count and _is_below_title(rows, place))]
    return max(places, key=lambda place: (counts[place], _filled(rows[place])), default=None)


def usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _table_starts(rows: Rows, named: int | None) -> list[int]:
    """The first row as full as a record, and any of the next few that follows an emptier one."""
    width, usual = usual_width(rows), Counter(filter(None, map(_filled, rows))).most_common(1)[0][0]
    full = [place for place, row in enumerate(rows) if len(row) >= width and _filled(row) >= min(2, usual)]
    first, *later = full or [next(place for place, row in enumerate(rows) if _filled(row))]
    starts = {first, *(place for place in later[:7] if _filled(rows[place - 1]) < _filled(rows[place]))}
    return sorted(starts if named is None else starts | {named})


def _is_below_title(rows: Rows, place: int) -> bool:
    if len(rows[place]) == 1:
        return place == 0
    return not _filled(rows[place - 1] if place else []) or max(map(_filled, rows[:place])) < _filled(rows[place])


def _count_familiar(rows: Rows, place: int, expected: Sequence[str]) -> int:
    """A name that recurs in its column is a value, such as the label `question`. So is a text's name above labels."""
    row, columns = rows[place], names.known_places(rows[place], expected)
    others = [other for other in rows if other != row and _filled(other) > 1] if columns else []
    columns = [column for column in columns if row[column] not in _values(others, column)]
    if len(columns) == 1 < len(row) and names.folded(row[columns[0]]) in names.LIKELY_TEXT:
        below = _values(_body(rows, place), columns[0])
        holds_labels = below.total() > 2 * len(below) and all(map(str.isalpha, below))
        return all(map(could_be_name, row)) and not holds_labels
    return len(columns)


def _judge(rows: Rows, place: int) -> Literal["header", "data", "unclear"]:
    """A header's cells are written as names are, and differ in kind from the values below them."""
    row, body = [cell.strip() for cell in rows[place]], _body(rows, place)
    counted = [str(number) for number in range(len(row))]
    if len(row) > 1 and row in (counted, ["", *counted[:-1]]):  # pandas' default names
        return "header"
    columns = [_Column(cell, _values(body, column)) for column, cell in enumerate(row) if cell or column == 0]
    columns = [column for column in columns if column.values]
    if any(column.is_numeric and _NO_NAME.fullmatch(column.top) for column in columns):
        return "data"
    above_numbers = any(column.is_numeric and len(column.values) > 1 for column in columns)
    new_values = sum(column.top_is_new for column in columns)
    differences = new_values + sum(column.top_is_short for column in columns if len(row) > 1)
    reads_as_names = all(map(could_be_name, row))
    if any(column.top in column.values for column in columns):  # A label, unless the column `rude` holds `rude`.
        return "unclear" if reads_as_names and differences > 1 else "data"
    if not reads_as_names:
        if above_numbers and new_values and len(row) > 2:
            return "header"
        return "unclear" if above_numbers or new_values else "data"
    if above_numbers or new_values > 1:
        return "header"
    # A short text with a label of its own (`Refund,privacy`) differs twice, and is still a record.
    is_below_title = any(map(_filled, rows[:place]))
    signs = differences + _signs_of_names(row, columns) + 2 * is_below_title
    return "header" if differences and signs > 2 else "unclear"


def _signs_of_names(row: list[str], columns: list["_Column"]) -> int:
    cases = {cell[0].isupper() for cell in row if cell}
    all_capitalised = cases == {True}
    cased_unlike_values = any(column.top_is_new and cases.isdisjoint(column.cases) for column in columns)
    column_words = sum(_COLUMN_WORD.fullmatch(cell) is not None for cell in row)
    return all_capitalised + cased_unlike_values + column_words


class _Column(NamedTuple):
    """A cell that may be a name, and how often each value stands below it."""

    top: str
    values: Counter[str]

    @property
    def is_numeric(self) -> bool:
        return all(map(_NO_NAME.fullmatch, self.values))

    @property
    def cases(self) -> set[bool]:
        return {value[0].isupper() for value in self.values}

    @property
    def top_is_new(self) -> bool:
        """Where few values occur once, a new one is unlikely to be a label."""
        once = sum(count == 1 for count in self.values.values())
        return self.top not in ("", *self.values) and once <= 0.05 * self.values.total()

    @property
    def top_is_short(self) -> bool:
        brief = sum(len(value.split(maxsplit=2)) <= 2 for value in self.values)
        return 0 < len(self.top.split()) <= 2 < len(self.values) and brief <= 0.02 * len(self.values)


def _values(body: Rows, column: int) -> Counter[str]:
    return Counter(filter(None, (row[column].strip() for row in body if column < len(row))))


def _body(rows: Rows, place: int) -> list[list[str]]:
    return [row for row in rows[place + 1 :] if _filled(row) and row != rows[place]]


def could_be_name(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 3 and not re.search(r"\w{4}[.!]$|[。！？，]", cell)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())
