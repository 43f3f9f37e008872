"""One text on each line: plain, or with fastText's labels."""

import re
from collections.abc import Iterator

import numpy as np

from shallows.base.arrow import strings
from shallows.base.errors import DataError
from shallows.data.cells import column_of, table_of
from shallows.data.records import Records
from shallows.data.streams import TextStream

# As in fastText, a label may stand anywhere in its line.
LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_SLIPS = {
    r"__label__[^\s,;]+[,;]\S": "there is no space after the label",
    r"__label__\S+?__label__": "there is no space between the labels",
    r"__label__\s": "a space follows the prefix",
    r"(?!__label__)(?i:_+labels?_+|label__)[^\W_]": "the prefix is not __label__, with two underscores on each side",
}


def refuse_mistyped_labels(lines: list[str], source: str) -> None:
    """Where most lines begin with a label that fastText's format would miss, or read as some other."""
    for pattern, problem in _SLIPS.items():
        slips = [line for line in lines if re.match(pattern, line)]
        if 2 * len(slips) > len(lines):
            raise DataError(
                f"{source}: {problem} in {slips[0][:40]!r}. Write each line as `__label__name text`, "
                "or pass --format csv if it is a table."
            )


def read_plain(stream: TextStream) -> Iterator[Records]:
    for first, lines in stream.numbered():
        yield Records(table_of({"text": strings(lines)}), np.arange(first, first + len(lines)))


def read_fasttext(stream: TextStream) -> Iterator[Records]:
    """`label` holds lists in a batch where any line has several. Blank lines are records only when predicting."""
    labelled = stream.source.options.labelled
    for first, lines in stream.numbered():
        numbers = [number for number, line in enumerate(lines, first) if line.strip() or not labelled]
        parts = [LABEL.split(lines[number - first]) for number in numbers]
        texts = ["".join(part[::2]).strip() for part in parts]
        labels = [part[1] if len(part) == 3 else part[1::2] or None for part in parts]
        if numbers:
            yield Records(table_of({"text": strings(texts), "label": column_of(labels)}), np.array(numbers, np.int64))
