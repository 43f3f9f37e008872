"""How a CSV file separates and quotes its fields."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, get_args

from shallows.base.errors import AmbiguityError, Choice
from shallows.base.phrases import listed
from shallows.data import limits, names
from shallows.data.formats.grid import SAMPLE_ROWS
from shallows.data.formats.header import TITLE_ROWS, could_be_name, named_header, usual_width
from shallows.data.formats.own_csv import is_ours
from shallows.data.records import Quoting, ReadOptions, Source

EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # A delimiter that text does not hold.
_SCORED_CHARACTERS = 1 << 15
_LONE_INNER_QUOTE = re.compile(r'"(?<=[^\t\r\n"]")[^\t\r\n"]')
_QUOTED = re.compile(r'(?<![^,;|\t\n])"[^"]*+(?:""[^"]*+)*+"(?![^,;|\t\r\n])')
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


def find_dialect(head: str, source: Source, extension: str, hinted: str | None) -> Dialect:
    options = source.options
    delimiter = options.delimiter or hinted or _detect_delimiter(head, source, extension)
    first = next((line for line in islice(lines_in(head), TITLE_ROWS) if delimiter in line), "")
    spaced = delimiter != "\t" and 0 < first.count(delimiter) == first.count(f"{delimiter} ")
    if options.quoting:
        return Dialect(delimiter, spaced=spaced).quoted_as(options.quoting)
    return _with_its_quoting(head, _usual(head, delimiter)._replace(spaced=spaced), source)


def is_table(head: str, options: ReadOptions, one_column: bool = False) -> bool:
    """Whether a file with no telling extension is a table, where it could also be one text on each line.

    A table of `one_column` is headed by the very name that is expected.
    """
    first, _, rest = head.partition("\n")
    if EXCEL_HINT.match(head) or (one_column and rest.strip() and first.strip('"\r') in options.expected):
        return True
    for mark in _DELIMITERS:
        rows = _usual(head, mark).sample(head, 2 * TITLE_ROWS)
        header, widths = _familiar_header(rows, options), [len(row) for row in rows if row]
        is_regular = len(widths) > 1 and 1 < min(widths) == max(widths)
        if is_regular and (header == rows[0] or _separates_unnamed(head, mark, options)):
            return True
        if names.count_known(header, options.expected) > 1:
            return True
    return False


def could_head_table(line: str, options: ReadOptions) -> bool:
    """Whether lines that come after this one could make `is_table` true."""
    cells = [cell.strip('"') for cell in re.split(f"[{_DELIMITERS}]", line)]
    is_named = names.count_known(cells, options.expected) if len(cells) > 1 else cells[0] in options.expected
    is_unnamed = any(mark in line and _separates_unnamed(line, mark, options) for mark in _DELIMITERS)
    return bool(is_named or is_unnamed or EXCEL_HINT.match(f"{line}\n"))


def _separates_unnamed(text: str, delimiter: str, options: ReadOptions) -> bool:
    """Whether it parts fields that have no familiar names. Prose has no tabs, and spaces after its commas.

    A model that was trained on a file without a header expects more such files.
    """
    if options.expects_no_header or delimiter == "\t":
        return delimiter == "\t" or not _is_punctuation(_first_lines(text), delimiter)
    first = text.partition("\n")[0]
    return all(map(could_be_name, first.split(delimiter))) and not _is_punctuation(first, delimiter)


def swallows_rows(row: list[str]) -> bool:
    """Whether each line of this record has the tabs of a whole row, as when two stray quotes pair up."""
    text = "".join(row)
    return 0 < text.count("\t") == text.count("\n") * (len(row) - 1)


def lines_in(block: str) -> Iterator[str]:
    return io.StringIO(block, newline="")


def _usual(head: str, delimiter: str) -> Dialect:
    if head.startswith("'") and f"'{delimiter}'" in head.partition("\n")[0]:
        return Dialect(delimiter, "'")
    return Dialect(delimiter, '"' if delimiter != "\t" or _is_quoted_tsv(head) else None)


def _detect_delimiter(head: str, source: Source, extension: str) -> str:
    """Each kind of evidence in turn keeps the delimiters that have most of it."""
    samples = {mark: _usual(head, mark).sample(head, 4 * TITLE_ROWS) for mark in _DELIMITERS}
    headers = {mark: _familiar_header(rows, source.options) for mark, rows in samples.items()}
    marks = [mark for mark in _DELIMITERS if len(headers[mark]) > 1 or usual_width(samples[mark]) > 1]
    if not marks or all(len(header) == 1 for header in headers.values()):
        return _ONE_COLUMN
    unquoted = _QUOTED.sub("x", _first_lines(head))
    for evidence in (
        lambda mark: names.count_known(headers[mark], source.options.expected) * (len(headers[mark]) > 1),
        lambda mark: mark == "\t" and extension in (".tsv", ".tab"),
        lambda mark: -max(_misfits(samples[mark]) / len(samples[mark]), 0.1),  # It cuts nearly every row alike.
        lambda mark: mark == "\t",
        lambda mark: 2 * unquoted.count(mark) > unquoted.count("\n"),
        lambda mark: not _is_punctuation(unquoted, mark),  # Texts from a template have very regular commas.
    ):
        most = max(map(evidence, marks))
        marks = [mark for mark in marks if evidence(mark) == most]
    if len(marks) > 1:
        choices = [Choice({"delimiter": mark}) for mark in marks]
        raise AmbiguityError(f"{source.name}: {listed(marks)} could each separate the fields.", choices)
    return marks[0]


def _familiar_header(rows: list[list[str]], options: ReadOptions) -> list[str]:
    """The row with familiar names, if it is the first or as wide as those below it."""
    place = None if options.header is False else named_header(rows, options.expected)
    return [] if place is None or (place and len(rows[place]) != usual_width(rows[place:])) else rows[place]


def _is_punctuation(text: str, mark: str) -> bool:
    """Whether it nearly always stands before a space, or inside a number."""
    in_prose = r", |(?<=\d),(?=\d)" if mark == "," else rf"[{mark}] "
    return len(re.findall(in_prose, text)) > 0.9 * text.count(mark)


def _with_its_quoting(head: str, usual: Dialect, source: Source) -> Dialect:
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
    broken = records.count(None) + _misfits(rows)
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


def _first_lines(head: str) -> str:
    return head[: head.rfind("\n", 0, _SCORED_CHARACTERS) + 1 or _SCORED_CHARACTERS]


def _misfits(rows: list[list[str]]) -> int:
    width = usual_width(rows)
    return sum(len(row) != width for row in rows if any(row))


def _is_quoted_tsv(head: str) -> bool:
    """Many programs write tabs with no quoting, so that a quote is part of the text."""
    if _LONE_INNER_QUOTE.search(head):
        return False
    try:
        return not any(map(swallows_rows, Dialect("\t").reader(lines_in(head), strict=True)))
    except csv.Error as error:  # The head may end inside a field, but not inside one that holds whole rows.
        return "end of data" in str(error) and "\t" not in Dialect("\t").sample(head, len(head))[-1][-1]
