"""The same calls on any module with fastText's API, inside that module's environment. Prints JSON.

Usage: python compat_worker.py MODULE predict MODEL TEXTS.json, or MODULE train TRAIN TEST ARGUMENTS.json
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

from timing import THREADS, median_seconds, one_core


def predict(fasttext: Any, path: str, texts_path: str) -> dict[str, Any]:
    model, texts = fasttext.load_model(path), json.loads(Path(texts_path).read_text())

    def one_by_one() -> None:
        for text in texts:
            model.predict(text)

    with one_core():
        labels, scores = model.predict(texts)
        model.predict(texts[0])
        batches = [lambda: model.predict(texts)]
        if hasattr(model, "predict_batch"):  # fasttext-new's own; it gets the quicker of its two ways.
            batches.append(lambda: model.predict_batch(texts, threads=1))
        batch, single = min(map(median_seconds, batches)), median_seconds(one_by_one)
    answers = {"labels": [best[0] for best in labels], "scores": [float(best[0]) for best in scores]}
    return {"batch": batch / len(texts), "single": single / len(texts), **answers}


def train(fasttext: Any, train_path: str, test_path: str, runs: str) -> list[float]:
    return [
        fasttext.train_supervised(train_path, thread=THREADS, verbose=0, **arguments).test(test_path)[1]
        for arguments in json.loads(runs)
    ]


if __name__ == "__main__":
    module, job, *rest = sys.argv[1:]
    print(json.dumps({"predict": predict, "train": train}[job](importlib.import_module(module), *rest)))
