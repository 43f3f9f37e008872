"""`shallows predict` on 2 GB of JSON Lines, beside the usual Python loop on the same cores.

The corpus repeats AG News (short texts) and IMDB (long ones), which are about equal in bytes. Each figure is one
whole process. SHALLOWS_BENCH_MB shrinks the corpus, for a trial run.
"""

import filecmp
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import FASTTEXT_BUILDS, SHALLOWS, Bench, output
from benchmarks.peer_data import read_shuffled
from benchmarks.timing import THREADS, median_seconds

MEGABYTES = int(os.environ.get("SHALLOWS_BENCH_MB", "2000"))
SHARDS = 20
KILLS = 5
WORKER = Path(__file__).parents[1] / "scoring_worker.py"
# A child's ru_maxrss starts from its parent's, so the process reports its own peak as it ends.
WITH_PEAK = (
    "import atexit; from shallows.cli import main; "
    "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])); main()"
)


def run(bench: Bench) -> None:
    if len(bench.sets("ag_news", "imdb")) < 2:
        return
    found = bench.measured(f"{MEGABYTES}-mb", lambda: measure(bench))
    loop = found["loop"]
    rows = [[f"Python loop, {found['build']}", "fastText's", f"{loop:.1f}", f"{MEGABYTES / loop:.0f}", "1.0", "", ""]]
    for name, runs in found["ours"].items():
        seconds = runs["large"]["seconds"]
        peaks = [f"{runs[size]['peak'] / 1e6:.0f}" for size in ("small", "large")]
        model = f"{name} ({runs['bytes'] / 1e6:.0f} MB)"
        rows.append(
            ["shallows predict", model, f"{seconds:.1f}", f"{MEGABYTES / seconds:.0f}", f"{loop / seconds:.1f}", *peaks]
        )
    peaks = [f"Peak MB with the model, for {size:,} MB" for size in (MEGABYTES // 10, MEGABYTES)]
    title = f"Scoring {MEGABYTES:,} MB of JSON Lines on {THREADS} cores"
    bench.table(title, ["Program", "Model", "Seconds", "MB/s", "Times the loop's speed", *peaks], rows)
    checks = [
        ["Labels equal to the loop's, with the same model", f"{found['agreement']:.2%}"],
        ["Runs killed at a random moment whose rerun gave identical files", "{} of {}".format(*found["resumed"])],
        ["One line from standard input, whole process", f"{found['one_line']:.2f} s"],
    ]
    bench.table("Checks", ["Check", "Result"], checks)


def measure(bench: Bench) -> dict[str, Any]:
    models = train_models(bench)
    small, large = (write_corpus(bench, size) for size in (MEGABYTES // 10, MEGABYTES))
    out, theirs = bench.scratch("out"), bench.scratch("theirs")

    def loop(build: str, shards: Sequence[Path]) -> float:
        return timed([bench.peer_python(build), WORKER, "score", models["fastText's"], theirs, *shards], theirs)[0]

    def ours(model: Path, shards: Sequence[Path]) -> dict[str, float]:
        seconds, peak = timed([sys.executable, "-c", WITH_PEAK, *predicting(model, shards, out)], out)
        return {"seconds": seconds, "peak": 1024 * int(peak)}

    build = min(FASTTEXT_BUILDS, key=lambda build: loop(build, small[: SHARDS // 2]))
    found: dict[str, Any] = {"build": build, "loop": loop(build, large), "ours": {}}
    for name, model in models.items():
        ours(model, small[:1])  # Warms the file cache.
        found["ours"][name] = {"bytes": model.stat().st_size, "small": ours(model, small), "large": ours(model, large)}
        if name == "fastText's":
            first, second = (labels_in(folder / large[0].name) for folder in (out, theirs))
            found["agreement"] = float(np.mean([a == b for a, b in zip(first, second, strict=True)]))
    model = models["fasttext preset"]
    found["resumed"] = resumed(bench, model, small)
    one_line = [*SHALLOWS, "predict", model]
    found["one_line"] = median_seconds(
        lambda: subprocess.run(one_line, input=b"a film\n", check=True, capture_output=True)
    )
    for folder in (out, theirs, small[0].parent, large[0].parent):
        shutil.rmtree(folder)
    return found


def train_models(bench: Bench) -> dict[str, Path]:
    """Both learn the sets' six labels from their test files, as raw text. The corpus holds the training files."""
    sets = {name: read_shuffled(bench.split(name)[1]) for name in ("ag_news", "imdb")}
    lines = [
        f"__label__{name}-{str(label).replace(' ', '_')} {' '.join(text.split())}\n"
        for name, (texts, labels) in sets.items()
        for text, label in list(zip(texts, labels, strict=True))[:7600]
    ]
    train, theirs, ours = map(bench.scratch, ("train.txt", "model.bin", "model.safetensors"))
    train.write_text("".join(lines[row] for row in np.random.default_rng(0).permutation(len(lines))), "utf-8")
    output([bench.peer_python(FASTTEXT_BUILDS[0]), WORKER, "train", train, theirs])
    output([*SHALLOWS, "train", train, "--model", "fasttext", "--out", ours, "--quiet"])
    return {"fastText's": theirs, "fasttext preset": ours}


def write_corpus(bench: Bench, megabytes: int) -> list[Path]:
    texts = [text for name in ("ag_news", "imdb") for text in read_shuffled(bench.split(name)[0])[0]]
    order = np.random.default_rng(0).permutation(len(texts))
    endless = enumerate(cycle(json.dumps(texts[row]) for row in order))
    shards = [bench.scratch(f"corpus-{megabytes}/{number:02}.jsonl") for number in range(SHARDS)]
    for shard in shards:
        size = 0
        with shard.open("w") as file:
            while size < megabytes * 1e6 / SHARDS:
                number, text = next(endless)
                size += file.write(f'{{"id": {number}, "url": "https://example.org/{number}", "text": {text}}}\n')
    return shards


def predicting(model: Path, shards: Sequence[Path], out: Path) -> list[str]:
    return list(map(str, ["predict", model, *shards, "--out-dir", out, "--threads", THREADS, "--quiet"]))


def timed(command: Sequence[object], out: Path) -> tuple[float, str]:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()  # Or this run would pay for writing out the last one's files.
    started = time.perf_counter()
    printed = output(command)
    return time.perf_counter() - started, printed


def labels_in(shard: Path) -> list[str]:
    with shard.open(encoding="utf-8") as lines:
        return [json.loads(line)["prediction"].removeprefix("__label__") for line in lines]


def resumed(bench: Bench, model: Path, shards: Sequence[Path]) -> tuple[int, int]:
    """How many reruns gave the files of a run left alone, of how many that a kill did stop."""
    whole, out, names = bench.scratch("out"), bench.scratch("killed"), [shard.name for shard in shards]
    seconds, same, killed = timed([*SHALLOWS, *predicting(model, shards, whole)], whole)[0], 0, 0
    command = [*SHALLOWS, *predicting(model, shards, out)]
    for share in np.random.default_rng(0).uniform(0.4, 0.9, KILLS):
        with suppress(FileNotFoundError):
            shutil.rmtree(out)
        try:
            subprocess.run(command, timeout=share * seconds, check=True)
        except subprocess.TimeoutExpired:  # It was sent SIGKILL.
            output(command)
            killed += 1
            same += filecmp.cmpfiles(whole, out, names, shallow=False)[0] == names
    shutil.rmtree(out)
    return same, killed
