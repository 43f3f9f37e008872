"""Whether time and memory grow linearly, up to a 10 MB text, a million rows and 5,000 labels.

The data is made up, so that one thing grows at a time. `--sets text,rows,labels` chooses among them.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, output
from benchmarks.timing import THREADS, resident_bytes

FULL = {"text": 10_000_000, "rows": 1_000_000, "labels": 5000}
UNITS = {"text": "bytes in one text", "rows": "rows", "labels": "labels"}
USUAL = {"text": 0, "rows": 15_000, "labels": 4}
WORDS = np.array([f"w{number:04x}" for number in range(20_000)])


def run(bench: Bench) -> None:
    rows = []
    for case in (case for case in FULL if bench.only is None or case in bench.only):
        sizes = [FULL[case] // 4, FULL[case] // 2, FULL[case]]
        results = bench.measured(case, partial(measure, bench, case, sizes))
        for size, result in zip(sizes, results, strict=True):
            rows.append([f"{size:,} {UNITS[case]}", *(f"{value:.2f}" for value in result)])
        ratios = (f"{full / quarter:.1f}" for quarter, full in zip(results[0], results[-1], strict=True))
        rows.append(["Full size over a quarter (linear is 4 at most)", *ratios])
    bench.table("Growth, from a CSV file", ["", "Train, s", "Predict, s", "Peak memory, GB"], rows)


def measure(bench: Bench, case: str, sizes: list[int]) -> list[list[float]]:
    small = write_data(bench.scratch("small.csv"), **USUAL)
    files = (write_data(bench.scratch("data.csv"), **USUAL | {case: size}) for size in sizes)
    return [json.loads(output([sys.executable, "-m", __name__, small, file])) for file in files]


def write_data(path: Path, text: int, rows: int, labels: int) -> Path:
    """Each row has its label's word and nine from a Zipf distribution. The last has `text` more bytes."""
    random = np.random.default_rng(0)
    words = WORDS[(random.zipf(1.3, (rows, 10)) - 1) % len(WORDS)]
    words[:, 0] = WORDS[-1 - np.arange(rows) % labels]
    lines = [f"class{row % labels},{' '.join(chosen)}" for row, chosen in enumerate(words.tolist())]
    lines[-1] += " " + " ".join(WORDS[(random.zipf(1.3, text // 6) - 1) % len(WORDS)])
    path.write_text("\n".join(["label,text", *lines, ""]))
    return path


def train_and_predict(data: Path) -> list[float]:
    """The commands' seconds, and the most memory that this process has held, imports and all."""
    from shallows.cli.app import build_app

    model, seconds = data.with_suffix(".safetensors"), []
    for command in (["train", data, "--out", model], ["predict", model, data, "--out", data.with_suffix(".jsonl")]):
        started = time.perf_counter()
        build_app()([*map(str, command), "--threads", str(THREADS), "--quiet"], standalone_mode=False)
        seconds.append(time.perf_counter() - started)
    return [*seconds, resident_bytes("VmHWM") / 1e9]


if __name__ == "__main__":
    # The first file warms the imports.
    print(json.dumps([train_and_predict(Path(name)) for name in sys.argv[1:]][-1]))
