"""`shallows.compare`: from files or frames to a board."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from shallows.api.inputs import files_in, held_out, places_of, reading_from
from shallows.api.options import CompareOptions, checking_keywords, presets_in, vectors_in
from shallows.api.origin import origin_of
from shallows.api.teaching import teacher_for, unlabelled_rows
from shallows.api.to_label import records_to_label
from shallows.api.train import run_from
from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.data.loading import Reading, load_examples
from shallows.data.positive import settle_positive
from shallows.data.sources import is_name
from shallows.loading import is_model_file, load
from shallows.models.metrics import metric_for
from shallows.report.board import Board, require_room
from shallows.report.command import compare_command
from shallows.report.findings import Findings
from shallows.report.plots import load_plotting
from shallows.selection.audit import audit
from shallows.selection.comparing import run_comparison
from shallows.selection.copies import with_units
from shallows.selection.corrections import corrected
from shallows.selection.outside import outside_entries, over_real_labels
from shallows.selection.plan import Plan
from shallows.selection.splits import split_off_test
from shallows.selection.teaching import ROW_NAMES
from shallows.selection.thresholds import warn_of_unmet
from shallows.training import require_learnable

_REPORT_SECONDS = 1.2
_WRITTEN_TEXT_BYTES_A_SECOND = 50e6


@checking_keywords
def compare(data: Any, **options: Unpack[CompareOptions]) -> Board:
    """Tune each preset on labelled data, and rank them.

    Parameters
    ----------
    data : path, list of paths or data frame
        The labelled rows. `test` and `dev` take the same. Without `test`, a fifth of `data` is held out.
    models : str or list of str, optional
        The presets, or "all". By default, those that suit the task.
    settings : dict, optional
        Settings to fix, as in `{"bow.ngrams": 3}`.
    budget : float, optional
        Seconds for the whole call: 60, unless `trials` gives a number of trials for each preset.
    vectors : str or None, default "auto"
        Pretrained word vectors: a file, folder or name. With "auto" each preset has its own, and with None, none has.
    predictions : dict, optional
        Other models' answers to the test rows, by name: for each, a file, a frame, a list or a model.
    out_dir : path, optional
        Where to write the results and the model that `save` names. Nothing is written without it.
    **options
        The other options of `shallows compare`.

    Returns
    -------
    Board
        It prints as a table, and `board.recommended` is the model to use.
    """
    board = Board(investigate(data, options, clock.now()))
    warn_of_unmet(board[options.get("save", "recommended")].tuning)
    if (folder := options.get("out_dir")) is not None:
        board.save(folder, model=options.get("save", "recommended"))
    return board


def investigate(data: Any, options: CompareOptions, started: float) -> Findings:
    """The budget began at `started`. With an `out_dir`, it must cover writing the results too."""
    predictions, folder = options.get("predictions"), options.get("out_dir")
    if not isinstance(predictions, Mapping | None):
        raise SettingError('predictions must name each outside model, as in predictions={"bert": "bert.csv"}.')
    if (save := options.get("save", "recommended")) not in ("recommended", "best", "fastest"):
        raise SettingError(f"--save is {save!r}. Use recommended, best or fastest.")
    plan, reading = _plan(options, started), replace(reading_from(options), keeps_ids=True)
    places = files_in(data, options.get("dev"), options.get("test"), options.get("unlabelled"))
    places += files_in(options.get("corrections"))
    places += places_of(options.get("vectors"), options.get("teacher"), *(predictions or {}).values())
    inputs = tuple(Path(place.path) for place in places if place.is_local)
    if folder is not None:
        require_room(folder, inputs)
    whole, train, dev, test = _splits(data, options, reading)
    run, unlabelled = run_from(options, dev), unlabelled_rows(options, train, dev, test)
    texts, tables = unlabelled and unlabelled.inputs, unlabelled.data if unlabelled else []
    given_test = None if whole else test
    plan = replace(plan, origin=origin_of(options, tables, train=whole or train, dev=dev, test=given_test))
    plan = replace(plan, teacher=teacher_for(options, texts, train, plan.vectors, run))
    for name in set(ROW_NAMES) & set(predictions or ()) if plan.teacher else ():
        raise SettingError(f"--predictions: the name {name!r} is taken. Choose another, such as my-{name}.")
    metric, origin = metric_for(train.targets, run.metric), data if options.get("test") is None else options["test"]
    sources = _with_models_opened(predictions or {})
    outside, labels = outside_entries(sources, test, origin, reading.options, metric, run.device)
    others = {"test": test} if dev is None else {"development": dev, "test": test}
    audited = audit(train, others, run.threads, texts, plan.teacher.models if plan.teacher else (), run.metric)
    for warning in audited.warnings:
        log.warning(warning)
    if folder is not None:
        load_plotting()
        text_bytes = int(test.inputs.offsets[-1] - test.inputs.offsets[0])
        plan = replace(plan, closing_seconds=_REPORT_SECONDS + text_bytes / _WRITTEN_TEXT_BYTES_A_SECOND)
    comparison = run_comparison(train, test, plan, run, whole)
    if outside:
        metric = over_real_labels(metric, len(test.targets.labels))
        comparison = replace(comparison, metric=metric, test=test.aligned(labels)).tested(*outside)
    model = comparison.recommended.model
    to_label = records_to_label(model, unlabelled, run) if model and unlabelled and texts else None
    return Findings(comparison, audited, compare_command(data, options), inputs, to_label)


def _with_models_opened(predictions: Mapping[str, Any]) -> dict[str, Any]:
    return {name: load(own) if is_name(own) and is_model_file(own) else own for name, own in predictions.items()}


def _plan(options: CompareOptions, started: float) -> Plan:
    limits = options.get("budget"), options.get("trials"), options.get("folds"), options.get("precision")
    plan = Plan(presets_in(options.get("models")), *limits, vectors_in(options), options.get("search", "tpe"), started)
    plan = replace(plan, settings=options.get("settings") or ())
    if (address := options.get("ray")) is None:
        return plan
    from shallows.integrations.ray_cluster import ray_workers

    return replace(plan, workers=ray_workers(address))


def _splits(
    data: Any, options: CompareOptions, reading: Reading
) -> tuple[Examples | None, Examples, Examples | None, Examples]:
    """Any data that the test rows were split from; then training, development and test rows, numbered alike."""
    train = load_examples(data, reading)
    require_learnable(train)
    train = settle_positive(train, options.get("positive"))
    given = held_out(options.get("dev"), reading, train), held_out(options.get("test"), reading, train)
    dev, test = (None if rows is None else rows.aligned(train.targets.labels) for rows in given)
    train, dev = corrected(options.get("corrections"), train, dev)
    run, whole = run_from(options), None
    if test is None:
        whole = train
        train, test = split_off_test(train, run.seed, run.threads)
    return whole, train, dev, with_units(test, run.threads)
