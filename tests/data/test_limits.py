"""Each limit passes what is just inside it and refuses what is past it. Large ones are lowered to test them."""

import gzip
import json

import pytest

from shallows.base.errors import DataError
from shallows.data import limits
from shallows.data.loading import Reading, load_examples
from shallows.data.records import BATCH_BYTES, ReadOptions
from shallows.data.sources import find_sources
from shallows.data.tables import read_source, read_table
from shallows.data.values import as_examples
from shallows.text.conversion import LONGEST_TEXT


def read(path):
    return read_table(path, ReadOptions()).table


def test_bytes_in_a_text(write):
    assert len(load_examples(write("a.csv", f"text,label\n{'a' * 10**7},x\nb,y\n"), Reading())) == 2
    with pytest.raises(DataError, match=r"a.jsonl: Text 1 has .* past the limit"):
        load_examples(write("a.jsonl", json.dumps({"text": "a" * (LONGEST_TEXT + 1), "label": 1})), Reading())


def test_length_of_a_line(write, monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_LINE", 3 << 20)
    assert len(read(write("a.txt", "a\n" + "b" * (3 << 20) + "\n"))) == 2
    with pytest.raises(DataError, match="line 2: the line is past the limit"):
        read(write("a.txt", "a\nb" + "b" * (3 << 20) + "\n"))


def test_size_of_a_json_document(write, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_JSON_DOCUMENT", 1000)
    with pytest.raises(DataError, match="Save it as JSON Lines"):
        read(write("a.json", json.dumps([{"text": "a"}] * 100, indent=1)))


@pytest.mark.parametrize(("name", "form"), [("a.jsonl", "{}"), ("a.json", "[{}]")])
def test_depth_of_json(name, form, write):
    def nested(depth):
        return write(name, form.format('{"text": "a", "x": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"))

    assert len(read(nested(limits.DEEPEST_JSON))) == 1
    for depth in (limits.DEEPEST_JSON + 1, 100_000):
        with pytest.raises(DataError, match="nested past the limit"):
            read(nested(depth))


def test_unpacked_size(write, monkeypatch):
    path = write("a.txt.gz", gzip.compress(("a" * 9999 + "\n").encode() * 400))
    assert len(read(path)) == 400
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1 << 20)
    with pytest.raises(DataError, match="unpacks to over"):
        read(path)


def test_number_of_columns(write):
    with pytest.raises(DataError, match="columns, past the limit"):
        read(write("a.csv", "text,label" + ",a" * limits.MOST_COLUMNS))


def test_number_of_labels():
    count = limits.MOST_LABELS
    assert len(as_examples(["a"] * count, range(count)).targets.labels) == count
    with pytest.raises(DataError, match="labels, past the limit"):
        as_examples(["a"] * (count + 1), range(count + 1))


@pytest.mark.parametrize("line", ["text,label\n", '{"text": "a"}\n', "a\n"])
def test_batches_are_bounded_in_bytes(line, write):
    path = write("a.txt", line + line.replace("text", "x").replace("a", "a" * 100_000, 1) * 150)
    sizes = [batch.table.nbytes for batch in read_source(*find_sources(path, ReadOptions()))]
    assert sum(sizes) > 15e6
    assert max(sizes) < 1.1 * BATCH_BYTES
