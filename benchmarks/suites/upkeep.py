"""After the first day: a threshold for each label, and half a year of updates made with the manual's commands."""

import csv
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import shallows
from benchmarks.harness import SHALLOWS, Bench
from shallows.models.metrics.answers import share_bounds

LABEL_PRECISION = 0.7
PRECISION = 0.9
SEEDS = range(3)
MONTHS, MONTH_OF_NEW_INTENTS, NEW_INTENTS, FIRST_LABELS = 6, 3, 5, 10
BACKLOG_SHARE = 0.4  # Of the unlabelled requests, on hand at the start. The rest come in equal monthly parts.


def run(bench: Bench) -> None:
    for name in bench.sets("goemotions"):
        found = bench.measured(name, partial(_measure_labels, bench, name))
        given = {label: own for label, own in found["per_answer"].items() if found["thresholds"][label] is not None}
        rows = [_label_row(label, own, found["thresholds"][label]) for label, own in given.items()]
        header = ["Label", "Threshold", "Answers", "Precision", "Interval", "Recall", "Interval reaches the target"]
        bench.table(f"GoEmotions: {len(given)} of {len(found['per_answer'])} labels are given", header, rows)
    for name in bench.sets("banking77"):
        rows = []
        for seed in SEEDS:
            folder = bench.scratch(bench.measured(f"{name}-{seed}", partial(_live_through, bench, name, seed)))
            rows += [[seed, month, *_month_row(_measure_month(folder, month))] for month in range(MONTHS + 1)]
        header = [
            "Seed",
            "Month",
            "Labels",
            "Old intents",
            "Change",
            "New intents",
            "Coverage",
            "Precision",
            "Interval",
        ]
        bench.table("Half a year on Banking77", header, rows)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def _interval(precision: float, answers: int) -> str:
    return "–".join(map(_percent, share_bounds(precision * answers, answers)))


def _label_row(label: str, own: dict[str, Any], threshold: float) -> list[object]:
    if not (answers := own["answers"]):
        return [label, f"{threshold:.2f}", 0, "-", "-", "0.0", "-"]
    holds = share_bounds(own["precision"] * answers, answers)[1] >= LABEL_PRECISION
    figures = _percent(own["precision"]), _interval(own["precision"], answers), _percent(own["recall"])
    return [label, f"{threshold:.2f}", answers, *figures, "yes" if holds else "NO"]


def _month_row(own: dict[str, Any]) -> list[object]:
    change = "-" if own["change"] is None else "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * np.array(own["change"])))
    shares = [_percent(own[key]) for key in ("new", "coverage", "precision")]
    return [f"{own['labels']:,}", _percent(own["old"]), change, *shares, _interval(own["precision"], own["answers"])]


def _measure_labels(bench: Bench, name: str) -> dict[str, Any]:
    train, test = bench.split(name)
    return shallows.evaluate(shallows.train(train, precision=LABEL_PRECISION), test)


def _live_through(bench: Bench, name: str, seed: int) -> str:
    """Leaves a model for each month in a folder. The data set's own labels stand in for the people who label."""
    folder = bench.scratch(f"{name}-{seed}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    train, test = (pq.read_table(path, columns=["text", "label"]) for path in bench.split(name))
    train = train.add_column(0, "id", pa.array(np.arange(len(train))))
    labels, (is_first, arrives, new_intents) = train["label"].to_numpy(), _calendar(train, seed)
    is_new, is_new_in_test = np.isin(labels, new_intents), np.isin(test["label"].to_numpy(), new_intents)
    tables = {"tickets": train.filter(is_first & ~is_new), "new-intents": train.filter(is_first & is_new)}
    tables |= {"test-old": test.filter(~is_new_in_test), "test-new": test.filter(is_new_in_test), "test-all": test}
    for month in range(MONTHS + 1):
        tables[f"inbox-{month}"] = train.filter(~is_first & (arrives == month)).drop_columns("label")
    for stem, table in tables.items():
        pyarrow.csv.write_csv(table, folder / f"{stem}.csv")

    labelled, recipe = ["tickets.csv"], ["--teacher", "default", "--precision", str(PRECISION)]
    for month in range(MONTHS + 1):
        if month:
            _fill_in(folder / f"round-{month}.csv", labels)
            labelled += [f"round-{month}.csv", *(["new-intents.csv"] if month == MONTH_OF_NEW_INTENTS else [])]
            recipe = ["--like", _model(month - 1)]
        inboxes = ["--unlabelled", f"inbox-[0-{month}].csv"]
        outputs = ["--to-label", f"round-{month + 1}.csv", "--out", _model(month)]
        subprocess.run([*SHALLOWS, "train", *labelled, *inboxes, *recipe, *outputs], cwd=folder, check=True)
    return folder.name


def _model(month: int) -> str:
    return f"month-{month}.safetensors"


def _measure_month(folder: Path, month: int) -> dict[str, Any]:
    """The test rows choose nothing. Those of the new intents count from the month in which they appear."""
    model, has_new = folder / _model(month), month >= MONTH_OF_NEW_INTENTS
    routed = shallows.evaluate(model, folder / ("test-all.csv" if has_new else "test-old.csv"))
    old = shallows.evaluate(model, folder / "test-old.csv", against=folder / _model(month - 1) if month else None)
    return {
        "labels": sum(own["rows"] for own in shallows.info(model)["data"] if own["role"] == "train"),
        "old": old["accuracy"],
        "change": [old["against"]["difference"], *old["against"]["difference_interval"]] if month else None,
        "new": shallows.evaluate(model, folder / "test-new.csv")["accuracy"] if has_new else None,
        "coverage": routed["coverage"],
        "precision": routed["precision"],
        "answers": round(routed["coverage"] * routed["rows"]),
    }


def _calendar(train: pa.Table, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows are each intent's first labels, the month in which every other arrives, and the new intents."""
    random, labels = np.random.default_rng(seed), train["label"].to_numpy()
    intents, is_first = np.unique(labels), np.zeros(len(labels), np.bool_)
    for intent in intents:
        is_first[random.permutation(np.flatnonzero(labels == intent))[:FIRST_LABELS]] = True
    new_intents = random.choice(intents, NEW_INTENTS, replace=False)
    arrives = random.choice(MONTHS + 1, len(labels), p=[BACKLOG_SHARE, *[(1 - BACKLOG_SHARE) / MONTHS] * MONTHS])
    late = random.integers(MONTH_OF_NEW_INTENTS, MONTHS + 1, len(labels))
    return is_first, np.where(np.isin(labels, new_intents), late, arrives), new_intents


def _fill_in(path: Path, labels: np.ndarray) -> None:
    """By the id that each row has kept."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": labels[int(row["id"])]} for row in csv.DictReader(file)]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
