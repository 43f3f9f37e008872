"""The peak memory of `shallows train` with 2,000 labels, on the growth suite's made-up rows."""

import json
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench, output
from benchmarks.suites.growth import write_data
from benchmarks.timing import THREADS, resident_bytes

LABELS = 2000
TARGET_GB = {200_000: 1, 700_000: 2}
# `quick` makes one pass over so many rows. A second needs each row's duals again.
MODELS = {"quick": [], "bow-2-epochs": ["--model", "bow", "--set", "epochs=2"]}


def run(bench: Bench) -> None:
    table = []
    for name in (name for name in MODELS if bench.only is None or name in bench.only):
        for rows, target in TARGET_GB.items():
            peak, size = bench.measured(f"{name}-{rows}", partial(_measure, bench, rows, MODELS[name]))
            table.append([name, f"{rows:,}", f"{size / 1e6:.0f}", f"{peak / 1e9:.2f}", str(target)])
    bench.table(f"Training with {LABELS:,} labels", ["Model", "Rows", "Model, MB", "Peak, GB", "Target, GB"], table)


def _measure(bench: Bench, rows: int, options: list[str]) -> list[int]:
    data = write_data(bench.scratch("data.csv"), text=0, rows=rows, labels=LABELS)
    return json.loads(output([sys.executable, "-m", __name__, data, *options]))


if __name__ == "__main__":
    from shallows.cli.app import build_app

    model = Path(sys.argv[1]).with_suffix(".safetensors")
    command = ["train", *sys.argv[1:], "--out", str(model), "--threads", str(THREADS), "--quiet"]
    build_app()(command, standalone_mode=False)
    print(json.dumps([resident_bytes("VmHWM"), model.stat().st_size]))
