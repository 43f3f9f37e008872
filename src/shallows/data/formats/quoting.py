"""How a CSV file protects the delimiters, quotes and line breaks inside its fields."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, get_args

from shallows.base.errors import AmbiguityError, Choice
from shallows.data import limits
from shallows.data.formats.grid import SAMPLE_ROWS
from shallows.data.formats.header import usual_width
from shallows.data.formats.own_csv import is_ours
from shallows.data.records import Quoting, Source

_LONE_INNER_QUOTE = re.compile(r'"(?<=[^\t\r\n"]")[^\t\r\n"]')
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+"(?![^\t\r\n])')
_IN_QUOTES = re.compile(r"""(?s)(["']).*\1""")
_ESCAPE = re.compile(r"""(\\[\\"',;|\t\r\n])|\\""")


class Dialect(NamedTuple):
    """`quote` is None where quotes are text. `escaped` says that a backslash protects a quote or a delimiter."""

    delimiter: str
    quote: str | None = '"'
    spaced: bool = False
    escaped: bool = False

    def quoted_as(self, quoting: str) -> "Dialect":
        quote = None if quoting == "none" else "'" if quoting.startswith("single") else '"'
        return self._replace(quote=quote, escaped=quoting.endswith("backslash"))

    def reader(self, lines: Iterator[str], strict: bool) -> Any:
        # The limit is the process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
        if self.escaped:  # Python would drop the backslashes that protect nothing.
            lines = (_ESCAPE.sub(lambda found: found[1] or "\\\\", line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar="\\" if self.escaped else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def sample(self, head: str, rows: int = SAMPLE_ROWS) -> list[list[str]]:
        return list(islice(self.reader(lines_in(head), strict=False), rows))


def lines_in(block: str) -> Iterator[str]:
    return io.StringIO(block, newline="")


def usual_dialect(head: str, delimiter: str) -> Dialect:
    if head.startswith("'") and f"'{delimiter}'" in head.partition("\n")[0]:
        return Dialect(delimiter, "'")
    return Dialect(delimiter, '"' if delimiter != "\t" or _is_quoted_tsv(head) else None)


def _is_quoted_tsv(head: str) -> bool:
    """Many programs write tabs with no quoting, so that a quote is part of the text."""
    if _LONE_INNER_QUOTE.search(head):
        return False
    try:
        return not any(map(swallows_rows, Dialect("\t").reader(lines_in(head), strict=True)))
    except csv.Error as error:  # The head may end inside a field, but not inside one that holds whole rows.
        return "end of data" in str(error) and "\t" not in Dialect("\t").sample(head, len(head))[-1][-1]


def swallows_rows(row: list[str]) -> bool:
    """Whether each line of this record has the tabs of a whole row, as when two stray quotes pair up."""
    text = "".join(row)
    return 0 < text.count("\t") == text.count("\n") * (len(row) - 1)


def with_its_quoting(head: str, usual: Dialect, source: Source) -> Dialect:
    """The quoting that the head fits best. Where several fit alike and give different cells, the user must choose."""
    sample = head[: head.rfind("\n") + 1] or head
    if not _has_doubtful_marks(sample, usual) or is_ours(head, usual.sample(head, 1)[0], usual.delimiter):
        return usual
    dialects = {name: usual.quoted_as(name) for name in get_args(Quoting)}
    dialects = {name: own for name, own in dialects.items() if own == usual or _could_have_written(sample, own)}
    if [own for own in dialects.values() if not _has_stray_marks(sample, own)] == [usual]:
        return usual  # Which spares most files from being parsed in every way.
    readings = {name: _read_whole(sample, dialect) for name, dialect in dialects.items()}
    faults = {name: _faults(sample, dialects[name], rows) for name, rows in readings.items()}
    best = min(dialects, key=lambda name: (faults[name], dialects[name] != usual))
    tied = {repr(readings[best]): best}  # One for each different reading.
    for name in dialects:
        if faults[name] == faults[best]:
            tied.setdefault(repr(readings[name]), name)
    if len(tied) == 1 or faults[best].has_stray_marks:
        return dialects[best]
    ways = list(tied.values())
    choices = [
        Choice({"quoting": name}, _first_difference(readings[name], readings[other]))
        for name, other in zip(ways, ways[1:] + ways[:1], strict=True)
    ]
    raise AmbiguityError(f"{source.name}: its quotes and backslashes can be read in several ways.", choices)


def _has_doubtful_marks(sample: str, usual: Dialect) -> bool:
    """Most files have nothing that another quoting would read differently."""
    if usual.delimiter == "\t" and usual.quote and '"' in sample:
        return True
    before_field = re.escape(usual.delimiter) + "\r\n" + " " * usual.spaced
    return bool(re.search(rf"""\\[\\"'{before_field}]""", sample) or re.search(rf"'(?<![^{before_field}]')", sample))


def _could_have_written(sample: str, dialect: Dialect) -> bool:
    """Only tabs are commonly written with no quoting. Any other quoting must have left one of its marks."""
    if dialect.quote is None:
        return dialect.delimiter == "\t"
    return ("\\" if dialect.escaped else dialect.quote) in sample


def _read_whole(sample: str, dialect: Dialect) -> list[list[str] | None]:
    """None stands for a record that breaks."""
    rows: list[list[str] | None] = []
    reader = dialect.reader(lines_in(sample), strict=True)
    while True:
        try:
            rows.append(next(reader))
        except csv.Error:
            rows.append(None)
        except StopIteration:
            return rows


class _Faults(NamedTuple):
    """What speaks against a quoting, from the gravest."""

    broken_rows: int
    has_stray_marks: bool
    leaves_quotes: bool


def _faults(sample: str, dialect: Dialect, records: list[list[str] | None]) -> _Faults:
    rows = [row for row in records if row is not None]
    still_quoted = sum(any(map(_IN_QUOTES.fullmatch, row)) for row in rows)
    broken = records.count(None) + count_misfits(rows)
    return _Faults(broken, _has_stray_marks(sample, dialect), 2 * still_quoted > len(rows))


def _has_stray_marks(sample: str, dialect: Dialect) -> bool:
    """Whether a quote or a backslash protects nothing. Without quoting, whether a field looks protected."""
    quote, delimiter = dialect.quote, re.escape(dialect.delimiter)
    if quote is None:
        return any('""' in field[1:-1] or "," in field for field in _QUOTED_BETWEEN_TABS.findall(sample))
    if dialect.escaped:
        sample = re.sub(rf"\\[\\{quote}{delimiter}\r\n]", "x", sample)
    inside = f"[^{quote}]*+" if dialect.escaped else f"(?:[^{quote}]++|{quote}{quote})*+"
    outside = re.sub(rf"(?<![^{delimiter}\r\n]) ?{quote}{inside}{quote}(?![^{delimiter}\r\n])", "", sample)
    return quote in outside or (dialect.escaped and "\\" in sample)


def _first_difference(records: list[list[str] | None], others: list[list[str] | None]) -> str:
    """The first cell that only `records` has, around its first mark."""
    known = {cell for row in others for cell in row or ()}
    cell = next((cell for row in records for cell in row or () if cell not in known), "")
    start = max(min((cell.find(mark) for mark in "\\\"'" if mark in cell), default=0) - 20, 0)
    return f"a cell has: {' '.join(cell[start : start + 60].split())}"


def count_misfits(rows: list[list[str]]) -> int:
    width = usual_width(rows)
    return sum(len(row) != width for row in rows if any(row))
