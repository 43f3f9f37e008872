"""`shallows.compare`: from files or frames to a board."""

import os
from collections.abc import Sequence
from typing import Any

from shallows.data.loading import Reading, load_examples
from shallows.data.tables import ReadOptions
from shallows.recipes.base import DEFAULT_VECTORS
from shallows.report.board import Board
from shallows.runtime.threads import thread_count
from shallows.selection.comparison import Plan, run_comparison
from shallows.selection.tuner import Sampler
from shallows.storage.atomic import StrPath
from shallows.tasks import Columns
from shallows.training.run import Run


def compare(
    data: Any,
    *,
    test: Any = None,
    dev: Any = None,
    text: str | Sequence[str] = (),
    label: str | Sequence[str] = (),
    group: str | None = None,
    weight: str | None = None,
    task: str | None = None,
    models: str | Sequence[str] | None = None,
    budget: float | None = None,
    trials: int | None = None,
    folds: int | None = None,
    search: Sampler = "tpe",
    metric: str | None = None,
    precision: float | None = None,
    vectors: StrPath | None = DEFAULT_VECTORS,
    seed: int = 0,
    threads: int | None = None,
    device: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    quoting: Any = None,
    header: bool | None = None,
) -> Board:
    """Tune each preset on a labelled file or frame within `budget` seconds (60), and rank them."""
    names = [name.strip() for name in models.split(",")] if isinstance(models, str) else models
    table = None if vectors is None or vectors == "none" else os.fspath(vectors)
    plan = Plan(names, budget, trials, folds, precision, table, search)
    columns = Columns(_names(text), _names(label), group, weight)
    reading = Reading(columns, task, ReadOptions(encoding, delimiter, quoting, header))
    train = load_examples(data, reading)
    dev, test = (
        None if s is None else load_examples(s, reading, train.columns, train.targets.task) for s in (dev, test)
    )
    return Board(run_comparison(train, test, plan, Run(seed, thread_count(threads), dev, metric, device)))


def _names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns or ())
