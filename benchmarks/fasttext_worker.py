"""Time one fastText build, inside that build's own environment. Prints JSON.

Usage: python fasttext_worker.py speed|predict|train|autotune TRAIN TEST [DEV], on normalised `__label__` files.
"""

import importlib
import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

from timing import FASTTEXT_SETTINGS, THREADS, measure_speed, median_seconds, one_core

fasttext = importlib.import_module("fasttext_new" if importlib.util.find_spec("fasttext_new") else "fasttext")


def accuracy(model: Any, texts: list[str], labels: list[str]) -> float:
    return sum(answer[0] == label for answer, label in zip(model.predict(texts)[0], labels, strict=True)) / len(labels)


def saved_bytes(model: Any, path: Path) -> int:
    model.save_model(str(path))
    size = path.stat().st_size
    path.unlink()
    return size


def trained(train: str, may_reuse: bool) -> Any:
    """Where only prediction is timed, the first round's model serves the later ones."""
    kept = Path(train).with_suffix(".kept")
    if may_reuse and kept.exists():
        return fasttext.load_model(str(kept))
    model = fasttext.train_supervised(train, thread=THREADS, verbose=0, **FASTTEXT_SETTINGS)
    if may_reuse:
        model.save_model(str(kept))
    return model


if __name__ == "__main__":
    job, train, test, *dev = sys.argv[1:]
    if job == "train":
        fasttext.train_supervised(train, thread=THREADS, verbose=0, **FASTTEXT_SETTINGS)
        sys.exit()
    rows = [line.partition(" ") for line in Path(test).read_text("utf-8").split("\n")[:-1]]
    labels, texts = [row[0] for row in rows], [row[2] for row in rows]
    if job == "autotune":
        # It tunes on one file and cannot refit on both, so the settings it found are trained again on all rows.
        found = fasttext.train_supervised(
            dev[0], autotuneValidationFile=dev[1], autotuneDuration=60, thread=THREADS, verbose=0
        )
        chosen = found.f.getArgs()
        names = ("lr", "dim", "epoch", "wordNgrams", "minn", "maxn", "bucket")
        model = fasttext.train_supervised(train, thread=THREADS, verbose=0, **{n: getattr(chosen, n) for n in names})
        print(json.dumps({"accuracy": accuracy(model, texts, labels)}))
    else:
        model, results = measure_speed(
            lambda: trained(train, may_reuse=job == "predict"),
            lambda model: model.predict,
            texts,
            timed_training=job == "speed",
        )
        if hasattr(model, "predict_batch"):  # fasttext-new's own; it gets the quicker of its two ways.
            with one_core():
                seconds = median_seconds(lambda: model.predict_batch(texts, threads=1))
            results["batch"] = min(results["batch"], seconds / len(texts))
        size = saved_bytes(model, Path(train).with_suffix(".bin")) if job == "speed" else 0
        print(json.dumps(results | {"accuracy": accuracy(model, texts, labels), "bytes": size}))
