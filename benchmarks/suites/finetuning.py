"""Is a transformer worth it? A fine-tuned MiniLM beside `fused`, the same encoder frozen, and the cascade.

Each set is fine-tuned once and the model is kept, so a change to the cascade or the report needs no retraining.
Every time is CPU time on one thread.
"""

import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import Bench, row_named
from shallows.base.wording import compact
from shallows.training.run import Fitted

SETS = "trec", "sst2", "banking77", "mr"
ROWS = "fused", "transformer", "finetuned", "cascade"
OPTIONS = {"text": "text", "label": "label", "threads": 1, "device": "cpu"}
TIMED_TEXTS = 500


def parts(bench: Bench, name: str) -> tuple[Path, Path, Path]:
    """Training, validation and test files. A set without validation rows gives a random tenth of its training rows."""
    train, test = bench.split(name)
    if (dev := bench.data / name / "dev.parquet").exists():
        return train, dev, test
    table = pq.read_table(train, columns=["text", "label"])
    held = np.random.default_rng(0).permutation(len(table)) < len(table) // 10
    train, dev = bench.scratch(f"{name}-rest.parquet"), bench.scratch(f"{name}-dev.parquet")
    pq.write_table(table.filter(~held), train)
    pq.write_table(table.filter(held), dev)
    return train, dev, test


def fine_tune(bench: Bench, name: str) -> dict[str, float]:
    train, dev, _ = parts(bench, name)
    started = time.process_time()
    shallows.train(train, dev=dev, model="finetuned", out=bench.scratch(f"{name}.safetensors"), **OPTIONS)
    return {"seconds": time.process_time() - started}


def compare(bench: Bench, name: str) -> dict[str, Any]:
    """A real comparison, but that the kept model stands in for the same fine-tuning on the same rows."""
    train, dev, test = parts(bench, name)
    kept = Fitted(shallows.load(bench.scratch(f"{name}.safetensors")).scorer)
    with patch("shallows.training.neural.finetuning.fit", return_value=kept):
        with patch("time.perf_counter", time.process_time):
            board = shallows.compare(train, dev=dev, test=test, models=ROWS[:3], trials=8, **OPTIONS)
        board.save(bench.scratch(name))
    texts = np.random.default_rng(0).permutation(pq.read_table(test)["text"].to_numpy())[:TIMED_TEXTS].tolist()
    return board.results | {"speeds": {row: speed(board[row], texts) for row in ROWS if row in board}}


def speed(model: shallows.Model, texts: list[str]) -> float:
    """Every model reads the same random texts, for at least half a second."""
    model.predict(texts[:20], threads=1)
    started, passes = time.process_time(), 0
    while time.process_time() - started < 0.5:
        model.predict(texts, threads=1)
        passes += 1
    return passes * len(texts) / (time.process_time() - started)


def model_rows(name: str, results: dict[str, Any], seconds: float) -> list[list[str]]:
    training = {row: row_named(results, row)["train_seconds"] for row in ROWS[:2]} | {"finetuned": seconds}
    if results["cascade"]:
        training["cascade"] = training["fused"] + training[results["cascade"]["partner"]]
    return [
        [
            name,
            "transformer, frozen" if row == "transformer" else row,
            *(f"{100 * row_named(results, row)[key]:.1f}" for key in ("dev", "test")),
            f"{own:,.{1 if own < 10 else 0}f}",
            compact(results["speeds"][row]),
            f"{row_named(results, row)['bytes'] / 1e6:.1f}",
        ]
        for row, own in training.items()
    ]


def cascade_row(name: str, results: dict[str, Any]) -> list[str]:
    if not (cascade := results["cascade"]):
        return [name, "none clearly beats fused on validation", "", "", ""]
    table, deep, both = (row_named(results, row)["test"] for row in ("fused", cascade["partner"], "cascade"))
    kept = (both - table) / (deep - table)
    return [name, cascade["partner"], f"{100 * (deep - table):+.1f}", f"{kept:.0%}", f"{cascade['share']:.0%}"]


def run(bench: Bench) -> None:
    models, cascades = [], []
    for name in bench.sets(*SETS):
        seconds = bench.measured(f"{name}-training", lambda name=name: fine_tune(bench, name))["seconds"]
        results = bench.measured(f"{name}-board", lambda name=name: compare(bench, name))
        models += model_rows(name, results, seconds)
        cascades.append(cascade_row(name, results))
    bench.table("Accuracy and cost", ["Set", "Model", "Validation", "Test", "Training, s", "Texts/s", "MB"], models)
    bench.table("The cascade", ["Set", "Deep model", "Its gain on test", "Gain kept", "Texts passed on"], cascades)
