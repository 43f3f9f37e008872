"""`shallows predict` on a million CSV rows, beside a bare PyArrow read and write of the same file."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import SHALLOWS, Bench, output
from benchmarks.timing import alternating_seconds

ROWS = 1_000_000
ROUNDS = 3
BARE = "import sys, pyarrow.csv as csv; csv.write_csv(csv.read_csv(sys.argv[1]), sys.argv[2])"


def run(bench: Bench) -> None:
    rows = []
    for name in bench.sets("banking77", "yahoo_titles", "ag_news"):
        found = bench.measured(name, partial(measure, bench, name))
        row = [name, found["labels"], f"{found['bytes'] / 1e6:.0f}"]
        for ours, bare in found["call"], found["process"]:
            row += [f"{ours:.2f}", f"{bare:.2f}", f"{ours / bare:.1f}"]
        rows.append(row)
    header = ["Data", "Labels", "MB", "Call, s", "PyArrow, s", "Ratio", "Process, s", "PyArrow, s", "Ratio"]
    bench.table(f"{ROWS:,} rows, from CSV to CSV", header, rows)


def measure(bench: Bench, name: str) -> dict[str, object]:
    model, data = prepare(bench, name)
    out = bench.scratch("out.csv")

    def bare() -> None:
        pyarrow.csv.write_csv(pyarrow.csv.read_csv(data), out)

    ours = partial(shallows.predict, model, data, out=out)
    ours()  # Warms the imports and the file.
    processes = [*SHALLOWS, "predict", model, data, "--out", out, "--quiet"], [sys.executable, "-c", BARE, data, out]
    found = {
        "labels": len(shallows.load(model).labels),
        "bytes": data.stat().st_size,
        "call": alternating_seconds(ours, bare, rounds=ROUNDS),
        "process": alternating_seconds(*(partial(output, command) for command in processes), rounds=ROUNDS),
    }
    data.unlink()
    out.unlink()
    return found


def prepare(bench: Bench, name: str) -> tuple[Path, Path]:
    """The default model, and rows drawn from its training set, with an id each."""
    train, model, data = bench.split(name)[0], bench.scratch(f"{name}.safetensors"), bench.scratch(f"{name}.csv")
    shallows.train(train, out=model)
    table = pq.read_table(train, columns=["text", "label"])
    table = table.filter(["\n" not in text for text in table["text"].to_pylist()])  # PyArrow's quick way needs that.
    table = table.take(np.random.default_rng(0).integers(len(table), size=ROWS))
    pyarrow.csv.write_csv(table.add_column(0, "id", pa.array(np.arange(ROWS))), data)
    return model, data
