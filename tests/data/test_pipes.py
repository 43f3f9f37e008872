"""However slowly a pipe delivers a file, it gives the same records, or stops and says why."""

import io
from itertools import pairwise

import numpy as np
import pytest
from data.test_formats import CSV, JSONL, ROWS, SAME, table

from shallows.base.errors import AmbiguityError
from shallows.data.records import ReadOptions, Source
from shallows.data.tables import read_source

TITLED = {"titles.csv", "unfamiliar.csv", "details.csv"}
FILES = SAME | {
    "one-row.csv": "ticket,text\n7,hello\n",
    "one-column.csv": 'text\n"one, two"\nthree\n',
    "plain.txt": "Hello, you\nBye, now\nWell, no\n",
    "no-header.tsv": table(ROWS, delimiter="\t"),
}


class Pipe(io.RawIOBase):
    """Each read gets one of the pieces."""

    def __init__(self, pieces):
        self.pieces = list(filter(None, pieces))

    def readable(self):
        return True

    def readinto(self, buffer):
        piece = self.pieces.pop(0) if self.pieces else b""
        buffer[: len(piece)] = piece
        return len(piece)


def batches(pipe, expected=("text",)):
    return read_source(Source("standard input", ReadOptions(expected=expected), content=pipe))


def records(pieces, **options):
    return [record for batch in batches(Pipe(pieces), **options) for record in batch.table.to_pylist()]


def slowly(content):
    cuts = [0, 1, *np.sort(np.random.default_rng(0).integers(1, len(content), 40)), len(content)]
    return content.splitlines(keepends=True), [content[start:stop] for start, stop in pairwise(cuts)]


@pytest.mark.parametrize("name", FILES)
def test_a_slow_pipe_reads_as_a_quick_one(name):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    expected = records([content])
    for pieces in slowly(content):
        try:
            assert records(pieces) == expected
        except AmbiguityError as error:
            assert name in TITLED and error.choices[0].keywords == {"format": "csv"}


def test_a_header_that_comes_alone_is_still_a_header():
    assert [list(record.values()) for record in records(CSV.encode().splitlines(True))] == ROWS
    assert records([b"ticket,text\n", b"7,hello\n"]) == [{"ticket": "7", "text": "hello"}]
    assert records([b"text\n", b'"one, two"\n']) == [{"text": "one, two"}]
    assert records([b"ticket,wording\n", b"7,hello\n", b"8,bye\n"])[0] == {"ticket": "7", "wording": "hello"}
    assert records([b"text\n"]) == [{"text": "text"}]


def test_a_model_trained_without_a_header_tells_a_row_from_prose():
    assert records([b"hi there,a\n", b"bye now,b\n"], expected=("column_1",))[1]["column_1"] == "bye now"
    assert records([b"Hi, you\nBye, now\nWell, no\n"], expected=("column_1",))[0] == {"text": "Hi, you"}


@pytest.mark.parametrize(
    "line",
    [
        "Hello, my card is lost",
        "[urgent] help",
        "#1 fan",
        "hi,my card is lost",
        "1,000 euros",
        "",
        JSONL.split("\n")[0],
    ],
)
def test_a_whole_record_is_given_before_the_next_is_asked_for(line):
    pipe = Pipe([f"{line}\n".encode()] * 2)
    assert len(next(batches(pipe)).table) == len(pipe.pieces) == 1
