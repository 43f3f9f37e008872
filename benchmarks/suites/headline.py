"""The model that a default `compare` saves: its accuracy, speed and size beside fastText's Rust build and TF-IDF."""

import json
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import SHALLOWS, Bench, output, peak_bytes, row_named
from benchmarks.own_worker import TFIDF
from benchmarks.peer_data import read_shuffled, write_fasttext
from benchmarks.suites.accuracy import (
    AUTOTUNED,
    OURS,
    SETS,
    TUNED_TFIDF,
    accuracies_at_best,
    default_boards,
    saved_model,
)
from benchmarks.suites.speed import WORKER
from benchmarks.timing import median_seconds

RUST = "fasttext-new"
ROUNDS = 7  # Most test sets take under a millisecond to predict, so one busy spell on the host spoils a whole round.
_TUNED = {OURS: OURS, RUST: AUTOTUNED, TFIDF: TUNED_TFIDF}
_LABELS = {OURS: "shallows: the model that compare saves", RUST: "fastText", TFIDF: "TF-IDF + SVM"}


def run(bench: Bench) -> None:
    boards = default_boards(bench)
    results = {name: bench.measured(name, partial(measure, bench, name, board)) for name, board in boards.items()}

    def lead(name: str, figure: str) -> float:
        return results[name][RUST][figure] / results[name][OURS][figure]

    rows = [
        [
            name,
            boards[name]["saved"],
            *(f"{100 * own[model]['accuracy']:.1f}" for model in (OURS, RUST)),
            f"{1e6 * own[OURS]['batch']:.2f}",
            f"{lead(name, 'batch'):.1f}",
            f"{1e6 * own[OURS]['single']:.2f}",
            f"{lead(name, 'single'):.1f}",
            f"{own[OURS]['bytes'] / 1e6:.1f}",
        ]
        for name, own in results.items()
    ]
    batch, single = (statistics.geometric_mean(lead(name, way) for name in results) for way in ("batch", "single"))
    accuracies = (f"{_mean_accuracy(results, model):.1f}" for model in (OURS, RUST))
    rows.append(["mean", "", *accuracies, "", f"{batch:.1f}", "", f"{single:.1f}", ""])
    header = "Set", "Saved", "Accuracy", "fastText's", "Batch µs", "Lead", "One text µs", "Lead", "MB"
    bench.table("The saved model beside fastText", header, rows)
    costs = {name: bench.measured(f"{name}-precision", partial(abstaining_cost, bench, name)) for name in boards}
    bench.table("One text, with --precision over without", list(costs), [[f"{cost:.2f}" for cost in costs.values()]])
    if len(results) == len(SETS):
        for name, own in results.items():
            own[TFIDF] = bench.measured(f"{name}-tfidf", lambda name=name: _tfidf(_files(bench, name)[0]))
        draw(results, accuracies_at_best(bench, boards), bench.scratch("accuracy-and-speed.png"))
    if "imdb" in results:
        cost = bench.measured("imdb-training", partial(training_cost, bench))
        row = [
            f"{cost['fused']:.1f}",
            f"{cost[TFIDF]:.1f}",
            f"{cost['fused'] / cost[TFIDF]:.2f}",
            f"{cost['peak'] / 1e9:.2f}",
        ]
        bench.table("Training on IMDB", ["train --model fused, s", f"{TFIDF}, s", "Ratio", "Our peak GB"], [row])


def measure(bench: Bench, name: str, board: dict[str, Any]) -> dict[str, Any]:
    raw, normalised = _files(bench, name)
    saved = saved_model(bench, name)
    commands = {
        OURS: [sys.executable, "-m", "benchmarks.saved_worker", saved, raw[1]],
        RUST: [bench.peer_python(RUST), WORKER, "predict", *normalised],
    }
    rounds = [{model: json.loads(output(command)) for model, command in commands.items()} for _ in range(ROUNDS)]
    normalised[0].with_suffix(".kept").unlink()
    results = {
        model: {figure: statistics.median(each[model][figure] for each in rounds) for figure in own}
        for model, own in rounds[0].items()
    }
    results[OURS] |= {"accuracy": row_named(board, board["saved"])["test"], "bytes": saved.stat().st_size}
    return results


def abstaining_cost(bench: Bench, name: str) -> float:
    """For the `fused` table alone, which is the quickest saved model and so the hardest case.

    The target is the table's own accuracy and a little more, so that most texts pass their threshold and have their
    familiarity checked too.
    """
    path, board = bench.scratch(f"{name}-precision.safetensors"), default_boards(bench)[name]
    precision = round(row_named(board, "fused")["dev"] + 0.02, 2)
    output(
        [*SHALLOWS, "train", bench.split(name)[0], "--model", "fused", "--precision", precision, "--out", path, "-q"]
    )
    seconds = json.loads(output([sys.executable, "-m", "benchmarks.saved_worker", path, _files(bench, name)[0][1]]))
    return seconds["abstaining"] / seconds["plain"]


def training_cost(bench: Bench) -> dict[str, float]:
    """Our whole command, from starting Python to the saved file, against the peer's `fit` alone."""
    command = [*SHALLOWS, "train", bench.split("imdb")[0], "--model", "fused", "--out", bench.scratch("fused"), "-q"]
    peak = peak_bytes(command)
    peer = _tfidf(_files(bench, "imdb")[0])["train"]
    return {"fused": median_seconds(lambda: output(command)), TFIDF: peer, "peak": peak}


def draw(results: dict[str, Any], accuracies: dict[str, list[float]], path: Path) -> None:
    """Each peer gets the best of both: its accuracy once tuned, and its speed at the lean settings."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure(figsize=(7, 3.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for model, label in _LABELS.items():
        speed = statistics.geometric_mean(1 / own[model]["batch"] for own in results.values())
        point = speed, 100 * statistics.mean(accuracies[_TUNED[model]])
        axes.scatter(*point, s=90, color="#0b6e99" if model == OURS else "#777777", zorder=3)
        side = "right" if model == OURS else "left"
        axes.annotate(label, point, (-10 if model == OURS else 10, -4), textcoords="offset points", ha=side)
    axes.set(xscale="log", xlabel="Texts a second on one core (geometric mean)", ylabel="Mean test accuracy, %")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_title("Ten data sets: up and to the right is better", loc="left")
    axes.margins(0.15)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def _files(bench: Bench, name: str) -> tuple[list[Path], list[Path]]:
    """Training and test rows: raw, as JSON; and normalised, as fastText reads them."""
    raw, normalised = [], []
    for part, path in zip(("train", "test"), bench.split(name), strict=True):
        texts, labels = read_shuffled(path)
        raw.append(bench.scratch(f"{name}-{part}.raw"))
        raw[-1].write_text(json.dumps([texts, labels]))
        normalised.append(write_fasttext(bench.scratch(f"{name}-{part}.txt"), texts, labels))
    return raw, normalised


def _tfidf(raw: list[Path]) -> dict[str, float]:
    return json.loads(output([sys.executable, "-m", "benchmarks.own_worker", TFIDF, *raw]))


def _mean_accuracy(results: dict[str, Any], model: str) -> float:
    return 100 * statistics.mean(own[model]["accuracy"] for own in results.values())
