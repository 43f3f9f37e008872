"""Training and prediction beside each fastText build and scikit-learn. fastText's text is already normalised."""

import json
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import FASTTEXT_BUILDS, SHALLOWS, Bench, output, peak_bytes
from benchmarks.own_worker import RECIPES, TFIDF
from benchmarks.peer_data import read_shuffled, write_fasttext
from benchmarks.timing import ROUNDS

WORKER = Path(__file__).parents[1] / "fasttext_worker.py"
DEFAULT, HOGWILD, DETERMINISTIC = RECIPES
RATIOS = (
    ("Training, `Classifier()`", DEFAULT, "train"),
    ("Training, `FastText` with hogwild", HOGWILD, "train"),
    ("Training, `FastText` deterministic", DETERMINISTIC, "train"),
    ("Batch prediction, one core", DEFAULT, "batch"),
    ("One text per call", DEFAULT, "single"),
    ("Memory that training adds", DEFAULT, "growth"),
    ("Peak memory of a Python process that trains", DEFAULT, "peak"),
    ("Peak memory of `shallows train`", DEFAULT, "command"),
    ("Saved model", DEFAULT, "bytes"),
)


def run(bench: Bench) -> None:
    for name in bench.sets("ag_news", "imdb", "banking77", "zh_waimai"):
        results = bench.measured(name, partial(measure, bench, name))
        header = (
            "Model",
            "Accuracy",
            "Training s",
            "Batch µs",
            "One text µs",
            "Added MB",
            "Peak MB",
            "Command MB",
            "File MB",
        )
        bench.table(name, header, [_row(model, own) for model, own in results.items()])
        ratios = [
            [title, *(f"{results[build][figure] / results[ours][figure]:.1f}" for build in FASTTEXT_BUILDS)]
            for title, ours, figure in RATIOS
        ]
        scaling = "2 threads against 1: {scaling:.2f}, and {ideal_scaling:.2f} for arithmetic".format(
            **results[DEFAULT]
        )
        bench.table(f"{name}: theirs over ours ({scaling})", ["", *FASTTEXT_BUILDS], ratios)


def measure(bench: Bench, name: str) -> dict[str, Any]:
    raw, normalised = [], []
    for path in bench.split(name):
        texts, labels = read_shuffled(path)
        raw.append(bench.scratch(f"{name}-{path.stem}.raw"))
        raw[-1].write_text(json.dumps([texts, labels]))
        normalised.append(write_fasttext(bench.scratch(f"{name}-{path.stem}.txt"), texts, labels))
    commands = {model: [sys.executable, "-m", "benchmarks.own_worker", model, *raw] for model in (*RECIPES, TFIDF)}
    commands |= {build: [bench.peer_python(build), WORKER, "speed", *normalised] for build in FASTTEXT_BUILDS}
    slowest = json.loads(output(commands.pop(TFIDF)))
    rounds = [{model: json.loads(output(command)) for model, command in commands.items()} for _ in range(ROUNDS)]
    results = {
        model: {figure: statistics.median(each[model][figure] for each in rounds) for figure in own}
        for model, own in rounds[0].items()
    }
    results[DEFAULT]["command"] = peak_bytes([*SHALLOWS, "train", normalised[0], "--out", bench.scratch("model"), "-q"])
    for build in FASTTEXT_BUILDS:
        results[build]["command"] = peak_bytes([bench.peer_python(build), WORKER, "train", *normalised])
    return results | {TFIDF: slowest}


def _row(model: str, own: dict[str, float]) -> list[str]:
    times = f"{own['train']:.2f}", f"{own['batch'] * 1e6:.2f}", f"{own['single'] * 1e6:.1f}"
    return [
        model,
        f"{own['accuracy'] * 100:.2f}",
        *times,
        *(f"{own[size] / 1e6:.0f}" if size in own else "" for size in ("growth", "peak", "command", "bytes")),
    ]
