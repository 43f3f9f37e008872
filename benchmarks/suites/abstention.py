"""Whether a precision target holds for a rare label and refuses text out of scope, and whether seen rows flatter."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import Bench, row_named

SEEDS = range(3)
RARE_SETS = {"dbpedia14": ("train", "test"), "zh_shopping": ("all",), "ag_news": ("train", "test")}
MOST_RARE_LABELS = 4
RARE_SHARE = 0.026
RARE_TARGETS = (0.9, 0.97)
SCOPE_TARGET = 0.95
EASY_TARGET = 0.8  # Met without a threshold, so that only unfamiliar text is refused.
SHRUNK_SIZE = "300kB"
MOST_STRANGE_ROWS = 5000
STRANGE = {
    "trec": ("test", "text"),
    "yahoo_titles": ("all", "text"),
    "quora": ("test", "text_a"),
    "goemotions": ("test", "text"),
}
MONTH_ROWS = 3000

Predict = Callable[[list[str]], Sequence[Any]]


def run(bench: Bench) -> None:
    if bench.sets(*RARE_SETS):
        _rare_labels(bench)
    if bench.sets("banking77"):
        _other_domains(bench)
        _held_out_intents(bench)
    if bench.sets("ag_news"):
        _seen_rows(bench)


def _table(bench: Bench, name: str, *splits: str) -> pa.Table:
    return pa.concat_tables(pq.read_table(bench.data / name / f"{split}.parquet") for split in splits)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def _rare_labels(bench: Bench) -> None:
    rows = []
    for name in bench.sets(*RARE_SETS):
        table = _table(bench, name, *RARE_SETS[name])
        for label in sorted(set(table["label"].to_pylist()))[:MOST_RARE_LABELS]:
            for target in RARE_TARGETS:
                measures = [partial(_measure_rare, table, label, target, seed) for seed in SEEDS]
                runs = [bench.measured(f"rare-{name}-{label}-{target}-{n}", own) for n, own in enumerate(measures)]
                rows.append([f"{name}, {label}", f"{100 * target:g}", *_pooled(runs)])
    header = ["Rare label", "Target", "Without a target", "Precision", "Lowest seed", "Recall", "Answers", "Silent"]
    bench.table(f"A label on {RARE_SHARE:.1%} of the rows", header, rows)


def _measure_rare(table: pa.Table, label: Any, target: float, seed: int) -> dict[str, Any]:
    """Two thirds of the other labels' rows train, and a third stands for later traffic. Each gets its rare share."""
    random, is_rare = np.random.default_rng(seed), np.array(table["label"].to_pylist()) == label
    common = random.permutation(np.flatnonzero(~is_rare))
    rare = random.permutation(np.flatnonzero(is_rare))[: round(len(common) * RARE_SHARE / (1 - RARE_SHARE))]
    table = pa.table({"text": table["text"], "label": np.where(is_rare, "rare", "common")})
    rows = np.concatenate([common, rare])
    is_later = np.arange(len(rows)) % 3 == 0
    model = shallows.train(table.take(random.permutation(rows[~is_later])), precision=target, seed=seed, threads=1)
    summary = shallows.evaluate(model, table.take(rows[is_later]), threads=1)
    return summary["per_answer"]["rare"] | {"plain": summary["per_label"]["rare"]["precision"]}


def _pooled(runs: list[dict[str, Any]]) -> list[object]:
    answering = [own for own in runs if own["answers"]]
    precisions, answers = [own["precision"] for own in answering], [own["answers"] for own in answering]
    shares = [
        np.mean([own["plain"] for own in runs]),
        np.average(precisions, weights=answers) if answering else None,
        min(precisions, default=None),
        np.mean([own["recall"] for own in runs]),
    ]
    return [*map(_percent, shares), sum(answers), f"{len(runs) - len(answering)} of {len(runs)}"]


def _other_domains(bench: Bench) -> None:
    train, test = bench.split("banking77")
    own, strange = pq.read_table(test), {}
    for name, (split, column) in STRANGE.items():
        texts = _table(bench, name, split)[column]
        strange[name] = texts.take(np.random.default_rng(0).permutation(len(texts))[:MOST_STRANGE_ROWS]).to_pylist()

    def figures(predict: Predict, rows: pa.Table = own) -> list[float]:
        return [*_answered_and_right(predict, rows), *(_refused(predict, texts) for texts in strange.values())]

    def trained() -> dict[str, list[float]]:
        path, small = bench.scratch("banking77.safetensors"), bench.scratch("banking77.small.safetensors")
        model = shallows.train(train, precision=SCOPE_TARGET, out=path)
        is_even = np.arange(len(own)) % 2 == 0
        shallows.shrink(path, size=SHRUNK_SIZE, data=own.filter(is_even), out=small)
        return {
            "`train`": figures(model.predict),
            "The same, a text at a time": figures(lambda texts: list(map(model.predict, texts))),
            "The same, in ONNX Runtime": figures(_exported(bench, model)),
            f"The same, shrunk to {SHRUNK_SIZE}": figures(shallows.load(small).predict, own.filter(~is_even)),
        }

    def compared() -> dict[str, list[float]]:
        flags = "--precision", SCOPE_TARGET, "--vectors", bench.vectors or "none"
        saved = bench.compare("compare", train, test, *flags)["saved"]
        model = shallows.load(bench.scratch("compare") / "model.safetensors")
        return {f"`compare`, which saved `{saved}`": figures(model.predict)}

    def easy() -> dict[str, list[float]]:
        return {f"`train --precision {EASY_TARGET}`": figures(shallows.train(train, precision=EASY_TARGET).predict)}

    results = {}
    for key, measure in {"train": trained, "compare": compared, "easy": easy}.items():
        results |= bench.measured(f"domains-{key}", measure)
    header = ["Model", "Own rows answered", "Precision", *(f"{name} refused" for name in STRANGE)]
    rows = [[name, *map(_percent, shares)] for name, shares in results.items()]
    bench.table(f"Banking77 at --precision {SCOPE_TARGET}, on other text", header, rows)


def _exported(bench: Bench, model: shallows.Model) -> Predict:
    from shallows.onnx.checking import Exported

    shallows.export(model, out=(path := bench.scratch("banking77.onnx")))
    file = Exported(path.read_bytes())

    def predict(texts: list[str]) -> list[Any]:
        outputs = map(file.named_outputs, texts)
        return [None if own["abstains"][0] else model.labels[own["probabilities"].argmax()] for own in outputs]

    return predict


def _answered_and_right(predict: Predict, rows: pa.Table) -> tuple[float, float]:
    pairs = zip(predict(rows["text"].to_pylist()), rows["label"].to_pylist(), strict=True)
    right = [answer == label for answer, label in pairs if answer is not None]
    return len(right) / len(rows), float(np.mean(right))


def _refused(predict: Predict, texts: list[str]) -> float:
    return float(np.mean([answer is None for answer in predict(texts)]))


def _held_out_intents(bench: Bench) -> None:
    train, test = map(pq.read_table, bench.split("banking77"))

    def measure(seed: int) -> list[float]:
        intents = sorted(set(train["label"].to_pylist()))
        known = np.random.default_rng(seed).permutation(intents)[len(intents) // 4 :]
        trained, in_scope = (np.isin(table["label"].to_pylist(), known) for table in (train, test))
        model = shallows.train(train.filter(trained), precision=SCOPE_TARGET, seed=seed)
        others = test.filter(~in_scope)["text"].to_pylist()
        return [*_answered_and_right(model.predict, test.filter(in_scope)), _refused(model.predict, others)]

    rows = [[seed, *map(_percent, bench.measured(f"intents-{seed}", partial(measure, seed)))] for seed in SEEDS]
    header = ["Seed", "Own rows answered", "Precision", "Held-out intents refused"]
    bench.table("Banking77 with a quarter of its intents held out", header, rows)


def _seen_rows(bench: Bench) -> None:
    train, test = map(pq.read_table, bench.split("ag_news"))

    def measure(seed: int) -> list[float]:
        both = train.take(np.random.default_rng(seed).permutation(len(train))[: 2 * MONTH_ROWS])
        old = shallows.train(both.slice(0, MONTH_ROWS))
        summary, truth = shallows.evaluate(old, both), shallows.evaluate(old, test)["accuracy"]
        predictions = {"old": old, "answers": shallows.predict(old, both).select(["text", "prediction"])}
        board = shallows.compare(both, models="quick", trials=1, seed=seed, predictions=predictions)
        gaps = [row_named(board.results, name)["difference"] for name in ("answers", "old")]
        true_gap = truth - shallows.evaluate(board.best, test)["accuracy"]
        return [
            summary["share_in_training"],
            summary["accuracy"],
            summary["unseen"]["accuracy"],
            truth,
            *gaps,
            true_gap,
        ]

    rows = [[seed, *map(_percent, bench.measured(f"seen-{seed}", partial(measure, seed)))] for seed in SEEDS]
    header = ["Seed", "Share in training", "Accuracy, all", "Unseen", "True"]
    bench.table("Last month's model", [*header, "Old less new, from answers", "From the model", "True"], rows)
