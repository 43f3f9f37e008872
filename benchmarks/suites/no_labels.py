"""No labelled row: models from the labels' descriptions, and from a stand-in for a language model."""

import json
import os
import shutil
import subprocess
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import SHALLOWS, Bench, row_named
from shallows.data.descriptions import read_descriptions
from shallows.models.recipes.neural import Transformer
from shallows.text.conversion import as_texts
from shallows.text.vectors.cache import cache_folder
from shallows.training.run import Run
from shallows.training.teaching.encoder import _fit_head, _Rows
from shallows.training.teaching.neighbourhood import unit
from shallows.training.teaching.sentence_cache import CachedVectors
from tests.chat_server import StandIn, serving

DESCRIPTIONS = Path(__file__).parents[1] / "descriptions"
SAMPLES = range(3)
ASKS = 1000
# Training and test rows, as long texts are slow to encode.
CAPS = {
    **dict.fromkeys(("ag_news", "dbpedia14", "yahoo_titles"), (4000, 2000)),
    **dict.fromkeys(("zh_shopping", "goemotions"), (3000, 1000)),
}
ENCODERS = (Transformer().encoder, "multilingual", "google-bert/bert-base-multilingual-cased")
ONE_TRIAL = {"models": "fused", "trials": 1}


def run(bench: Bench) -> None:
    rows = []
    for name in bench.sets("banking77", "ag_news", "dbpedia14", "zh_shopping", "trec", "yahoo_titles"):
        own = bench.measured(f"{name}-described", partial(_measure_descriptions, bench, name))
        scores = (f"{100 * own[key]:.1f}" for key in ("nearest", "teacher", "saved"))
        rows.append([name, "names" if name == "banking77" else "descriptions", f"{own['rows']:,}", *scores])
    bench.table("Test accuracy", ["Data", "From", "Unlabelled rows", "Nearest", "Teacher", "Saved model"], rows)

    rows = []
    for name in bench.sets("banking77"):
        for each, missing in (2, 0), (10, 0), (10, 15):
            measure = partial(_measure_beside_labels, bench, name, each, missing)
            own = bench.measured(f"{name}-beside-{each}-{missing}", measure)
            rows.append([name, each, missing, *(f"{100 * own[key]:.1f}" for key in ("without", "with"))])
    bench.table("Beside labels", ["Data", "Labels a class", "Classes with none", "Without names", "With names"], rows)

    for name in bench.sets("goemotions"):
        own = bench.measured(f"{name}-several", partial(_measure_several_labels, bench, name))
        bench.table("Micro F1", ["Data", *own], [[name, *(f"{100 * score:.1f}" for score in own.values())]])

    rows = []
    for name in bench.sets("trec", "banking77"):
        for wrong in 0, 0.1:
            measure = partial(_measure_asks, bench, name, wrong)
            found = [bench.measured(f"{name}-asks-{wrong}-{seed}", partial(measure, seed)) for seed in SAMPLES]
            rows.append([name, f"{wrong:.0%}", *(_spread([own[key] for own in found]) for key in ("random", "chosen"))])
    bench.table(f"Test accuracy from {ASKS:,} asks", ["Data", "Wrong answers", "At random", "Chosen"], rows)

    for name in bench.sets("trec"):
        own = bench.measured(f"{name}-killed", partial(_measure_killed_run, bench, name))
        bench.table("A run that is killed, resumed and repeated", list(own), [list(own.values())])

    if len(bench.sets("zh_shopping", "germeval2018")) == 2:
        scores = bench.measured("encoders", lambda: {own: _measure_encoder(bench, own) for own in ENCODERS})
        rows = [[encoder, *(f"{100 * score:.1f}" for score in own)] for encoder, own in scores.items()]
        bench.table("Encoders, on training rows", ["Encoder", "Chinese topic", "Chinese sentiment", "German"], rows)


def _spread(scores: list[float]) -> str:
    return f"{100 * np.mean(scores):.1f} ± {100 * np.std(scores, ddof=1):.1f}"


def _shuffled(bench: Bench, name: str) -> list[pa.Table]:
    tables = map(pq.read_table, bench.split(name))
    caps = zip(tables, CAPS.get(name, (None, None)), strict=True)
    return [table.take(np.random.default_rng(0).permutation(len(table))[:cap]) for table, cap in caps]


def _tables(bench: Bench, name: str) -> list[pa.Table]:
    label = {"zh_shopping": "category", "goemotions": "labels"}.get(name, "label")
    return [pa.table({"text": table["text"], "label": table[label]}) for table in _shuffled(bench, name)]


def _names(table: pa.Table) -> list[str]:
    return sorted(table["label"].unique().to_pylist())


def _vectors(encoder: str) -> Callable[[Any], np.ndarray]:
    vectors = CachedVectors(Transformer(encoder=encoder), Run())
    return lambda texts: vectors(as_texts(texts))


def _measure_descriptions(bench: Bench, name: str) -> dict[str, float]:
    train, test = _tables(bench, name)
    given = _names(train) if name == "banking77" else DESCRIPTIONS / f"{name}.csv"
    results = shallows.compare(train.select(["text"]), descriptions=given, test=test, **ONE_TRIAL).results
    described, vectors = read_descriptions(given), _vectors(ENCODERS[name == "zh_shopping"])
    cosines = vectors(test["text"].to_pylist()) @ vectors(list(map(described.in_words, described.labels))).T
    return {
        "rows": len(train),
        "nearest": float(np.mean(np.array(described.labels)[cosines.argmax(axis=1)] == test["label"].to_numpy())),
        "teacher": row_named(results, "teacher")["test"],
        "saved": row_named(results, results["recommended"])["test"],
    }


def _measure_beside_labels(bench: Bench, name: str, each: int, missing: int) -> dict[str, float]:
    train, test = _tables(bench, name)
    labels, names = train["label"].to_numpy(), _names(train)
    chosen = np.zeros(len(train), np.bool_)
    for label in np.random.default_rng(0).permutation(names)[missing:]:
        chosen[np.flatnonzero(labels == label)[:each]] = True
    taught = partial(shallows.train, train.filter(chosen), unlabelled=train.filter(~chosen).select(["text"]))
    models = {"without": taught(teacher="default"), "with": taught(descriptions=names)}
    return {key: shallows.evaluate(model, test)["accuracy"] for key, model in models.items()}


def _measure_several_labels(bench: Bench, name: str) -> dict[str, float]:
    train, test = _tables(bench, name)
    names, unlabelled = sorted(set(train["label"].combine_chunks().flatten().to_pylist())), train.select(["text"])
    models = {
        "Names alone": shallows.train(unlabelled, descriptions=names, task="multi-label"),
        "300 labelled rows": shallows.train(train[:300], model="fused"),
        "Those and the teacher": shallows.train(train[:300], unlabelled=unlabelled[300:], teacher="default"),
    }
    return {key: shallows.evaluate(model, test)["micro_f1"] for key, model in models.items()}


@contextmanager
def _stand_in(bench: Bench, answer: Callable[[str], Any]) -> Iterator[StandIn]:
    """With a cache that holds the word vectors but no answer. The user's own server and key are out of reach."""
    cache = bench.scratch("cache")
    shutil.rmtree(cache / "answers", ignore_errors=True)
    if not cache.exists() and cache_folder().exists():
        shutil.copytree(cache_folder(), cache / cache_folder().name, ignore=shutil.ignore_patterns("sentences"))
    others = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    with serving(answer) as server:
        own = {"OPENAI_BASE_URL": server.address, "SHALLOWS_CACHE": str(cache), "no_proxy": "127.0.0.1"}
        with patch.dict(os.environ, others | own, clear=True):
            yield server


def _measure_asks(bench: Bench, name: str, wrong: float, seed: int) -> dict[str, float]:
    """Both sides get the same answers, and self-train on the other rows. At random, no ask is kept apart."""
    (train, test), random = _tables(bench, name), np.random.default_rng(seed)
    train, names = train.take(random.permutation(len(train))[: len(train) * 9 // 10]), _names(train)
    places = np.searchsorted(names, train["label"].to_pylist())
    places += (random.random(len(train)) < wrong) * random.integers(1, len(names), len(train))
    answered = pa.table({"text": train["text"], "label": np.array(names)[places % len(names)]})
    answers, texts = dict(zip(*answered.to_pydict().values(), strict=True)), train.select(["text"])
    with _stand_in(bench, lambda text: {"label": answers[text]}) as server:
        chosen = shallows.train(texts, descriptions=names, teacher="openai:stand-in", max_asks=ASKS)
    assert len(server.requests) == ASKS
    models = {"chosen": chosen, "random": shallows.train(answered[:ASKS], unlabelled=texts[ASKS:])}
    return {key: shallows.evaluate(model, test)["accuracy"] for key, model in models.items()}


def _measure_killed_run(bench: Bench, name: str) -> dict[str, int]:
    train, inbox, half_way = _tables(bench, name)[0], bench.scratch("inbox.parquet"), threading.Event()
    pq.write_table(train.select(["text"]), inbox)
    answers = dict(zip(*train.to_pydict().values(), strict=True))

    def answer(text: str) -> str:
        if len(server.requests) >= ASKS // 2:
            half_way.set()
        return json.dumps({"label": answers[text]})

    command = [*SHALLOWS, "train", inbox, "--descriptions", DESCRIPTIONS / f"{name}.csv", "--quiet"]
    command += ["--teacher", "openai:stand-in", "--max-asks", str(ASKS), "--out", bench.scratch("killed.safetensors")]
    with _stand_in(bench, answer) as server:
        with subprocess.Popen(command) as process:
            while not half_way.wait(1):
                assert process.poll() is None
            process.kill()
        totals = [len(server.requests)]
        for _ in range(2):
            subprocess.run(command, check=True)
            totals.append(len(server.requests))
    requests = dict(zip(("Before the kill", "Resumed", "Repeated"), np.diff([0, *totals]).tolist(), strict=True))
    return requests | {"Texts asked twice": sum(count > 1 for count in Counter(server.texts).values())}


def _measure_encoder(bench: Bench, encoder: str) -> list[float]:
    """The teacher's head learns five rows of each class, and names the others. The score is the mean of ten draws."""
    vectors, scores = _vectors(encoder), []
    for name, rows, column in (
        ("zh_shopping", 500, "category"),
        ("zh_shopping", 500, "label"),
        ("germeval2018", 400, "label"),
    ):
        table = _shuffled(bench, name)[0][:rows]
        own, labels = vectors(table["text"].to_pylist()), np.unique(table[column].to_pylist(), return_inverse=True)[1]
        own, right = unit(own - own.mean(axis=0)), []
        for random in map(np.random.default_rng, range(10)):
            known = np.concatenate([random.permutation(np.flatnonzero(labels == one))[:5] for one in np.unique(labels)])
            truth = np.eye(labels.max() + 1, dtype=np.float32)[labels[known]]
            guesses = (own @ _fit_head(_Rows(own[known], truth, np.ones(len(known))))).argmax(axis=1)
            right.append(np.delete(guesses == labels, known).mean())
        scores.append(float(np.mean(right)))
    return scores
