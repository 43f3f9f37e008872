"""What the chosen model will do: how often it is right, how much it answers, and what it costs."""

from collections.abc import Iterator

import numpy as np

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.data.positive import positive_place
from shallows.models.metrics import metric_for
from shallows.models.metrics.answers import count_answers
from shallows.models.metrics.curves import CURVES
from shallows.models.metrics.ranking import RANKED
from shallows.report.depth import is_deep
from shallows.report.findings import Findings
from shallows.report.goals import answers_in_words
from shallows.selection.goals import Goals
from shallows.selection.model_thresholds import against_goals
from shallows.selection.results import Comparison, Entry
from shallows.selection.significance import FEWEST_UNITS, estimates
from shallows.selection.threshold_wording import unmet_in_words
from shallows.selection.thresholds import never_answers

_NONE_NEW = "no test row is new: each resembles a text seen in training"


def results(findings: Findings, chosen: Entry) -> Iterator[str]:
    """A model with a precision target is judged by its answers, and any other by its score."""
    assert chosen.model is not None
    comparison, subject = findings.comparison, f"The chosen model, {chosen.name},"
    rows = _test_rows(findings, chosen)
    if never_answers(chosen.model.decision):
        yield f"{subject} never answers: its precision target is out of reach."
        return
    if goals := goals_of(chosen):
        doubt, target = _precision_interval(comparison, chosen), _beside_target(comparison, chosen, goals)
        yield f"{subject} {answers(comparison, chosen, rows)}{doubt}{target}."
        yield from _answers_on_new_rows(findings, chosen)
        if chosen.outcome.abstained is not None:
            yield f"Made to answer every row, it would get {findings.summaries[chosen.name]['accuracy']:.1%} right."
        return
    yield f"{subject} {_score(findings, chosen, rows)}."
    yield from _in_plain_terms(findings, chosen)


def goals_of(entry: Entry) -> Goals:
    return Goals.saved_in(entry.model.tuning) if entry.model else Goals()


def answers(comparison: Comparison, entry: Entry, rows: str, only: np.ndarray | None = None) -> str:
    """What a model with a precision target does with the test rows, or with `only` some of them."""
    test, outcome = comparison.on_rows(entry.outcome, only)
    given, right, true = (int(column.sum()) for column in count_answers(test, outcome, _label_count(comparison)))
    if not given:
        return f"answers none of {rows}"
    if test.targets.exclusive:
        return f"answers {given / len(test):.1%} of {rows}, and {right / given:.1%} of its answers are right"
    return f"finds {right / max(true, 1):.1%} of the labels of {rows}, and {right / given:.1%} of its answers are right"


def _label_count(comparison: Comparison) -> int:
    return len(comparison.train.targets.labels)


def _precision_interval(comparison: Comparison, chosen: Entry) -> str:
    """Precision is accuracy on the rows that were answered."""
    abstained = chosen.outcome.abstained
    if abstained is None or abstained.all():
        return ""
    test, outcome = comparison.on_rows(chosen.outcome, np.flatnonzero(~abstained))
    accuracy = metric_for(comparison.train.targets, "accuracy")
    (precision,) = estimates(accuracy, test, [outcome], comparison.seed)
    return f" (95% interval {wording.span(accuracy.name, precision.interval)})"


def _beside_target(comparison: Comparison, chosen: Entry, goals: Goals) -> str:
    counts = count_answers(comparison.test, chosen.outcome, _label_count(comparison))
    if goals.shared is None or not counts.answers.any():
        return ""
    is_short = counts.right.sum() < goals.shared.value * counts.answers.sum()
    return f", {'short of' if is_short else 'against'} a target of {100 * goals.shared.value:g}%"


def _answers_on_new_rows(findings: Findings, chosen: Entry) -> Iterator[str]:
    comparison, new = findings.comparison, np.flatnonzero(~findings.audit.copied["test"])
    if not len(new):
        yield f"{_NONE_NEW.capitalize()}."
    elif answers(comparison, chosen, "them", new) != answers(comparison, chosen, "them"):
        rows = f"the {counted(len(new), 'new row')}, unlike any text that it saw"
        yield f"It {answers(comparison, chosen, rows, new)}."


def _test_rows(findings: Findings, chosen: Entry) -> str:
    comparison, test = findings.comparison, findings.comparison.test
    units = chosen.units
    if comparison.metric.name in RANKED and not goals_of(chosen):
        return f"the {units:,} test {'query that has' if units == 1 else 'queries that have'} a right answer"
    if findings.was_given("--time") and not findings.was_given("--test"):
        return f"the latest {counted(len(test), 'row')}, which were held out to test it"
    grouped = test.groups is not None and units < len(test) and comparison.metric.name not in RANKED
    return counted(len(test), "test row") + f" in {counted(units, 'group')}" * grouped


def _score(findings: Findings, chosen: Entry, rows: str) -> str:
    comparison, metric = findings.comparison, findings.comparison.metric.name
    figure = wording.score_with_unit(metric, chosen.test)
    if metric == "accuracy" and comparison.test.targets.task == "single-label":
        score = f"is right on {figure} of {rows}"
    else:
        score = f"scores {figure} in {measure(comparison)} on {rows}"
    return f"{score} (95% interval {wording.span(metric, chosen.interval)}){_score_on_new_rows(findings, chosen)}"


def measure(comparison: Comparison) -> str:
    """The metric's name, with the label that it looks for if it is about one."""
    metric, targets = comparison.metric.name, comparison.test.targets
    if metric in (*CURVES, "f1"):
        return f"{wording.metric_name(metric)} for {targets.labels[positive_place(targets)]!r}"
    return wording.metric_name(metric)


def _score_on_new_rows(findings: Findings, chosen: Entry) -> str:
    seen, score = findings.audit.copied["test"], findings.new_scores[chosen.name]
    if seen.all():
        return f", but {_NONE_NEW}"
    metric = findings.comparison.metric.name
    if score is None or wording.score(metric, score) == wording.score(metric, chosen.test):
        return ""
    new = counted(int((~seen).sum()), "new row")
    return f", and {wording.score_with_unit(metric, score)} on the {new}, unlike any text that it saw"


def _in_plain_terms(findings: Findings, chosen: Entry) -> Iterator[str]:
    """For a metric that does not say how often the model is right."""
    comparison, summary = findings.comparison, findings.summaries[chosen.name]
    task, metric = comparison.test.targets.task, comparison.metric.name
    if task == "single-label" and metric != "accuracy":
        yield f"It is right on {summary['accuracy']:.1%} of all the test rows."
    elif task == "multi-label":
        yield f"It {answers(comparison, chosen, 'the test rows')}."
    elif task == "regression" and metric != "mae":
        yield f"On average it is off by {wording.score('mae', summary['mae'])}."


def has_few_units(comparison: Comparison, chosen: Entry) -> bool:
    return chosen.units < FEWEST_UNITS


def doubts(findings: Findings, chosen: Entry) -> Iterator[str]:
    """Why those figures may not hold for the file that is saved."""
    comparison, (low, high) = findings.comparison, chosen.interval
    if has_few_units(comparison, chosen):
        yield "So small a test makes any interval unreliable."
    elif low == high:
        yield "The interval understates the doubt, as every resample scored alike."
    if chosen.refitted:
        rows = len(comparison.train) + len(comparison.test)
        yield (
            f"The saved model is not the one that was scored: with only {rows:,} labelled rows, it was then trained "
            "again on all of them, the test rows too."
        )


def goals(findings: Findings, chosen: Entry) -> Iterator[str]:
    """Which labels its precision target fails."""
    assert chosen.model is not None
    if not goals_of(chosen):
        return
    if not never_answers(chosen.model.decision):
        by_label = against_goals(chosen.model, findings.comparison.test, chosen.outcome)
        yield from answers_in_words(findings.summaries[chosen.name] | by_label)
    yield from unmet_in_words(chosen.model.tuning)


def costs(comparison: Comparison, chosen: Entry) -> Iterator[str]:
    inputs = "pairs" if comparison.test.inputs.form == "pair" else "texts"
    speed, size = wording.rounded(chosen.texts_per_second or 0), wording.size(chosen.bytes or 0)
    yield f"It reads {speed} {inputs} a second on one thread, and its file is {size}."
    if is_deep(chosen):
        yield "It needs PyTorch, even to predict: pip install 'shallows[torch]'."
