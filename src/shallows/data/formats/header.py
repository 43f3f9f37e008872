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
    filled = [place for place, row in enumerate(rows) if _filled(row)]
    if source.options.header is False or not filled:
        return None
    if (named := named_header(rows, source.options.expected)) is not None:
        return named
    usual = usual_width(rows)
    needed = min(2, Counter(_filled(rows[place]) for place in filled).most_common(1)[0][0])
    full = [place for place in filled if len(rows[place]) >= usual and _filled(rows[place]) >= needed] or filled
    place, verdict = full[0], _judge(rows, full[0])
    if verdict == "unclear" and set(rows[place]) & set(source.options.expected):
        return place
    # Export details or names of groups of columns may stand above the header.
    for later in full[1:8] if verdict != "data" else ():
        after_gap = not _filled(rows[later - 1])
        if later < TITLE_ROWS and (after_gap or _filled(rows[later - 1]) < _filled(rows[later])):
            judged = _judge(rows, later)
            if judged == "header" or (judged == "unclear" and after_gap and later - 1 > place + 1):
                place, verdict = later, judged
    if verdict == "header" or source.options.header:
        return place
    if verdict == "unclear" and not source.options.expects_no_header:
        raise AmbiguityError(
            f"{source.name}: cannot tell whether the row {listed(rows[place], 4)} names the columns or is a record.",
            [Choice({"header": True}, "it names the columns"), Choice({"header": False}, "it is a record")],
        )
    return None


def named_header(rows: Rows, expected: Sequence[str]) -> int | None:
    """The place of the row with the most familiar column names, unless they are more likely a record's values."""
    best, found = (0, 0), None
    for place, row in enumerate(rows[:TITLE_ROWS]):
        familiar = _familiar_columns(rows, place, expected)
        known = len(familiar)
        if known == 0 or (known, _filled(row)) <= best:
            continue
        above = [other for other in rows[:place] if _filled(other)]
        below_title = not above or not _filled(rows[place - 1]) or all(_filled(r) < _filled(row) for r in above)
        heads_table = below_title or len(row) == usual_width(rows[place:])
        if heads_table if known > 1 else below_title and _is_meant(rows, place, familiar[0]):
            best, found = (known, _filled(row)), place
    return found


def usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _familiar_columns(rows: Rows, place: int, expected: Sequence[str]) -> list[int]:
    """Where a row holds familiar names. One that recurs in its column is a value, such as the label `question`."""
    row, columns = rows[place], names.known_places(rows[place], expected)
    others = [other for other in rows if other != row and _filled(other) > 1] if columns else []
    return [column for column in columns if not any(other[column : column + 1] == [row[column]] for other in others)]


def _is_meant(rows: Rows, place: int, column: int) -> bool:
    """Whether a row's one familiar name is not by chance a text or a title (`Comment`)."""
    row = rows[place]
    for later in range(place + 1, min(place + 6, len(rows))):
        starts_table = _filled(rows[later]) > 1 and _filled(rows[later - 1]) < 2
        if starts_table and _judge(rows, later) == "header":
            return False
    if len(row) == 1:
        return place == 0
    if names.folded(row[column]) not in names.LIKELY_TEXT:
        return True
    # Above short values, `question` or `comment` is as likely one more of them.
    below = [other[column] for other in _body(rows, place) if column < len(other)]
    return all(map(_is_name, row)) and not (len(below) > 2 * len(set(below)) and all(map(str.isalpha, below)))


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
    reads_as_names = all(map(_is_name, row))
    if any(column.top in column.values for column in columns):  # A label, unless the column `rude` holds `rude`.
        return "unclear" if reads_as_names and differences > 1 else "data"
    if not reads_as_names:
        if above_numbers and new_values and len(row) > 2:
            return "header"
        return "unclear" if above_numbers or new_values else "data"
    if above_numbers or new_values > 1:
        return "header"
    # A short text with a label of its own (`Refund,privacy`) differs twice, and is still a record.
    capitalised = all(cell[0].isupper() for cell in row if cell)
    restyled = capitalised and any(column.top_is_new and column.is_lower_case for column in columns)
    column_words = sum(_COLUMN_WORD.fullmatch(cell) is not None for cell in row)
    below_title = any(map(_filled, rows[:place]))
    signs = differences + capitalised + restyled + column_words + 2 * below_title
    return "header" if differences and signs > 2 else "unclear"


class _Column(NamedTuple):
    """A cell that may be a name, and how often each value stands below it."""

    top: str
    values: Counter[str]

    @property
    def is_numeric(self) -> bool:
        return all(map(_NO_NAME.fullmatch, self.values))

    @property
    def is_lower_case(self) -> bool:
        return not any(value[0].isupper() for value in self.values)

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


def _is_name(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 3 and not re.search(r"\w{4}[.!]$|[。！？，]", cell)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())
