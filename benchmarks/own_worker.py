"""Time one of our models, or scikit-learn's, from lists of raw strings, in a process of its own. Prints JSON.

Usage: python -m benchmarks.own_worker NAME TRAIN TEST, on JSON files of [texts, labels].
"""

import json
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import shallows
from benchmarks.timing import THREADS, alternating_seconds, measure_speed
from shallows.base.threads import parallel_map
from shallows.models.scorers.head import product

EQUAL_SETTINGS = {"dim": 16, "ngrams": 2, "epochs": 5, "learning_rate": 0.5, "min_count": 1}
RECIPES = {
    "Classifier()": None,
    "FastText, hogwild": shallows.FastText(hogwild=True, **EQUAL_SETTINGS),
    "FastText, deterministic": shallows.FastText(**EQUAL_SETTINGS),
}
TFIDF = "TF-IDF + LinearSVC"


def measure_ours(name: str, texts: list[str], labels: list[Any], test: list[str]) -> tuple[list[Any], dict[str, float]]:
    def train() -> shallows.Model:
        return shallows.Classifier(RECIPES[name], n_jobs=THREADS).fit(texts, labels).model_

    shallows.Classifier(RECIPES[name]).fit(["a b", "a b", "c"], [0, 0, 1])  # Imports all that training needs.
    model, results = measure_speed(train, lambda model: model.predict, test)
    works = [
        partial(work, threads=threads) for work in (partial(model.predict, test), multiply) for threads in (1, THREADS)
    ]
    one, two, arithmetic_on_one, arithmetic_on_two = alternating_seconds(*works)
    scaling = {"scaling": one / two, "ideal_scaling": arithmetic_on_one / arithmetic_on_two}
    return model.predict(test), results | scaling | {"bytes": len(model.to_bytes())}


def multiply(threads: int) -> None:
    """Work that never leaves a core's own cache, to show what a second thread can gain on this host."""
    square = np.ones((128, 128), np.float32)
    tall = np.ones((2048, 128), np.float32)
    parallel_map(lambda _: product(tall, square), range(8), threads)


def measure_tfidf(texts: list[str], labels: list[Any], test: list[str]) -> tuple[list[Any], dict[str, float]]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2), LinearSVC())

    def predictor(model: Any) -> Callable[[Any], object]:
        return lambda given: model.predict([given] if isinstance(given, str) else given)

    model, results = measure_speed(
        lambda: pipeline.fit(texts, labels), predictor, test[:: len(test) // 1000 or 1], repeats=1
    )
    return model.predict(test).tolist(), results | {"bytes": len(pickle.dumps(model))}


if __name__ == "__main__":
    name, (texts, labels), (test, truth) = sys.argv[1], *(json.loads(Path(path).read_text()) for path in sys.argv[2:])
    answers, results = measure_tfidf(texts, labels, test) if name == TFIDF else measure_ours(name, texts, labels, test)
    print(json.dumps(results | {"accuracy": float(np.mean(np.array(answers) == np.array(truth)))}))
