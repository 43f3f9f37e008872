"""The papers' analyses of why a simple model is enough, on anyone's data.

A study is a module with `measure(setup, **options)`, which returns its figures as JSON values, and
`present(results)`, which derives its page from those figures alone.
"""

import importlib
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.report.folder import RESULTS, require_own, write_results
from shallows.report.page import render
from shallows.report.versions import versions
from shallows.selection.copies import with_units
from shallows.selection.splits import split_off_test
from shallows.studies.setup import Setup
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import require_learnable
from shallows.training.run import Run

NAMES = ("word-order", "subspace", "dimensions", "common-component", "cost")
BASELINES = "baselines"  # It reads several data sets, so it has its own entry point.
RESULTS_VERSION = 1
_FEWEST_ROWS = 1000


def study_named(name: str) -> ModuleType:
    if name not in NAMES:
        raise SettingError(f"There is no study {name!r}. Choose from: {', '.join(NAMES)}, {BASELINES}.")
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")


def run_study(
    name: str,
    train: Examples,
    test: Examples | None,
    run: Run,
    *,
    vectors: str | None = DEFAULT_VECTORS,
    rows: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The content of `results.json`. It trains on `rows` rows, or on as many as hold the study's `MOST_TOKENS`."""
    study = study_named(name)
    require_learnable(train)
    if train.targets.task not in study.TASKS:
        raise SettingError(
            f"The {name} study cannot use {train.targets.task} data. It takes: {', '.join(sorted(study.TASKS))}."
        )
    if rows is not None and rows < 2:
        raise SettingError(f"--rows is {rows}. Give two or more.")
    if test is None:
        train, test = split_off_test(train, run.seed, run.threads)
    available = len(train)
    rows = rows or max(int(study.MOST_TOKENS / max(train.profile.mean_tokens, 1)), _FEWEST_ROWS)
    if rows < available:
        log.info(f"Training on a sample of {rows:,} of the {available:,} rows; --rows changes that.")
        train = train.take(np.sort(run.random().choice(available, rows, replace=False)))
    setup = Setup(train, with_units(test, run.threads).aligned(train.targets.labels), run, vectors)
    results = {
        "version": RESULTS_VERSION,
        "study": name,
        "data": Path(train.source).name,
        "metric": setup.metric.name,
        "train_rows": len(train),
        "available_rows": available,
        "test_rows": len(test),
        "seed": run.seed,
        "versions": versions(),
    }
    results |= study.measure(setup, **options)
    return results | {"conclusion": study.present(results).conclusion}


def require_room(folder: StrPath) -> None:
    require_own(folder, ("report.html", RESULTS), study=True)


def save_study(results: dict[str, Any], folder: StrPath) -> None:
    require_room(folder)
    page = study_named(results["study"]).present(results)
    html = render("studies/templates/study.html", title=page.title, page=page, results=results)
    write_results(folder, results, {"report.html": html})
