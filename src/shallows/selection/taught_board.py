"""A comparison with a teacher: one search without it and one with it, on the same folds, and a board of both."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from shallows.base.errors import SettingError
from shallows.base.threads import single_threaded_blas
from shallows.data.examples import Examples, Outcome
from shallows.selection.finals import refit_all
from shallows.selection.results import Comparison, Entry
from shallows.selection.running import Plan, run_comparison
from shallows.selection.significance import includes_zero, interval, resampled_scores
from shallows.selection.teaching import TeachingTrial
from shallows.training.run import Run
from shallows.training.teaching.lessons import Teacher, label_shares

_ROW_NAMES = TEACHER, TAUGHT, UNTAUGHT = "teacher", "taught", "untaught"
_LEAST_UNTAUGHT_SHARE, _MOST_UNTAUGHT_SHARE, _REFITTING_SHARE = 0.2, 0.5, 0.1  # Of the budget.
_FEW_ROWS_OF_A_LABEL = 100


def compare_taught(
    train: Examples, test: Examples, plan: Plan, run: Run, teacher: Teacher, whole: Examples | None
) -> Comparison:
    """The rows are those of the better search, the other's recommended model, and the teacher.

    `whole` is the data that the test rows were split from, if it is scarce. Few labels are too dear to leave out, so
    the models are then refitted on all of it, once they have been scored.
    """
    # A split by time may leave a label out of training, and then no calibration suits the whole.
    scarce = whole if whole and whole.targets.labels == train.targets.labels else None
    untaught, taught = (run_comparison(train, test, own, run) for own in _plans(plan, teacher, train, bool(scarce)))
    trial = TeachingTrial(teacher, _dev(taught.best), _dev(untaught.best), taught.held, taught.metric, run.seed)
    shown, other = (taught, untaught) if trial.helps else (untaught, taught)
    notes = [f"{trial.summary} {_who_was_taught(trial, other.recommended)}", *filter(None, [teacher.caveat])]
    entries, extra = list(shown.entries), [replace(other.recommended, name=UNTAUGHT if trial.helps else TAUGHT)]
    if scarce:
        with_lesson = teacher.teach(scarce)
        entries = _refitted(entries, with_lesson if trial.helps else scarce, run)
        extra = _refitted(extra, scarce if trial.helps else with_lesson, run)
        notes.append(f"After scoring, the models were refitted on all {len(scarce):,} labelled rows, test rows too.")
    merged = replace(shown, entries=_ranked(entries + extra, shown), notes=(*notes, *shown.notes))
    merged = replace(merged, interrupted=untaught.interrupted or taught.interrupted)
    return merged.tested(_teacher_entry(teacher, train, shown.test)) if teacher.outside else merged.tested()


def is_scarce(examples: Examples) -> bool:
    return len(examples) < _FEW_ROWS_OF_A_LABEL * len(examples.targets.labels)


def require_free_names(names: Iterable[str]) -> None:
    for name in names:
        if name in _ROW_NAMES:
            raise SettingError(f"--predictions: the name {name!r} is taken. Choose another, such as my-{name}.")


def _plans(plan: Plan, teacher: Teacher, train: Examples, refitting: bool) -> tuple[Plan, Plan]:
    """Without the teacher, then with it. They share the budget roughly as they do the rows."""
    taught = replace(plan, teach=teacher.teach)
    if plan.trials:
        return plan, taught
    share = min(max(len(train) / (len(train) + len(teacher.pile)), _LEAST_UNTAUGHT_SHARE), _MOST_UNTAUGHT_SHARE)
    closing = plan.closing_seconds + _REFITTING_SHARE * plan.seconds * refitting
    return replace(plan, budget=share * plan.seconds, closing_seconds=0), replace(taught, closing_seconds=closing)


def _dev(entry: Entry) -> Outcome:
    assert entry.dev_outcome is not None
    return entry.dev_outcome


def _ranked(entries: list[Entry], comparison: Comparison) -> tuple[Entry, ...]:
    metric = comparison.metric
    entries = sorted(entries, key=lambda entry: -metric.merit(entry.dev or 0.0))
    resampled = resampled_scores(metric, comparison.held, list(map(_dev, entries)), comparison.seed)
    tied = [includes_zero(interval(own - resampled[0])) for own in resampled]
    return tuple(replace(entry, tied=own) for entry, own in zip(entries, tied, strict=True))


def _refitted(entries: list[Entry], examples: Examples, run: Run) -> list[Entry]:
    """An entry whose refit fails keeps the model that was scored."""
    blueprints = {entry: entry.blueprint for entry in entries if entry.blueprint}
    trials = {str(id(trial)): trial for blueprint in blueprints.values() for trial in blueprint.members}
    with single_threaded_blas():
        refits, _ = refit_all(trials, examples, replace(run, dev=None))
    return [
        replace(entry, refitted=blueprint.build([refits[trial].scorer for trial in blueprint.members], examples))
        if all(trial in refits for trial in blueprint.members)
        else entry
        for entry, blueprint in blueprints.items()
    ]


def _teacher_entry(teacher: Teacher, train: Examples, test: Examples) -> Entry:
    """Where it has no answer, it gives the labels' shares, as a model does for a text with no known word."""
    answers = teacher.lesson(train).answer(test.inputs).astype(np.float64)
    probabilities = np.where(answers.any(axis=1, keepdims=True), answers, label_shares(train))
    outcome = Outcome(probabilities.argmax(axis=1), probabilities)
    return Entry(TEACHER, outcome, texts_per_second=teacher.texts_per_second(test.inputs))


def _who_was_taught(trial: TeachingTrial, other: Entry) -> str:
    rows = f"{len(trial.teacher.pile):,} unlabelled rows"
    if trial.helps:
        return f"So the models learnt from {rows}; the row {UNTAUGHT} is {other.name} without them."
    return f"So only the row {TAUGHT}, which is {other.name}, learnt from the {rows}."
