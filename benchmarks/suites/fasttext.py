"""`shallows.fasttext` beside fastText: language identification on one core, and accuracy at equal arguments."""

import json
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.harness import FASTTEXT_BUILDS, Bench, output
from benchmarks.peer_data import read_shuffled, write_fasttext
from benchmarks.timing import FASTTEXT_SETTINGS, ROUNDS

WORKER = Path(__file__).parents[1] / "compat_worker.py"
OURS, REFERENCE = "shallows", "fasttext-community"
MODULES = {OURS: "shallows.fasttext", "fasttext-new": "fasttext_new"}
TEXT_BYTES = 500_000
MIXTURES = (["udhr_langid", "ag_news"], ["imdb"], ["banking77"])
LONGER = {"dim": 32, "epoch": 25, "lr": 0.5}
# Each set's arguments, and how many seeds to average: small sets are cheap and noisy.
TRAININGS = {
    "ag_news": ([{}, FASTTEXT_SETTINGS], 1),
    "imdb": ([{}, FASTTEXT_SETTINGS], 1),
    "banking77": ([{}, *(LONGER | {"loss": loss} for loss in ("softmax", "hs", "ns", "ova"))], 3),
}


def run(bench: Bench) -> None:
    if bench.sets("udhr_langid", *TRAININGS) and (bench.data / "models" / "lid.176.ftz").exists():
        _report_speed(bench)
    rows = []
    for name in bench.sets(*TRAININGS):
        results = bench.measured(f"accuracy-{name}", partial(_accuracies, bench, name))
        for arguments, theirs, ours in zip(TRAININGS[name][0], results[REFERENCE], results[OURS], strict=True):
            described = ", ".join(f"{key}={value}" for key, value in arguments.items()) or "defaults"
            rows.append([name, described, f"{theirs:.2f}", f"{ours:.2f}", f"{ours - theirs:+.2f}"])
    bench.table("train_supervised: test accuracy", ["Data", "Arguments", REFERENCE, OURS, "Difference"], rows)


def _report_speed(bench: Bench) -> None:
    speeds, agreements = [], []
    for names in (names for names in MIXTURES if bench.sets(*names) == names):
        name = " + ".join(names)
        results = bench.measured(f"lid-{'-'.join(names)}", partial(_identify, bench, names))
        for way, title in ("batch", "batch"), ("single", "one text per call"):
            ours, *theirs = (results[build][way] * 1e6 for build in (OURS, *FASTTEXT_BUILDS))
            times = (f"{time:.1f}" for time in (*theirs, ours))
            speeds.append([f"{name} ({results['bytes']:.0f} bytes)", title, *times, f"{min(theirs) / ours:.1f}"])
        agreements.append([name, results["texts"], results["same_labels"], f"{results['largest_gap']:.1e}"])
    header = ["Texts", "Calls", *FASTTEXT_BUILDS, OURS, "Fastest of theirs over ours"]
    bench.table("lid.176.ftz on one core: µs for each text", header, speeds)
    bench.table(f"lid.176.ftz against {REFERENCE}", ["Data", "Texts", "Same label", "Largest gap in score"], agreements)


def _work(bench: Bench, build: str, *arguments: object) -> Any:
    python = sys.executable if build == OURS else bench.peer_python(build)
    return json.loads(output([python, WORKER, MODULES.get(build, "fasttext"), *arguments]))


def _texts(bench: Bench, name: str) -> list[str]:
    whole = bench.data / name / "all.parquet"
    return [" ".join(text.split()) for text in read_shuffled(whole if whole.exists() else bench.split(name)[1])[0]]


def _identify(bench: Bench, names: list[str]) -> dict[str, Any]:
    """On texts of each set in turn."""
    texts = [text for turn in zip(*(_texts(bench, name) for name in names), strict=False) for text in turn]
    sizes = np.cumsum([len(text.encode()) for text in texts])
    texts, path = texts[: np.searchsorted(sizes, TEXT_BYTES)], bench.scratch("texts.json")
    path.write_text(json.dumps(texts))
    model = bench.data / "models" / "lid.176.ftz"
    builds, ways = (OURS, *FASTTEXT_BUILDS), ("batch", "single")
    rounds = [{build: _work(bench, build, "predict", model, path) for build in builds} for _ in range(ROUNDS)]
    ours, theirs = rounds[0][OURS], rounds[0][REFERENCE]
    return {build: {way: median(each[build][way] for each in rounds) for way in ways} for build in builds} | {
        "texts": len(texts),
        "bytes": float(sizes[len(texts) - 1] / len(texts)),
        "same_labels": int(np.sum(np.array(ours["labels"]) == theirs["labels"])),
        "largest_gap": float(np.abs(np.subtract(ours["scores"], theirs["scores"])).max()),
    }


def _accuracies(bench: Bench, name: str) -> dict[str, list[float]]:
    files = [write_fasttext(bench.scratch(f"{name}-{p.stem}.txt"), *read_shuffled(p)) for p in bench.split(name)]
    settings, seeds = TRAININGS[name]
    runs = json.dumps([arguments | {"seed": seed} for arguments in settings for seed in range(seeds)])
    return {
        build: (100 * np.reshape(_work(bench, build, "train", *files, runs), (-1, seeds)).mean(axis=1)).tolist()
        for build in (REFERENCE, OURS)
    }
