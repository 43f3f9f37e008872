"""One cell is one search on one split: fixed work on one thread, cached in a file of its own."""

import fcntl
import json
import re
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import Bench
from benchmarks.reproduction import controls, data
from benchmarks.reproduction.effort import Effort
from benchmarks.reproduction.experiments import EXPERIMENTS, SUBSPACES, Experiment, is_deep
from shallows.data.examples import Examples
from shallows.models.metrics import metric_for
from shallows.models.model import Model
from shallows.models.recipes import recipe_from_json
from shallows.models.scorers.encoder import first_tokens
from shallows.studies import run_study
from shallows.studies.word_order import shuffled
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import fit_model
from shallows.training.run import Run

Result = dict[str, Any]

_REWRITES = {"split at spaces": controls.split_at_spaces, "case marked": controls.case_marked}


class Cell(NamedTuple):
    """`measure` takes the data set's folder and the vectors."""

    key: str
    set: str
    deep: bool
    measure: Callable[[Path, str], Result]


def key_of(effort: Effort, *parts: object) -> str:
    return f"{effort.name}/" + re.sub(r"\W+", "-", " ".join(map(str, parts)).lower())


def cached(work: Path, suite: str, key: str) -> Result | None:
    path = work / suite / f"{key}.json"
    return json.loads(path.read_text()) if path.exists() else None


def all_cells(effort: Effort) -> list[Cell]:
    return sorted({cell.key: cell for cell in _cells(effort)}.values(), key=lambda cell: cell.deep)


def _cells(effort: Effort) -> Iterator[Cell]:
    for experiment in EXPERIMENTS:
        for name in experiment.sets:
            for repeat in range(max(effort.folds, effort.repeats)):
                for model in experiment.published:
                    if repeat < experiment.repeats(model, name, effort):
                        key = key_of(effort, experiment.name, name, model, repeat)
                        yield Cell(key, name, is_deep(model), partial(_search, experiment, effort, name, model, repeat))
    for name, regime in SUBSPACES:
        yield Cell(key_of(effort, "subspace", name, regime), name, True, partial(_subspace, effort, name, regime))


def run_cells(bench: Bench, effort: Effort) -> list[str]:
    """Returns the cells that failed. A cell that another process holds is left to it."""
    failed = []
    for cell in all_cells(effort):
        folder = data.folder_of(bench.data, cell.set)
        if folder is None or not bench.sets(folder.name):
            continue
        with bench.scratch(f"{cell.key}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            try:
                bench.measured(cell.key, partial(_described, cell, folder, str(bench.vectors)))
            except Exception:  # One failure must not cost an unattended run its other cells.
                traceback.print_exc()
                failed.append(cell.key)
    return failed


def _described(cell: Cell, folder: Path, vectors: str) -> Result:
    started, result = time.process_time(), cell.measure(folder, vectors)
    return result | {"folder": folder.name, "vectors": Path(vectors).name, "cpu_seconds": time.process_time() - started}


def _search(
    experiment: Experiment, effort: Effort, name: str, model: str, repeat: int, folder: Path, vectors: str
) -> Result:
    """The development rows choose the candidate. The grid control also notes how the others' test scores spread."""
    train, dev, test, available = data.split(folder, name, experiment.protocol, repeat, effort.file_rows)
    variant = model.rpartition(", ")[2]
    if is_deep(model) and effort.deep_rows:
        train = train.take(np.arange(min(len(train), effort.deep_rows)))
    if variant == "shuffled":
        train = replace(train, inputs=shuffled(train.inputs, np.random.default_rng(repeat)))
    if variant == "cut":
        train, dev, test = (replace(part, inputs=first_tokens(part.inputs, 60)) for part in (train, dev, test))
    if variant in _REWRITES:
        train, dev, test = (part and controls.rewritten(part, _REWRITES[variant]) for part in (train, dev, test))
    if variant == "other vectors" and not effort.file_rows:  # A smoke test downloads nothing.
        vectors = DEFAULT_VECTORS
    sizes = {"available": available, "rows": [len(train), 0 if dev is None else len(dev), len(test)]}
    if variant == "in PyTorch":
        most = 2 if effort.file_rows else 50
        merit, score = controls.swem_in_pytorch("concat" in model, (train, dev, test), vectors, most, repeat)
        return sizes | {"accuracy": score, "candidates": [{"table": "tuned", "dev": merit}]}
    train.forget()  # Or a model's time would depend on the cell before it.
    best, merit, candidates, epochs, ends, started = None, -1.0, [], [], [], time.thread_time()
    run = Run(seed=repeat, dev=dev, on_epoch=lambda epoch: ends.append(time.thread_time()))
    for recipe in experiment.search(model, effort, vectors, repeat):
        ends.clear()
        fitted = fit_model(recipe, train, run)
        epochs.extend(np.diff(ends))
        if (score := 0.0 if dev is None else _score(fitted, dev)) > merit:
            best, merit = fitted, score
        candidates.append({"table": getattr(recipe, "table", None), "dev": score})
        if variant == "grid":
            candidates[-1]["test"] = _score(fitted, test)
    if variant == "refitted":
        whole = data.split(folder, name, "untuned", repeat, effort.file_rows).train
        best = fit_model(recipe_from_json(best.settings), whole, Run(seed=repeat))
    seconds = time.thread_time() - started
    return sizes | {
        "accuracy": _score(best, test),
        "candidates": candidates,
        "search_seconds": seconds,
        "epoch_seconds": float(np.median(epochs)) if epochs else None,
        "settings": best.settings,
    }


def _score(model: Model, examples: Examples) -> float:
    """Accuracy in percent, or MAP for a ranking."""
    examples = examples.aligned(model.labels)
    return 100 * metric_for(examples.targets)(examples, model.decision.outcome(model.scorer.score(examples.inputs)))


def _subspace(effort: Effort, name: str, regime: str, folder: Path, vectors: str) -> Result:
    train, _, test, _ = data.split(folder, name, "untuned", 0, effort.file_rows)
    options = {"trained": (), "frozen": (), regime: SUBSPACES[name, regime][0]}
    if effort.whole_grids:
        options |= {"filters": 128, "window": 5, "batch_size": 128, "max_tokens": 108 if name == "ag" else 305}
    return run_study(
        "subspace", train, test, Run(), vectors=vectors, rows=effort.subspace_rows or len(train), **options
    )
