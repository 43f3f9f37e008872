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

    def on_one_core(model: shallows.Model) -> Callable[[Any], object]:
        return lambda given: model.predict(given, threads=1)

    shallows.Classifier(RECIPES[name]).fit(["a b", "a b", "c"], [0, 0, 1])  # Loads the kernels.
    model, results = measure_speed(train, on_one_core, test)
    one, two = alternating_seconds(*(partial(model.predict, test, threads=threads) for threads in (1, THREADS)))
    return model.predict(test), results | {"scaling": one / two, "bytes": len(model.to_bytes())}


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
