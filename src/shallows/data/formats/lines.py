"""One text on each line: plain, or with fastText's labels."""

import re
from collections.abc import Iterator

import numpy as np

from shallows.base.arrow import strings
from shallows.data.cells import column_of, table_of
from shallows.data.records import Records
from shallows.data.streams import TextStream

# As in fastText, a label may stand anywhere in its line.
LABEL = re.compile(r"(?<!\S)__label__(\S+)")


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
