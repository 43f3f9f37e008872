"""Time each kind of training through the public API alone, so that it also runs an earlier release. Prints JSON.

Usage: python training_worker.py THREADS JOB TRAIN, where JOB is one of `JOBS` and TRAIN is a Parquet file.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import shallows
from shallows import fasttext

Rows = list[dict[str, Any]]
Fit = Callable[[], object]


def classifier(recipe: Any) -> Callable[[Rows, int], Fit]:
    def prepare(rows: Rows, threads: int) -> Fit:
        inputs = [row["text"] if "text" in row else (row["text_a"], row["text_b"]) for row in rows]
        labels = [row["labels"] if "labels" in row else row["label"] for row in rows]
        return lambda: shallows.Classifier(recipe, n_jobs=threads).fit(inputs, labels)

    return prepare


def tagger(rows: Rows, threads: int) -> Fit:
    sentences, tags = [row["tokens"] for row in rows], [row["tags"] for row in rows]
    return lambda: shallows.Tagger(n_jobs=threads).fit(sentences, tags)


def train_supervised(**arguments: Any) -> Callable[[Rows, int], Fit]:
    def prepare(rows: Rows, threads: int) -> Fit:
        path = Path(SCRATCH.name) / "train.txt"
        path.write_text("".join(f"__label__{row['label']} {' '.join(row['text'].split())}\n" for row in rows), "utf-8")
        return lambda: fasttext.train_supervised(str(path), thread=threads, verbose=0, **arguments)

    return prepare


SCRATCH = tempfile.TemporaryDirectory()
JOBS = {
    "Classifier()": classifier(None),
    **{preset: classifier(preset) for preset in ("bow", "nbsvm", "chars", "fasttext", "fused", "overlap")},
    "bow, log loss": classifier(shallows.BagOfWords(loss="log")),
    "swem-concat, tuned": classifier(shallows.SWEM(table="tuned", epochs=2)),
    "ttbb": classifier("ttbb"),
    "Tagger()": tagger,
    "train_supervised": train_supervised(dim=16, wordNgrams=2),
    "train_supervised, hs": train_supervised(dim=32, epoch=25, loss="hs"),
}

if __name__ == "__main__":
    threads, job, path = int(sys.argv[1]), sys.argv[2], sys.argv[3]
    rows = pq.read_table(path).to_pylist()
    JOBS[job](rows[:: len(rows) // 300], threads)()  # Imports, and reads any vectors.
    fit, times = JOBS[job](rows, threads), []
    while len(times) < 5 and sum(wall for wall, _ in times) < 1.5:
        started = time.perf_counter(), time.process_time()
        fit()
        times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    print(json.dumps({"seconds": min(wall for wall, _ in times), "cpu": min(cpu for _, cpu in times)}))
