"""Short budgets, routing at a precision, multi-label, and how long the commands take to start."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from benchmarks.harness import SHALLOWS, Bench, output, row_named
from benchmarks.timing import alternating_seconds, median_seconds

RUNS = (
    ("ag_news", ("--models", "bow,nbsvm,fasttext", "--budget", 20), ("accuracy",)),
    ("imdb", ("--models", "nbsvm", "--budget", 20), ("accuracy",)),
    ("banking77", ("--precision", 0.97, "--budget", 60), ("precision", "coverage")),
    ("goemotions", ("--budget", 60), ("micro_f1",)),
)


def run(bench: Bench) -> None:
    rows = []
    for name, flags, figures in RUNS:
        if bench.sets(name):
            board = bench.compare(name, *bench.split(name), *flags)
            agrees = board["evaluate"][board["metric"]] == row_named(board, board["saved"])["test"]
            found = ", ".join(f"{figure} {board['evaluate'][figure]:.4f}" for figure in figures)
            rows.append([name, " ".join(map(str, flags)), board["saved"], found, agrees, f"{board['seconds']:.0f}"])
    bench.table("Comparisons", ["Set", "Flags", "Saved", "Test", "evaluate equals the board", "Seconds"], rows)
    if bench.sets("ag_news"):
        seconds = bench.measured("start-up", lambda: start_up(bench))
        bench.table("Whole process", ["Command", "Seconds"], [[work, f"{took:.2f}"] for work, took in seconds.items()])


def start_up(bench: Bench) -> dict[str, float]:
    train, model, sample = bench.split("ag_news")[0], bench.scratch("model"), bench.scratch("sample.csv")
    output([*SHALLOWS, "train", train, "--out", model, "--quiet"])
    sample.write_text(
        "text,label\n" + "".join(f"a {kind} report {n},{kind}\n" for kind in ("good", "bad") for n in range(30))
    )
    predict = [*SHALLOWS, "predict", str(model), "-", "--quiet"]
    compare = [*SHALLOWS, "compare", str(sample), "--trials", "4", "--out-dir", str(bench.scratch("sample")), "--quiet"]
    imports = [sys.executable, "-c", "import numba, pyarrow"]
    with tempfile.TemporaryDirectory() as cache:
        cold_predict = _seconds(predict, cache)
        warm = alternating_seconds(partial(_seconds, imports, cache), partial(_seconds, predict, cache), rounds=7)
    with tempfile.TemporaryDirectory() as cache:
        compilation = _seconds(compare, cache) - _seconds(compare, cache)
    return {
        "--help": median_seconds(lambda: output([*SHALLOWS, "--help"])),
        "import numba, pyarrow": warm[0],
        "predict, one line": warm[1],
        "the same, with an empty kernel cache": cold_predict,
        "compare: first run less second (compilation)": compilation,
    }


def _seconds(command: list[str], cache: str) -> float:
    started, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run(command, input=b"oil prices\n", check=True, capture_output=True, env=environment)
    return time.perf_counter() - started
