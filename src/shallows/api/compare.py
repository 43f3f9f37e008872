"""`shallows.compare`: from files or frames to a board."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.base.tasks import Columns
from shallows.base.threads import thread_count
from shallows.comparison.audit import audit
from shallows.comparison.outside import outside_entries, over_real_labels
from shallows.comparison.report.board import Board
from shallows.comparison.report.command import compare_command
from shallows.comparison.report.findings import Findings
from shallows.comparison.report.plots import load_plotting
from shallows.comparison.running import Plan, run_comparison
from shallows.comparison.splits import split_off_test
from shallows.comparison.tuner import Sampler
from shallows.data.examples import Examples
from shallows.data.loading import Reading, load_examples
from shallows.data.tables import ReadOptions
from shallows.models.metrics import metric_for
from shallows.text.vectors import DEFAULT_VECTORS
from shallows.training import require_learnable
from shallows.training.run import Run

_REPORT_SECONDS = 1.2
_WRITTEN_TEXT_BYTES_A_SECOND = 50e6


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
    predictions: Mapping[str, Any] | None = None,
    vectors: StrPath | None = DEFAULT_VECTORS,
    seed: int = 0,
    threads: int | None = None,
    device: str | None = None,
    ray: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    quoting: Any = None,
    header: bool | None = None,
) -> Board:
    """Tune each preset on a labelled file or frame within `budget` seconds (60), and rank them.

    `predictions` names other models' answers to the test rows: for each, a file, a frame or a list.
    The other arguments are the options of `shallows compare`.
    """
    return Board(investigate(locals(), clock.now()))


def investigate(arguments: Mapping[str, Any], started: float, *, then_saving: bool = False) -> Findings:
    """`compare` for the command line too, whose budget began at `started` and must cover writing the results."""
    defaults = compare.__kwdefaults__ or {}
    given = SimpleNamespace(**defaults | dict(arguments))
    if not isinstance(given.predictions, Mapping | None):
        raise SettingError('predictions must name each outside model, as in predictions={"bert": "bert.csv"}.')
    plan = _plan(given, started)
    options = ReadOptions(given.encoding, given.delimiter, given.quoting, given.header)
    reading = Reading(Columns(_names(given.text), _names(given.label), given.group, given.weight), given.task, options)
    train, dev, test = _splits(given, reading)
    metric, origin = metric_for(train.targets, given.metric), given.data if given.test is None else given.test
    outside, labels = outside_entries(given.predictions or {}, test, origin, options, metric)
    run = Run(given.seed, thread_count(given.threads), dev, given.metric, given.device)
    audited = audit(train, {"test": test} if dev is None else {"development": dev, "test": test}, run.threads)
    for warning in audited.warnings:
        log.warning(warning)
    if then_saving:
        load_plotting()
        text_bytes = int(test.inputs.offsets[-1] - test.inputs.offsets[0])
        plan = replace(plan, closing_seconds=_REPORT_SECONDS + text_bytes / _WRITTEN_TEXT_BYTES_A_SECOND)
    comparison = run_comparison(train, test, plan, run)
    if outside:
        metric = over_real_labels(metric, len(test.targets.labels))
        comparison = replace(comparison, metric=metric, test=test.aligned(labels)).tested(*outside)
    return Findings(comparison, audited, compare_command(arguments, defaults), input_paths(arguments))


def input_paths(arguments: Mapping[str, Any]) -> tuple[Path, ...]:
    sources = *map(arguments.get, ("data", "dev", "test", "vectors")), *(arguments.get("predictions") or {}).values()
    return tuple(Path(source).absolute() for source in sources if isinstance(source, str | os.PathLike))


def _plan(given: SimpleNamespace, started: float) -> Plan:
    names = [name.strip() for name in given.models.split(",")] if isinstance(given.models, str) else given.models
    table = None if given.vectors is None or given.vectors == "none" else os.fspath(given.vectors)
    plan = Plan(names, given.budget, given.trials, given.folds, given.precision, table, given.search, started)
    if given.ray is None:
        return plan
    from shallows.integrations.ray_trials import ray_workers

    return replace(plan, workers=ray_workers(given.ray))


def _splits(given: SimpleNamespace, reading: Reading) -> tuple[Examples, Examples | None, Examples]:
    """Training, development and test rows, all numbered by the training labels."""
    train = load_examples(given.data, reading)
    require_learnable(train)

    def held_out(source: Any) -> Examples:
        return load_examples(source, reading, train.columns, train.targets.task).aligned(train.targets.labels)

    dev = None if given.dev is None else held_out(given.dev)
    rest, test = split_off_test(train, given.seed) if given.test is None else (train, held_out(given.test))
    return rest, dev, test


def _names(columns: str | Sequence[str] | None) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns or ())
