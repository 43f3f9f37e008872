"""Time and peak memory of `shallows train` on more text than it may hold, and on a tenth of that.

The text is AG News over and over, with one made-up word in every row so that the vocabulary never stops growing.
Its rows are short, which is the hard case for memory. LARGE_TRAINING_MB sets the larger size, for a quick trial.
"""

import json
import os
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import SHALLOWS, Bench, output, peak_bytes

PRESETS = {"quick": (), "fasttext": ("--set", "epochs=2")}


def run(bench: Bench) -> None:
    largest, rows = int(os.environ.get("LARGE_TRAINING_MB", 2000)), []
    for name in bench.sets("ag_news"):
        results = bench.measured(f"{name}-{largest}", partial(_measure, bench, name, (largest // 10, largest)))
        for preset, (small, large) in results.items():
            for row in (small, large):
                costs = f"{row['seconds']:.1f}", f"{row['seconds'] / small['seconds']:.1f}", f"{row['peak'] / 1e6:,.0f}"
                label = " ".join((preset, *PRESETS[preset]))
                rows.append(
                    (label, f"{row['megabytes']:,}", f"{row['rows']:,}", *costs, f"{100 * row['accuracy']:.1f}")
                )
    header = ("Preset", "Text, MB", "Rows", "Seconds", "Time ratio", "Peak memory, MB", "Test accuracy")
    bench.table("Training on large files, whole process", header, rows)


def _measure(bench: Bench, name: str, sizes: tuple[int, int]) -> dict[str, list[dict[str, Any]]]:
    (train, test), path, model = bench.split(name), bench.scratch("large.jsonl"), bench.scratch("model.safetensors")
    results: dict[str, list[dict[str, Any]]] = {preset: [] for preset in PRESETS}
    commands = {
        p: [*SHALLOWS, "train", "--model", p, *flags, "--out", model, "--quiet"] for p, flags in PRESETS.items()
    }
    for command in commands.values():  # Warms the file cache.
        output([*command, train, "--set", "min_count=2"])
    for megabytes in sizes:
        rows = write_rows(train, path, megabytes * 10**6)
        for preset, command in commands.items():
            started = time.perf_counter()
            peak = peak_bytes([*command, path])
            row = {"megabytes": megabytes, "rows": rows, "seconds": time.perf_counter() - started, "peak": peak}
            accuracy = json.loads(output([*SHALLOWS, "evaluate", model, test, "--json", "--quiet"]))["accuracy"]
            results[preset].append(row | {"accuracy": accuracy})
    path.unlink()
    return results


def write_rows(source: Path, path: Path, size: int) -> int:
    """JSON Lines whose texts add up to about `size` bytes. Returns how many rows."""
    records, random = pq.read_table(source, columns=["label", "text"]).to_pylist(), np.random.default_rng(0)
    openings = [json.dumps(record, ensure_ascii=False)[:-2] for record in records]
    rows = -(-size * len(records) // sum(len(record["text"].encode()) + 10 for record in records))
    with path.open("w", encoding="utf-8") as file:
        for done in range(0, rows, len(records)):
            words = random.integers(16**8, size=min(len(records), rows - done)).tolist()
            file.write("".join(f'{opening} x{word:08x}"}}\n' for opening, word in zip(openings, words, strict=False)))
        file.flush()
        os.fsync(file.fileno())  # Or writing it back would compete with the run.
    return rows
