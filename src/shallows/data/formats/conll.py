"""One token on each line and a blank line after each sentence: CoNLL columns and CoNLL-U."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from shallows.base.phrases import counted
from shallows.data import names
from shallows.data.cells import column_of, table_of
from shallows.data.formats.header import usual_width
from shallows.data.records import Records, in_batches
from shallows.data.streams import TextStream, split_lines

Sentence = list[list[str]]

_UNIVERSAL = {"tokens": 1, "tags": 3, "lemma": 2, "xpos": 4, "deprel": 7}
_COMMENT = re.compile(r"# ?[\w. -]+( =|:) |# new(doc|par)\b")
_SPAN_TAG = re.compile(r"[BIESLU]-\S+|O")


def is_universal(lines: Sequence[str]) -> bool:
    rows = [line.split("\t") for line in lines if line.strip() and not line.startswith("#")]
    counted = [row[0] for row in rows if row[0].isdigit()]
    restarts = counted.count("1") > 1 or lines[0].startswith("#") or len(rows) < len(lines)
    return counted[:1] == ["1"] and restarts and all(len(row) == 10 and row[0][:1].isdigit() for row in rows)


def is_conll(lines: Sequence[str], labelled: bool) -> bool:
    """Whether lines are single tokens with a few recurring tags, in runs that are as short as sentences.

    Unless the lines must be `labelled`, a few are no evidence: "vitamin B-12" is also a text.
    """
    rows = [_cells(line) for line in lines if line.strip() and not _is_remark(line)]
    widths = Counter(map(len, rows))
    if (
        len(rows) < (2 if labelled else 20)
        or (width := widths.most_common(1)[0][0]) < 2
        or widths[width] < 0.9 * len(rows)
    ):
        return False
    if names.count_known(rows[0], ()) > 1 or any(row[0].count(" ") > 1 or "," in row[-1][1:] for row in rows[:50]):
        return False
    tags = {row[-1] for row in rows if len(row) == width}
    if all(map(_SPAN_TAG.fullmatch, tags)):
        return True
    ends = sum(bool(line.strip() and not after.strip()) for line, after in pairwise(lines))
    return ends >= 2 and 2 * ends <= len(rows) <= 100 * ends and 2 * len(tags) <= len(rows)


def read_conll(stream: TextStream, universal: bool) -> Iterator[Records]:
    """Gives `tokens` and `tags`. Other columns are named by their place, or as CoNLL-U names them."""
    if universal:
        width, columns = 10, _UNIVERSAL
    else:
        lines = (line for line in split_lines(stream.widen())[:1000] if line.strip() and not line.startswith("#"))
        rows = [_cells(line) for line in lines if not _is_remark(line)]
        width = usual_width(rows)
        columns = _column_places([row for row in rows if len(row) == width], width)
    for batch, starts in in_batches(_sentences(stream, width, universal), lambda sentence: 8 * width * len(sentence)):
        table = {name: column_of([[row[place] for row in rows] for rows in batch]) for name, place in columns.items()}
        yield Records(table_of(table), starts)


def _column_places(rows: Sentence, width: int) -> dict[str, int]:
    """By convention the tags are the last column of spans, such as B-PER, or failing that the last of all."""
    tokens = int(width > 2 and all(row[0].isdigit() for row in rows))
    others = range(tokens + 1, width)
    spans = [place for place in others if all(_SPAN_TAG.fullmatch(row[place]) for row in rows)]
    tags = (spans or others)[-1:]
    unnamed = {names.positional(place): place for place in others if place not in tags}
    return {"tokens": tokens} | ({"tags": tags[0]} if tags else {}) | unnamed


def _sentences(stream: TextStream, width: int, universal: bool) -> Iterator[tuple[int, Sentence]]:
    sentence: Sentence = []
    start, tabbed = 0, "\t" in stream.head
    for first, lines in stream.numbered():
        for number, line in enumerate(lines, first):
            row = _cells(line)
            fits = len(row) == width and ("\t" in line or not tabbed)
            if not line.strip():
                if sentence:
                    yield start, sentence
                sentence = []
            elif _is_remark(line) or (line[0] == "#" and not sentence and not fits):
                continue
            elif len(row) != width:
                problem = f"{counted(len(row), 'field')} for {width} columns"
                stream.source.reject(number, problem, "Give every token the same columns.", line)
            elif not universal or row[0].isdigit():  # The rest are CoNLL-U's ranges (1-2) and empty nodes (1.1).
                start = start if sentence else number
                sentence.append(row)
    if sentence:
        yield start, sentence


def _cells(line: str) -> list[str]:
    return line.rstrip().split("\t") if "\t" in line else [cell for cell in line.split(" ") if cell]


def _is_remark(line: str) -> bool:
    return line.startswith("-DOCSTART-") or _COMMENT.match(line) is not None
