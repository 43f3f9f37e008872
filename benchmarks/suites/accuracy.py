"""`compare --budget 60` with default options on ten sets, beside fastText's autotune and a tuned TF-IDF SVM."""

import json
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import FASTTEXT_BUILDS, Bench, output, row_named
from benchmarks.peer_data import normalise, read_shuffled, write_fasttext
from benchmarks.suites.speed import WORKER

SETS = ("ag_news", "imdb", "banking77", "trec", "sst2", "sst1", "mr", "subj", "germeval2018", "zh_waimai")


def run(bench: Bench) -> None:
    names = bench.sets(*SETS)
    boards = [bench.compare(name, *bench.split(name), "--budget", 60) for name in names]
    rows = {"shallows compare": [row_named(board, board["best"])["test"] for board in boards]}
    rows["TF-IDF + SVM, tuned"] = [bench.measured(f"{n}-tfidf", partial(tuned_tfidf, bench, n)) for n in names]
    rows["fastText, autotune 60 s"] = [bench.measured(f"{n}-autotune", partial(autotuned, bench, n)) for n in names]
    table = [[row, *(f"{100 * score:.1f}" for score in (*scores, np.mean(scores)))] for row, scores in rows.items()]
    table.append(["Our best model", *(board["best"] for board in boards), ""])
    table.append(["Our seconds", *(f"{board['seconds']:.0f}" for board in boards), ""])
    bench.table("Test accuracy", ["", *names, "mean"], table)


def autotuned(bench: Bench, name: str) -> float:
    (texts, labels), test = map(read_shuffled, bench.split(name))
    cut = len(texts) // 5
    parts = {
        "train": (texts, labels),
        "test": test,
        "fit": (texts[cut:], labels[cut:]),
        "dev": (texts[:cut], labels[:cut]),
    }
    files = [write_fasttext(bench.scratch(f"{name}-{part}.txt"), *rows) for part, rows in parts.items()]
    return json.loads(output([bench.peer_python(FASTTEXT_BUILDS[0]), WORKER, "autotune", *files]))["accuracy"]


def tuned_tfidf(bench: Bench, name: str) -> float:
    """N-gram order and C are chosen on a fifth of the training rows. It reads our tokens, so Chinese is split."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    (texts, labels), (test, truth) = ((normalise(t), y) for t, y in map(read_shuffled, bench.split(name)))
    cut = len(texts) // 5

    def scores(order: int, costs: list[float], fit: Any, fit_labels: Any, held: Any, held_labels: Any) -> list[float]:
        vectoriser = TfidfVectorizer(ngram_range=(1, order), sublinear_tf=True, token_pattern=r"\S+", lowercase=False)
        features, held_features = vectoriser.fit_transform(fit), vectoriser.transform(held)
        return [
            LinearSVC(C=c, random_state=0).fit(features, fit_labels).score(held_features, held_labels) for c in costs
        ]

    costs = [0.1, 0.3, 1.0, 3.0]
    grid = np.array([scores(order, costs, texts[cut:], labels[cut:], texts[:cut], labels[:cut]) for order in (1, 2)])
    order, cost = np.unravel_index(grid.argmax(), grid.shape)
    return scores(int(order) + 1, [costs[cost]], texts, labels, test, truth)[0]
