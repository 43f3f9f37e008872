"""What `shallows shrink` costs at 2 MB. It is given no data; the test rows only score its result."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import SHALLOWS, Bench, output

SIZE = "2MB"
PRESETS = ("bow", "nbsvm", "fasttext")


def run(bench: Bench) -> None:
    rows = []
    for name in bench.sets("ag_news", "imdb"):
        for preset in (*PRESETS, "compare"):
            result = bench.measured(f"{name}-{preset}-shrunk", partial(_measure, bench, name, preset))
            sizes = [f"{result[side]['bytes'] / 1e6:.2f}" for side in ("before", "after")]
            before, after = (100 * result[side]["accuracy"] for side in ("before", "after"))
            rows.append([name, result["model"], *sizes, f"{before:.2f}", f"{after:.2f}", f"{after - before:+.2f}"])
    header = ["Data", "Model", "MB", "MB shrunk", "Accuracy", "Accuracy shrunk", "Change"]
    bench.table(f"Shrinking to {SIZE}", header, rows)


def _measure(bench: Bench, name: str, preset: str) -> dict[str, Any]:
    train, test = bench.split(name)
    if preset == "compare":
        described = f"{bench.compare(name, train, test)['saved']} (from compare)"
        model = bench.scratch(name) / "model.safetensors"
    else:
        described, model = preset, bench.scratch(f"{name}-{preset}.safetensors")
        output([*SHALLOWS, "train", train, "--model", preset, "--out", model, "--quiet"])
    small = model.with_suffix(".small")
    output([*SHALLOWS, "shrink", model, "--size", SIZE, "--out", small, "--quiet"])
    return {"model": described, "before": _evaluate(model, test), "after": _evaluate(small, test)}


def _evaluate(model: Path, test: Path) -> dict[str, float]:
    scores = json.loads(output([*SHALLOWS, "evaluate", model, test, "--json", "--quiet"]))
    return {"bytes": model.stat().st_size, "accuracy": scores["accuracy"]}
