"""Tagging from the words alone: `compare`, and the default `Tagger` beside python-crfsuite on one thread.

CRFsuite gets the very features that `crf` has, and its best settings on a fifth of the training sentences.
"""

import re
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import pycrfsuite
from seqeval.metrics import accuracy_score, f1_score

from benchmarks.harness import Bench
from shallows import CRF, Tagger
from shallows.training.crf import templates_for

# The metric, and the budget of `compare` in seconds.
SETS = {"conll2000": ("span_f1", 120), "ud_ewt": ("accuracy", 60), "wnut17": ("span_f1", 60)}
SCORERS = {"span_f1": f1_score, "accuracy": accuracy_score}
# CRFsuite's quick online trainer, and its usual batch one. Each is timed, with the best of its candidates.
PEERS = {
    "pa": [{"max_iterations": 10, "c": c} for c in (0.01, 1.0)],
    "lbfgs": [{"max_iterations": 60, "c1": c1, "c2": c2} for c1, c2 in ((0.0, 0.3), (0.1, 0.01))],
}
Lists = list[list[str]]


def run(bench: Bench) -> None:
    speeds, boards = [], []
    for name in bench.sets(*SETS):
        (metric, budget), (train, test) = SETS[name], bench.split(name)
        timed = bench.measured(f"{name}-peers", partial(_race, train, test, metric, bench.scratch("crfsuite.model")))
        for tool, row in timed.items():
            own = (f"{row['own_train']:.1f}", f"{row['own_rate']:,.0f}") if "own_train" in row else ("", "")
            speeds.append((name, tool, f"{100 * row['score']:.2f}", f"{row['train']:.1f}", f"{row['rate']:,.0f}", *own))
        vectors = ("--vectors", bench.vectors) if bench.vectors else ()
        results = bench.compare(name, train, test, "--budget", budget, *vectors)
        scores = ", ".join(f"{row['name']} {100 * row['test']:.2f}" for row in results["models"])
        boards.append(
            (name, metric, results["saved"], f"{100 * results['evaluate'][metric]:.2f}", scores, f"{budget} s")
        )
    alone = "Train s, features ready", "Tokens/s, features ready"
    bench.table("Tagging against CRFsuite", ("Set", "Tool", "Score", "Train s", "Tokens/s", *alone), speeds)
    bench.table("Tagging under compare", ("Set", "Metric", "Saved", "Score", "Board", "Budget"), boards)


def _race(train: Path, test: Path, metric: str, scratch: Path) -> dict[str, Any]:
    """Times run from Python lists of tokens to lists of tags."""
    (sentences, tags), (held, truth) = (
        [pq.read_table(path)[column].to_pylist() for column in ("tokens", "tags")] for path in (train, test)
    )
    score, tokens = SCORERS[metric], sum(map(len, held))
    Tagger(n_jobs=1).fit(sentences[:200], tags[:200]).predict(held[:5])  # Warms the imports.
    tagger, train_seconds = _timed(lambda: Tagger(n_jobs=1).fit(sentences, tags))
    predicted, seconds = _timed(lambda: tagger.predict(held))
    rows = {"shallows": {"score": score(truth, predicted), "train": train_seconds, "rate": tokens / seconds}}
    items, train_features = _timed(lambda: list(map(_features, sentences)))
    _traits.cache_clear()
    held_items, held_features = _timed(lambda: list(map(_features, held)))
    cut = len(items) * 4 // 5

    def merit(algorithm: str, settings: dict[str, float]) -> float:
        peer = _crfsuite(algorithm, settings, items[:cut], tags[:cut], scratch)
        return float(score(tags[cut:], list(map(peer.tag, items[cut:]))))

    for algorithm, candidates in PEERS.items():
        settings = max(candidates, key=partial(merit, algorithm))
        peer, train_seconds = _timed(partial(_crfsuite, algorithm, settings, items, tags, scratch))
        predicted, seconds = _timed(partial(list, map(peer.tag, held_items)))
        rows[f"CRFsuite {algorithm} {settings}"] = {
            "score": score(truth, predicted),
            "train": train_features + train_seconds,
            "rate": tokens / (held_features + seconds),
            "own_train": train_seconds,
            "own_rate": tokens / seconds,
        }
    return rows


def _crfsuite(algorithm: str, settings: dict[str, float], items: list[Any], tags: Lists, path: Path) -> Any:
    trainer = pycrfsuite.Trainer(algorithm, settings | {"feature.possible_transitions": True}, verbose=False)
    for sequence, answers in zip(items, tags, strict=True):
        trainer.append(sequence, answers)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return tagger


@cache
def _traits(token: str) -> tuple[str, ...]:
    """In the order of `shallows.kernels.traits`: the word, its shape, its prefixes and its suffixes."""
    word = token.lower()
    shape = "".join("X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in token)
    return word, re.sub(r"(.)\1+", r"\1\1", shape), *(word[:n] for n in range(1, 5)), *(word[-n:] for n in range(1, 5))


_REACH, _TEMPLATES = CRF().reach, templates_for(CRF()).pairs


def _features(sentence: list[str]) -> pycrfsuite.ItemSequence:
    edge = [("",) * 10] * _REACH
    traits = [*edge, *map(_traits, sentence), *edge]
    return pycrfsuite.ItemSequence(
        [
            [f"{n} {traits[at + i][a]} {traits[at + j][b]}" for n, (i, a, j, b) in enumerate(_TEMPLATES)]
            for at in range(_REACH, _REACH + len(sentence))
        ]
    )


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started
