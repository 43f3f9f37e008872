"""`compare --budget 60` with default options on ten sets, beside fastText's autotune and a tuned TF-IDF SVM."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import FASTTEXT_BUILDS, Bench, output, row_named
from benchmarks.peer_data import normalise, read_shuffled, write_fasttext
from benchmarks.suites.speed import WORKER

SETS = ("ag_news", "imdb", "banking77", "trec", "sst2", "sst1", "mr", "subj", "germeval2018", "zh_waimai")
OURS, TUNED_TFIDF, AUTOTUNED = "shallows compare", "TF-IDF + SVM, tuned", "fastText, autotune 60 s"


def run(bench: Bench) -> None:
    boards = default_boards(bench)
    rows = accuracies_at_best(bench, boards)
    table = [[row, *(f"{100 * score:.1f}" for score in (*scores, np.mean(scores)))] for row, scores in rows.items()]
    table.append(["Our saved model", *(board["saved"] for board in boards.values()), ""])
    table.append(["Our seconds", *(f"{board['seconds']:.0f}" for board in boards.values()), ""])
    bench.table("Test accuracy", ["", *boards, "mean"], table)


def default_boards(bench: Bench) -> dict[str, dict[str, Any]]:
    bench = replace(bench, suite="accuracy")
    return {name: bench.compare(name, *bench.split(name), "--budget", 60) for name in bench.sets(*SETS)}


def saved_model(bench: Bench, name: str) -> Path:
    return bench.work / "accuracy" / name / "model.safetensors"


def accuracies_at_best(bench: Bench, boards: dict[str, dict[str, Any]]) -> dict[str, list[float]]:
    bench = replace(bench, suite="accuracy")
    return {
        OURS: [row_named(board, board["saved"])["test"] for board in boards.values()],
        TUNED_TFIDF: [bench.measured(f"{name}-tfidf", partial(tuned_tfidf, bench, name)) for name in boards],
        AUTOTUNED: [bench.measured(f"{name}-autotune", partial(autotuned, bench, name)) for name in boards],
    }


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
