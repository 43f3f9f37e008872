"""The CSV kernel against Python's parser: the same records, lines and rejects, whatever the file holds."""

import io
from dataclasses import replace

import numpy as np
import pytest

from shallows.data import streams
from shallows.data.formats import delimited
from shallows.data.records import ReadOptions, Source
from shallows.data.tables import read_source

CELLS = ["a", "label", "", " ", "\u3000", "é語", "x" * 40, 'say "hi"', "a\x0bb", "\0", '"q"', '""', '"a""b"', '"a,\tb"']
CELLS += ['"two\nlines"', '"two\r\nlines"', '"' + "long\n" * 30 + '"']
DAMAGE = ['"open', '"a"b', "a\rb", '"a\rb"', ",", "\t", "\n", "\r\n"]


def read(content, options):
    rejects = []
    source = Source("in.csv", replace(options, on_bad=rejects.append), content=io.BytesIO(content))
    batches = read_source(source)
    return [pair for table, lines in batches for pair in zip(lines.tolist(), table.to_pylist(), strict=True)], rejects


@pytest.mark.parametrize(("delimiter", "quoting"), [(",", "quoted"), (",", "none"), ("\t", None), (";", "quoted")])
@pytest.mark.parametrize("width", [1, 3])
def test_the_kernel_changes_no_record_line_or_reject(monkeypatch, delimiter, quoting, width):
    random, names = np.random.default_rng(width), ["id", "text", "label"][-width:]
    rows = [names, *[['"a"'] * width] * 1000]
    for _ in range(800):
        cells = [(DAMAGE if random.random() < 0.01 else CELLS) for _ in names]
        rows.append(names if random.random() < 0.01 else [own[random.integers(len(own))] for own in cells])
    content = "".join(delimiter.join(row) + ("\r\n" if random.random() < 0.3 else "\n") for row in rows).encode()
    options, split, counts = ReadOptions("utf-8", delimiter, quoting, True, "csv"), delimited.split_cells, []

    def counting(*arguments):
        counts.append((found := split(*arguments))[0])
        return found

    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    monkeypatch.setattr(delimited, "split_cells", counting)
    fast = read(content, options)
    monkeypatch.setattr(delimited, "split_cells", lambda *_: (0, 0, 0, True))
    assert fast == read(content, options)
    assert sum(counts) > 50 and fast[1]
