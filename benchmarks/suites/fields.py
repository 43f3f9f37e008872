"""Several text columns beside the same text joined by hand, and what a feature adds.

AG News's titles and bodies are read from `inputs/ag_fields.parquet`, beside the data folder.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import Bench
from benchmarks.timing import alternating_seconds, one_core

Split = tuple[pa.Table, pa.Table]

FOLDS = 5
TIMED_ROWS = 50_000
PAIR_TRAINING = {"mrpc": "train", "sick": "train", "stsb": "train", "snli": "dev", "quora": "dev"}
SUBJECTS = ("", "", "Help please", "Quick question", "Problem with my account", "Urgent")
BODIES = ("", "", "See the subject.", "Sent from my phone", "Thanks in advance for your help.")
PRODUCTS, TRUE_PRODUCT = 8, 0.7


def help_desk(table: pa.Table, seed: int) -> pa.Table:
    """Each request is the subject (35%) or the body, and the other field is blank or a stock phrase.

    `product` follows the label in 70% of rows, and is otherwise random. `channel` and `minutes` are noise.
    """
    random, rows = np.random.default_rng(seed), len(table)
    requests, in_subject = np.array(table["text"].to_pylist(), object), random.random(rows) < 0.35
    codes = np.unique(table["label"].to_pylist(), return_inverse=True)[1]
    products = np.where(random.random(rows) < TRUE_PRODUCT, codes % PRODUCTS, random.integers(PRODUCTS, size=rows))
    columns = {
        "subject": np.where(in_subject, requests, random.choice(SUBJECTS, rows)),
        "body": np.where(in_subject, random.choice(BODIES, rows), requests),
        "product": [f"product {code}" for code in products],
        "channel": random.choice(["email", "chat", "phone"], rows),
        "minutes": random.exponential(30, rows).round(1),
    }
    return pa.table({**columns, "label": table["label"]})


def _sets(bench: Bench) -> Iterator[tuple[str, list[str], list[Split]]]:
    if (path := bench.data.parent / "inputs" / "ag_fields.parquet").exists():
        table = pq.read_table(path)
        folds = np.random.default_rng(0).permutation(len(table)) % FOLDS
        yield (
            "ag_fields",
            ["title", "body"],
            [(table.filter(folds != k), table.filter(folds == k)) for k in range(FOLDS)],
        )
    for name in bench.sets("banking77"):
        train, test = (help_desk(pq.read_table(path), seed) for seed, path in enumerate(bench.split(name)))
        yield "help_desk", ["subject", "body"], [(train, test)]


def _joined(table: pa.Table, fields: list[str]) -> pa.Table:
    text = pc.binary_join_element_wise(*(table[name].cast(pa.string()) for name in fields), " ")
    return pa.table({"text": text, "label": table["label"]})


def _accuracy(splits: list[Split], **options: Any) -> dict[str, float]:
    results = [shallows.evaluate(shallows.train(train, **options), test) for train, test in splits]
    rows = sum(result["rows"] for result in results)
    return {"rows": rows, "accuracy": sum(result["accuracy"] * result["rows"] for result in results) / rows}


def _accuracies(fields: list[str], splits: list[Split]) -> dict[str, dict[str, float]]:
    by_hand = [(_joined(train, fields), _joined(test, fields)) for train, test in splits]
    found = {
        "`--text body`": _accuracy(splits, text="body"),
        "Joined by hand": _accuracy(by_hand),
        "Default": _accuracy(splits),
        f"`--text {fields[0]} --text body`": _accuracy(splits, text=fields),
    }
    if "product" in splits[0][0].column_names:
        found["`--feature product`"] = _accuracy(splits, feature="product")
        found["`--feature channel --feature minutes`"] = _accuracy(splits, feature=["channel", "minutes"])
    return found


def _time_ratios(bench: Bench, fields: list[str], split: Split) -> dict[str, list[float]]:
    """For a frame, a list of rows and a JSON Lines file: the time from fields over that from joined text."""
    train, test = split
    records = test.take(np.arange(TIMED_ROWS) % len(test))
    texts = _joined(records, fields)

    def jobs(model: shallows.Model, table: pa.Table, name: str) -> list[Any]:
        columns, path = [column.to_pylist() for column in table.columns], bench.scratch(f"{name}.jsonl")
        path.write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in table.to_pylist()))
        rows = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        return [
            partial(model.predict, table, threads=1),
            partial(model.predict, rows, threads=1),
            partial(shallows.predict, model, path, out=bench.scratch("out.jsonl"), threads=1),
        ]

    by_hand, ratios = jobs(shallows.train(_joined(train, fields)), texts.select(["text"]), "joined"), {}
    for name, options in {"Default": {}, "`--text` twice": {"text": fields}}.items():
        own = jobs(shallows.train(train, **options), records.select(fields), "fields")
        with one_core():
            seconds = [alternating_seconds(*both, rounds=9) for both in zip(own, by_hand, strict=True)]
        ratios[name] = [ours / joined for ours, joined in seconds]
    return ratios


def _pair_scores(train: Path, test: Path) -> dict[str, Any]:
    """Real pairs, on which the default must not fall behind `overlap` alone."""
    results = [shallows.evaluate(shallows.train(train, model=model), test) for model in ("overlap", None)]
    metric = "accuracy" if "accuracy" in results[0] else "pearson"
    return {"metric": metric, "scores": [result[metric] for result in results]}


def run(bench: Bench) -> None:
    scores, times = [], []
    for name, fields, splits in _sets(bench):
        for way, result in bench.measured(f"{name}-accuracy", partial(_accuracies, fields, splits)).items():
            scores.append((name, way, f"{result['rows']:,}", f"{100 * result['accuracy']:.1f}"))
        for way, ratios in bench.measured(f"{name}-time", partial(_time_ratios, bench, fields, splits[0])).items():
            times.append((name, way, *(f"{ratio:.2f}" for ratio in ratios)))
    bench.table("Accuracy of `train`", ("Set", "Read as", "Rows scored", "Accuracy"), scores)
    header = ("Set", "Model", "Arrow table", "List of tuples", "JSON Lines")
    bench.table("Prediction time over that of joined text", header, times)
    pairs = []
    for name in bench.sets(*PAIR_TRAINING):
        train, test = (bench.data / name / f"{split}.parquet" for split in (PAIR_TRAINING[name], "test"))
        result = bench.measured(f"{name}-pairs", partial(_pair_scores, train, test))
        pairs.append((name, result["metric"], *(f"{100 * score:.1f}" for score in result["scores"])))
    bench.table("Real pairs", ("Set", "Metric", "`overlap`", "Default"), pairs)
