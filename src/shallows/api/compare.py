"""`shallows.compare`: from files or frames to a board."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from shallows.api.arguments import files_in, places_of, read_options, rejecting
from shallows.api.labelled import held_out, reading_from
from shallows.api.options import (
    DEFAULTS,
    CompareOptions,
    Shares,
    TeachingOptions,
    checking_keywords,
    presets_in,
    vectors_in,
    without_defaults,
)
from shallows.api.origin import label_files, origin_of
from shallows.api.teachers import answers_csv, descriptions_in, require_labels_for, teacher_for, with_described_labels
from shallows.api.teaching import asks_for_teaching, unlabelled_rows
from shallows.api.to_label import records_to_label
from shallows.api.train import run_from
from shallows.base.clock import clock
from shallows.base.errors import SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.data.descriptions import Descriptions
from shallows.data.examples import Examples
from shallows.data.loading import load_examples
from shallows.data.positive import looking_for, settle_positive
from shallows.data.sources import is_name
from shallows.loading import is_model_file, load
from shallows.models.metrics import metric_for
from shallows.report.agreement import board_of
from shallows.report.board import Board, require_room
from shallows.report.command import compare_command
from shallows.report.findings import Findings
from shallows.report.plots import load_plotting
from shallows.selection.asking import LanguageModelTeacher
from shallows.selection.audit import audit
from shallows.selection.comparing import run_comparison, teacher_entries
from shallows.selection.copies import with_units
from shallows.selection.corrections import Corrections, corrected, read_corrections
from shallows.selection.distribution import label_distribution
from shallows.selection.outside import outside_entries, over_real_labels
from shallows.selection.plan import Plan
from shallows.selection.splits import split_off_test
from shallows.selection.teaching import ROW_NAMES
from shallows.selection.threshold_wording import warn_of_unmet
from shallows.selection.without_labels import model_labelled
from shallows.text.inputs import Inputs
from shallows.training import require_learnable
from shallows.training.run import Run
from shallows.training.teaching.pseudo_labels import Teacher

_REPORT_SECONDS = 1.2
_WRITTEN_TEXT_BYTES_A_SECOND = 50e6


@checking_keywords
def compare(
    data: Any,
    *,
    test: Any = None,
    dev: Any = None,
    models: str | Sequence[str] | None = None,
    budget: float | None = None,
    trials: int | None = None,
    folds: int | None = None,
    search: Literal["tpe", "random", "grid"] = "tpe",
    settings: Mapping[str, Any] | Sequence[str] | None = None,
    precision: Shares | None = None,
    predictions: Mapping[str, Any] | None = None,
    out_dir: StrPath | None = None,
    save: str = "recommended",
    rejects: StrPath | None = None,
    ray: str | None = None,
    **options: Unpack[TeachingOptions],
) -> Board:
    """Tune several kinds of model on labelled data, and rank them.

    Parameters
    ----------
    data : path, frame, or a list of them
        The labelled rows: files, patterns, folders or URIs.

        A frame is a pandas, Polars or Arrow table, a dict of columns, or a list of dicts.
    test : path, frame, or a list of them, optional
        Labelled rows that are scored at the very end, and choose nothing. By default, a fifth of `data` is held out.
    dev : path, frame, or a list of them, optional
        Labelled rows on which to choose settings and models. By default, some training rows are held out for that.
    models : str or list of str, optional
        The presets to compare, such as "fused,bow,nbsvm", or "all". By default, those that suit the task.
    budget : float, optional
        The seconds that the whole comparison may take. It is 60 unless you give `trials`.
    trials : int, optional
        How many settings to try for each preset, in place of a `budget`. Such a run is repeatable.
    folds : int, optional
        Cross-validate in this many folds. By default, the size of the data decides.
    search : str, default "tpe"
        How the settings to try are drawn: "tpe" (the default, guided by earlier trials), "random" or "grid".
    settings : dict or list of str, optional
        A setting of one preset, which the search then leaves alone, such as "bow.ngrams=3".

        A dict such as {"bow.ngrams": 3} does the same.
    precision : float, str, list or dict, optional
        The share of answers that must be right, such as 0.9, or "billing=0.97" for one label. The models give no
        answer where they are too unsure for that.

        A dict maps labels to their shares.
    predictions : dict, optional
        Another model to put on the board, under a name: a saved model, a Hugging Face classifier's folder, or a file
        of its answers to the test rows.

        Write it as {"bert": "bert.csv"}. The answers may also be a frame or a list.
    out_dir : path, optional
        The folder for the saved model, the report and the other results.

        Without it, nothing is written.
    save : str, default "recommended"
        The model to save: "recommended" (the default: fast, and about as good as the best), "best" or "fastest".
    rejects : path, optional
        A file for the records that cannot be read. Without it, such a record is an error.
    ray : str, optional
        The address of a Ray cluster on which to run the trials. "local" starts one.
    **options
        Which columns to read (`text`, `label`), how to read the files, and how to learn from rows without a label.

    Returns
    -------
    Board
        It prints as a table, and `board.recommended` is the model to use.

    Examples
    --------
    >>> board = shallows.compare("tickets.csv", models="majority,bow", trials=1)
    >>> list(board)
    ['bow', 'majority']
    >>> board.recommended.predict("Where is my parcel?")
    'delivery'
    """
    everything: CompareOptions = {
        **options,
        "test": test,
        "dev": dev,
        "models": models,
        "budget": budget,
        "trials": trials,
        "folds": folds,
        "search": search,
        "settings": settings,
        "precision": precision,
        "predictions": predictions,
        "out_dir": out_dir,
        "save": save,
        "rejects": rejects,
        "ray": ray,
    }
    board = board_of(investigate(data, everything, clock.now()))
    warn_of_unmet(board[save].tuning)
    if out_dir is not None:
        board.save(out_dir, model=save)
    return board


def investigate(data: Any, options: CompareOptions, started: float) -> Findings:
    """The budget began at `started`. With an `out_dir`, it must cover writing the results too."""
    predictions, folder = options.get("predictions"), options.get("out_dir")
    if not isinstance(predictions, Mapping | None):
        raise SettingError('predictions must name each outside model, as in predictions={"bert": "bert.csv"}.')
    if (save := options.get("save", DEFAULTS["save"])) not in ("recommended", "best", "fastest"):
        raise SettingError(f"--save is {save!r}. Use recommended, best or fastest.")
    places = files_in(data, options.get("dev"), options.get("test"), options.get("unlabelled"))
    places += files_in(options.get("corrections"))
    places += places_of(options.get("vectors"), options.get("teacher"), options.get("descriptions"))
    places += places_of(*(predictions or {}).values())
    inputs = tuple(Path(place.path) for place in places if place.is_local)
    if folder is not None:
        require_room(folder, inputs)
    with rejecting(options.get("rejects"), places):
        return replace(_findings(data, options, _plan(options, started)), inputs=inputs)


def _findings(data: Any, options: CompareOptions, plan: Plan) -> Findings:
    descriptions, corrections = descriptions_in(options), read_corrections(options.get("corrections"))
    whole, train, dev, test = _splits(data, options, descriptions, corrections)
    _require_judgeable(options, train, dev, test)
    run, unlabelled = run_from(options, dev), unlabelled_rows(options, train, dev, test)
    texts = unlabelled and unlabelled.inputs
    others = [*(unlabelled.data if unlabelled else ()), *label_files(corrections, descriptions)]
    origin = origin_of(options, others, train=whole or train, dev=dev, test=None if whole else test)
    plan = replace(plan, origin=origin)
    teacher = teacher_for(options, descriptions, texts, train, plan.vectors, run, test)
    if options.get("out_dir") is not None:
        load_plotting()
    if len(train) or teacher is None:
        assert test is not None
        findings = _compared(data, options, train, test, texts, replace(plan, teacher=teacher), run, whole)
    else:
        findings = _without_labels(data, options, teacher, train, test, plan, run)
    comparison = findings.comparison
    if isinstance(teacher, LanguageModelTeacher):
        comparison = replace(comparison, notes=(*comparison.notes, teacher.summary))
        findings = replace(findings, comparison=comparison, model_labelled=answers_csv(teacher, train))
    save = options.get("save", DEFAULTS["save"])
    model = findings.chosen(save).model
    to_label = records_to_label(model, unlabelled, run) if model and unlabelled and texts else None
    return replace(findings, to_label=to_label, save=save)


def _compared(
    data: Any,
    options: CompareOptions,
    train: Examples,
    test: Examples,
    unlabelled: Inputs | None,
    plan: Plan,
    run: Run,
    whole: Examples | None = None,
) -> Findings:
    metric = metric_for(train.targets, run.metric)
    test_data = data if options.get("test") is None else options["test"]
    sources = _with_models_opened(options.get("predictions") or {})
    outside, labels = outside_entries(sources, test, test_data, read_options(options), metric, run.device)
    others = {"test": test} if run.dev is None else {"development": run.dev, "test": test}
    audited = audit(train, others, run.threads, unlabelled, plan.teacher.models if plan.teacher else ())
    for warning in audited.warnings:
        log.warning(warning)
    if options.get("out_dir") is not None:
        text_bytes = int(test.inputs.offsets[-1] - test.inputs.offsets[0])
        plan = replace(plan, closing_seconds=_REPORT_SECONDS + text_bytes / _WRITTEN_TEXT_BYTES_A_SECOND)
    comparison = run_comparison(train, test, plan, run, whole)
    if outside:
        metric = over_real_labels(metric, len(test.targets.labels))
        comparison = replace(comparison, metric=metric, test=test.aligned(labels)).tested(*outside)
    return Findings(comparison, audited, compare_command(data, without_defaults(options)), ())


def _without_labels(
    data: Any, options: CompareOptions, teacher: Teacher, blank: Examples, test: Examples | None, plan: Plan, run: Run
) -> Findings:
    """The teacher's answers are the training rows. Without a `test`, some of them are the test rows too."""
    rows = model_labelled(teacher, blank, options.get("positive"), plan.vectors, run)
    train = rows.train
    judged = rows.apart if test is None else test
    if judged is None:
        train, judged = split_off_test(train, run.seed, run.threads)
    judged = looking_for(judged, train.targets.positive)
    unlabelled = rows.helper.unlabelled if rows.helper else None
    findings = _compared(data, options, train, judged, unlabelled, replace(plan, teacher=rows.helper), rows.run)
    comparison = findings.comparison
    if test is None:
        assert comparison.recommended.model is not None
        labels = label_distribution(comparison.recommended.model, teacher.unlabelled, run.threads)
        return replace(findings, has_labels=False, distribution=labels)
    note = f"No training row has a label, so the models learnt the teacher's answers to {len(train):,} texts."
    if run.dev is None:
        note += " Dev is their agreement with the teacher."
    comparison = comparison.tested(*teacher_entries(teacher, train, rows.pseudo_labels, comparison.test))
    return replace(findings, has_labels=False, comparison=replace(comparison, notes=(note, *comparison.notes)))


def _require_judgeable(options: CompareOptions, train: Examples, dev: Examples | None, test: Examples | None) -> None:
    predictions = options.get("predictions") or ()
    for name in predictions:
        if name in ROW_NAMES and asks_for_teaching(options):
            raise SettingError(f"--predictions: the name {name!r} is taken. Choose another, such as my-{name}.")
    if predictions and test is None:
        raise SettingError("--predictions are judged on labelled rows, and there are none. Give some with --test.")
    require_labels_for(options.get("precision"), train, dev)


def _with_models_opened(predictions: Mapping[str, Any]) -> dict[str, Any]:
    return {name: load(own) if is_name(own) and is_model_file(own) else own for name, own in predictions.items()}


def _plan(options: CompareOptions, started: float) -> Plan:
    plan = Plan(
        models=presets_in(options.get("models")),
        budget=options.get("budget"),
        trials=options.get("trials"),
        folds=options.get("folds"),
        precision=options.get("precision"),
        vectors=vectors_in(options),
        sampler=options.get("search", DEFAULTS["search"]),
        settings=options.get("settings") or (),
        started=started,
    )
    if (address := options.get("ray")) is None:
        return plan
    from shallows.integrations.ray_cluster import ray_workers

    return replace(plan, workers=ray_workers(address))


def _splits(
    data: Any, options: CompareOptions, descriptions: Descriptions | None, corrections: Corrections
) -> tuple[Examples | None, Examples, Examples | None, Examples | None]:
    """Any data that the test rows were split from; then training, development and test rows, numbered alike."""
    reading = replace(reading_from(options), keeps_ids=True)
    train = load_examples(data, replace(reading, described=descriptions.labels if descriptions else ()))
    if len(train) or not descriptions:
        require_learnable(train)
        train = settle_positive(train, options.get("positive"))
    given = held_out(options.get("dev"), reading, train), held_out(options.get("test"), reading, train)
    dev, test = (None if rows is None else rows.aligned(train.targets.labels) for rows in given)
    train, dev = corrected(corrections, train, dev)
    run, whole = run_from(options), None
    if test is None and len(train):
        whole = train
        train, test = split_off_test(train, run.seed, run.threads)
    described = partial(with_described_labels, descriptions=descriptions, known=train)
    test = test and with_units(described(test), run.threads)
    return whole and described(whole), described(train), dev and described(dev), test
