"""A few labels and a pile of unlabelled rows: what a teacher adds, and whether `to_label.csv` picks good rows."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import SHALLOWS, Bench, row_named
from shallows.data.records import ReadOptions
from shallows.data.tables import read_table
from shallows.text.vectors.cache import cache_folder

SAMPLES = range(3)
ROUNDS = 5
CAPS = {"ag_news": (4000, 2000), "dbpedia14": (4000, 2000)}  # Training and test rows: long texts are slow to encode.
RARE_LABEL, RARE_SHARE, RARE_ROWS = "Business", 0.026, 6000
CASES = [
    ("banking77", 10, "whole"),
    ("banking77", 5, "whole"),
    *((name, 10, pile) for name in ("ag_news", "dbpedia14", "trec") for pile in ("whole", "skewed")),
    *((name, 10, "half foreign") for name in ("ag_news", "trec")),
]
# One trial of the default settings, so that a result does not depend on the machine's speed.
ONE_TRIAL = {"models": "fused", "trials": 1}


def run(bench: Bench) -> None:
    rows = []
    for name, labels, pile in CASES:
        if bench.sets(name):
            measure = partial(_measure_teaching, bench, name, labels, pile)
            found = [bench.measured(f"{name}-{labels}-{pile}-{seed}", partial(measure, seed)) for seed in SAMPLES]
            scores = [_spread(own[key] for own in found) for key in ("untaught", "self-trained", "teacher", "saved")]
            rows.append([name, labels, pile, f"{np.mean([own['pile'] for own in found]):,.0f}", *scores])
    header = ["Data", "Labels a class", "Pile", "Rows", "Untaught", "No teacher", "Teacher", "Taught"]
    bench.table("Test accuracy", header, rows)

    rows = []
    for name, metric in ("banking77", "accuracy"), ("ag_news", "f1"):
        if bench.sets(name):
            measure = partial(_measure_rounds, bench, name, metric)
            found = [bench.measured(f"{name}-rounds-{seed}", partial(measure, seed)) for seed in SAMPLES]
            scores = map(_spread, zip(*([*own["chosen"], own["random"]] for own in found), strict=True))
            rows.append([name, metric, found[0]["labels"], *scores])
    header = ["Data", "Metric", "Labels at the end", "Start", *range(1, ROUNDS + 1), "As many at random"]
    bench.table("Test score after each round of labelling to_label.csv", header, rows)

    for name in bench.sets("banking77"):
        r = bench.measured(f"{name}-whole-run", partial(_measure_whole_run, bench, name))
        row = [f"{r['seconds']:.0f}", r["saved"], f"{100 * r['test']:.1f}"]
        row += [f"{r['speed']:,.0f}", f"{r['teacher_speed']:,.0f}", f"{r['speed'] / r['teacher_speed']:,.0f}"]
        header = ["Seconds", "Saved", "Test accuracy", "Texts/s", "Teacher's texts/s", "Ratio"]
        bench.table("The whole command on Banking77, with nothing encoded yet", header, [row])


def _spread(scores: Any) -> str:
    percent = 100 * np.array(list(scores))
    return f"{percent.mean():.1f} ± {percent.std(ddof=1):.1f}"


def _tables(bench: Bench, name: str, caps: Sequence[int | None] = (None, None)) -> list[pa.Table]:
    """Training and test rows, shuffled."""
    tables = [pq.read_table(path, columns=["text", "label"]) for path in bench.split(name)]
    orders = [np.random.default_rng(0).permutation(len(table)) for table in tables]
    return [table.take(order[:cap]) for table, order, cap in zip(tables, orders, caps, strict=True)]


def _few_labels(table: pa.Table, each: int, random: np.random.Generator) -> np.ndarray:
    labels, chosen = table["label"].to_numpy(), np.zeros(len(table), np.bool_)
    for label in np.unique(labels):
        chosen[random.permutation(np.flatnonzero(labels == label))[:each]] = True
    return chosen


def _skewed(table: pa.Table, random: np.random.Generator) -> pa.Table:
    """The classes fall evenly in ratio from the commonest to a tenth of it, and the next sample has another order."""
    labels = table["label"].to_numpy()
    classes, counts = np.unique(labels, return_counts=True)
    order = np.lexsort((random.random(len(classes)), counts < np.median(counts) / 5))  # A tiny class must come last.
    wanted = counts[order[0]] * np.geomspace(1, 0.1, len(classes))
    kept = [np.flatnonzero(labels == label)[: int(rows)] for label, rows in zip(classes[order], wanted, strict=True)]
    return table.take(np.sort(np.concatenate(kept)))


def _sample(bench: Bench, name: str, each: int, kind: str, seed: int) -> tuple[pa.Table, pa.Table, pa.Table]:
    """Labelled rows, the pile without its labels, and test rows."""
    (train, test), random = _tables(bench, name, CAPS.get(name, (None, None))), np.random.default_rng(seed)
    chosen = _few_labels(train, each, random)
    pile = _skewed(train.filter(~chosen), random) if kind == "skewed" else train.filter(~chosen)
    texts = pile["text"].to_pylist()
    if kind == "half foreign":
        texts += _tables(bench, "banking77")[0]["text"].to_pylist()[: len(texts)]
    return train.filter(chosen), pa.table({"text": texts}), test


def _measure_teaching(bench: Bench, name: str, each: int, kind: str, seed: int) -> dict[str, float]:
    labelled, pile, test = _sample(bench, name, each, kind, seed)
    results = shallows.compare(labelled, test=test, unlabelled=pile, teacher="default", **ONE_TRIAL).results
    scores = {row["name"]: row["test"] for row in results["models"]}
    return {
        "pile": len(pile),
        "untaught": scores.get("untaught", scores["fused"]),
        "self-trained": shallows.evaluate(shallows.train(labelled, unlabelled=pile), test)["accuracy"],
        "teacher": scores["teacher"],
        "saved": scores[results["recommended"]],
    }


def _with_rare_label(table: pa.Table) -> pa.Table:
    rare = table["label"].to_numpy() == RARE_LABEL
    kept = ~rare | (np.cumsum(rare) <= (~rare).sum() * RARE_SHARE / (1 - RARE_SHARE))
    table = pa.table({"text": table["text"], "label": np.where(rare, "rare", "other")}).filter(kept)
    return table.take(np.random.default_rng(0).permutation(len(table)))


def _measure_rounds(bench: Bench, name: str, metric: str, seed: int) -> dict[str, Any]:
    """Each round labels all of a real `to_label.csv`. Banking77 has the teacher, and the rare label has none."""
    (train, test), each, teacher = _tables(bench, name), 5, "default"
    if metric == "f1":
        train, test, each, teacher = _with_rare_label(train).slice(0, RARE_ROWS), _with_rare_label(test), 10, None
    random, folder = np.random.default_rng(seed), bench.scratch(f"{name}-rounds-{seed}")
    first, texts = _few_labels(train, each, random), train["text"].to_numpy()

    def score(labelled: np.ndarray) -> float:
        options = {"unlabelled": pa.table({"text": texts[~labelled]}), "teacher": teacher, "metric": metric, "folds": 2}
        results = shallows.compare(train.filter(labelled), test=test, out_dir=folder, **options, **ONE_TRIAL).results
        return row_named(results, results["recommended"])["test"]

    chosen, drawn, scores = first.copy(), first.copy(), [score(first)]
    for _ in range(ROUNDS):
        wanted = read_table(folder / "to_label.csv", ReadOptions()).table["text"].to_pylist()
        chosen[[texts.tolist().index(text) for text in wanted]] = True
        scores.append(score(chosen))
    drawn[random.choice(np.flatnonzero(~first), chosen.sum() - first.sum(), replace=False)] = True
    return {"chosen": scores, "random": score(drawn), "labels": int(chosen.sum())}


def _measure_whole_run(bench: Bench, name: str) -> dict[str, Any]:
    """With every default, and a cache that holds the word vectors but no sentence."""
    paths = [bench.scratch(f"{role}.parquet") for role in ("labelled", "pile", "test")]
    for table, path in zip(_sample(bench, name, 10, "whole", 0), paths, strict=True):
        pq.write_table(table, path)
    cache, folder = bench.scratch("cache"), bench.scratch("whole-run")
    shutil.rmtree(cache, ignore_errors=True)
    shutil.copytree(cache_folder(), cache / cache_folder().name, ignore=shutil.ignore_patterns("sentences"))
    command = ["compare", paths[0], "--unlabelled", paths[1], "--test", paths[2], "--teacher", "default"]
    started, environment = time.perf_counter(), os.environ | {"SHALLOWS_CACHE": str(cache)}
    subprocess.run([*SHALLOWS, *command, "--out-dir", folder, "--threads", "2"], check=True, env=environment)
    seconds, results = time.perf_counter() - started, json.loads((folder / "results.json").read_text())
    saved, teacher = row_named(results, results["saved"]), row_named(results, "teacher")
    speeds = {"speed": saved["texts_per_second"], "teacher_speed": teacher["texts_per_second"]}
    return {"seconds": seconds, "saved": saved["name"], "test": saved["test"], **speeds}
