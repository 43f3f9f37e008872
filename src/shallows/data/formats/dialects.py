"""Whether some text is a table, and which mark separates its fields."""

import re
from itertools import islice

from shallows.base.errors import AmbiguityError, Choice
from shallows.base.phrases import listed
from shallows.data import names
from shallows.data.formats.header import TITLE_ROWS, could_be_name, named_header, usual_width
from shallows.data.formats.quoting import Dialect, count_misfits, lines_in, usual_dialect, with_its_quoting
from shallows.data.records import ReadOptions, Source

EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # A delimiter that text does not hold.
_SCORED_CHARACTERS = 1 << 15
_QUOTED = re.compile(r'(?<![^,;|\t\n])"[^"]*+(?:""[^"]*+)*+"(?![^,;|\t\r\n])')


def find_dialect(head: str, source: Source, extension: str, hinted: str | None) -> Dialect:
    options = source.options
    delimiter = options.delimiter or hinted or _detect_delimiter(head, source, extension)
    first = next((line for line in islice(lines_in(head), TITLE_ROWS) if delimiter in line), "")
    spaced = delimiter != "\t" and 0 < first.count(delimiter) == first.count(f"{delimiter} ")
    if options.quoting:
        return Dialect(delimiter, spaced=spaced).quoted_as(options.quoting)
    return with_its_quoting(head, usual_dialect(head, delimiter)._replace(spaced=spaced), source)


def is_table(head: str, options: ReadOptions, one_column: bool = False) -> bool:
    """Whether a file with no telling extension is a table, where it could also be one text on each line.

    A table of `one_column` is headed by the very name that is expected.
    """
    first, _, rest = head.partition("\n")
    if EXCEL_HINT.match(head) or (one_column and rest.strip() and first.strip('"\r') in options.expected):
        return True
    for mark in _DELIMITERS:
        rows = usual_dialect(head, mark).sample(head, 2 * TITLE_ROWS)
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


def _detect_delimiter(head: str, source: Source, extension: str) -> str:
    """Each kind of evidence in turn keeps the delimiters that have most of it."""
    samples = {mark: usual_dialect(head, mark).sample(head, 4 * TITLE_ROWS) for mark in _DELIMITERS}
    headers = {mark: _familiar_header(rows, source.options) for mark, rows in samples.items()}
    marks = [mark for mark in _DELIMITERS if len(headers[mark]) > 1 or usual_width(samples[mark]) > 1]
    if not marks or all(len(header) == 1 for header in headers.values()):
        return _ONE_COLUMN
    unquoted = _QUOTED.sub("x", _first_lines(head))
    for evidence in (
        lambda mark: names.count_known(headers[mark], source.options.expected) * (len(headers[mark]) > 1),
        lambda mark: mark == "\t" and extension in (".tsv", ".tab"),
        lambda mark: -max(count_misfits(samples[mark]) / len(samples[mark]), 0.1),  # It cuts nearly every row alike.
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


def _first_lines(head: str) -> str:
    return head[: head.rfind("\n", 0, _SCORED_CHARACTERS) + 1 or _SCORED_CHARACTERS]
