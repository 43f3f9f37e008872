"""Each kind of training beside an earlier release's. Name that release's `src` folder with --baseline."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.timing import THREADS

WORKER = Path(__file__).parents[1] / "training_worker.py"
RUNS = (
    *(("Classifier()", name) for name in ("ag_news", "imdb", "banking77", "zh_waimai", "goemotions")),
    *(("fused", name) for name in ("ag_news", "banking77", "sst2")),
    *(("fasttext", name) for name in ("ag_news", "banking77")),
    ("bow", "ag_news"),
    ("bow, log loss", "banking77"),
    ("nbsvm", "banking77"),
    ("chars", "germeval2018"),
    ("swem-concat, tuned", "sst2"),
    ("ttbb", "sst2"),
    ("overlap", "sick"),
    ("Tagger()", "conll2000"),
    ("train_supervised", "ag_news"),
    ("train_supervised, hs", "banking77"),
)


def run(bench: Bench) -> None:
    if bench.baseline is None:
        print("training: skipped, since it needs an earlier release. Pass --baseline.")
        return
    rows = []
    for job, name in RUNS:
        if bench.sets(name):
            before, now = bench.measured(f"{job}-{name}", partial(_measure, bench, job, name))
            ratios = (f"{before[figure] / now[figure]:.2f}" for figure in ("seconds", "cpu"))
            rows.append([job, name, f"{before['seconds']:.2f}", f"{now['seconds']:.2f}", *ratios])
    header = "Training", "Set", "Before, s", "Now, s", "Before over now", "The same in CPU time"
    bench.table(f"Training on {THREADS} threads", header, rows)


def _measure(bench: Bench, job: str, name: str) -> list[dict[str, float]]:
    command = [sys.executable, str(WORKER), str(THREADS), job, str(bench.split(name)[0])]
    environments = os.environ | {"PYTHONPATH": str(bench.baseline)}, os.environ
    return [json.loads(subprocess.check_output(command, env=environment)) for environment in environments]
