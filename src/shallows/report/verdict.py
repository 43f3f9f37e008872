"""The board in plain words, for whoever decides: the saved model first, and then what else they could choose."""

from collections.abc import Iterator

from shallows.base import wording
from shallows.base.phrases import counted
from shallows.base.wording import compact
from shallows.models.metrics.metric import Metric
from shallows.report.abstention import answers_in_words
from shallows.report.depth import NEEDS_PYTORCH, deep_and_shallow, depth_in_words, is_deep, price
from shallows.report.findings import Findings
from shallows.selection.goals import Goals
from shallows.selection.lineup import BASELINE, BLEND
from shallows.selection.model_thresholds import against_goals
from shallows.selection.results import Comparison, Entry
from shallows.selection.significance import resampled_units
from shallows.selection.thresholds import unmet_in_words

_WORTHWHILE_SPEED = 1.5
_FEWEST_TO_RESAMPLE = 30


def verdict(findings: Findings, saved: Entry) -> list[str]:
    """Its paragraphs."""
    comparison = findings.comparison
    paragraphs = [
        [f"The model to save is {saved.name}.", _score(saved, findings), *_routing(saved, findings)],
        [*_refit(saved, comparison), *_baseline(saved, comparison), *_costs(saved)],
        [*_alternatives(saved, comparison), *_upset(comparison)],
        depth_in_words(comparison),
        *([_outside(entry, comparison)] for entry in comparison.entries if entry.model is None),
    ]
    return list(filter(None, map(" ".join, paragraphs)))


def _score(saved: Entry, findings: Findings) -> str:
    comparison, metric = findings.comparison, findings.comparison.metric.name
    units = resampled_units(comparison.metric, comparison.test, saved.outcome)
    grouped = comparison.test.groups is not None and units < len(comparison.test)
    rows = counted(len(comparison.test), "test row") + f" in {counted(units, 'group')}" * grouped
    words = (
        f"Its {wording.metric_name(metric)} is {wording.score_with_unit(metric, saved.test)} on {rows} "
        f"(95% interval {wording.span(metric, saved.interval)}){_on_new_rows(saved, findings)}."
    )
    if units < _FEWEST_TO_RESAMPLE:
        return f"{words} So few {'groups' if grouped else 'distinct rows'} make any interval unreliable."
    low, high = saved.interval
    return words + " The interval understates the doubt, as every resample scored alike." * (low == high)


def _on_new_rows(saved: Entry, findings: Findings) -> str:
    seen, score = findings.audit.copied["test"], findings.new_scores[saved.name]
    if seen.all():
        return ", but no test row is new: each resembles a text that the models or their teacher saw"
    if score is None or not findings.new_rows_differ:
        return ""
    figure = wording.score_with_unit(findings.comparison.metric.name, score)
    return f", and {figure} on the {int((~seen).sum()):,} of them that resemble no text that it saw"


def _routing(saved: Entry, findings: Findings) -> Iterator[str]:
    if saved.model is None or not (goals := Goals.saved_in(saved.model.tuning)):
        return
    summary = findings.summaries[saved.name] | against_goals(saved.model, findings.comparison.test, saved.outcome)
    opening = f"Asked for {goals.shared or 'the precision of some labels'}, it"
    if "coverage" not in summary:
        yield f"{opening} gives a label only where it is sure enough, and its test scores are of those answers."
    elif summary["precision"] is None:
        yield f"{opening} answers none of the test rows. Lower --precision, or add data."
    else:
        short = ", short of the target" if goals.shared and summary["precision"] < goals.shared.value else ""
        yield (
            f"{opening} answers {summary['coverage']:.1%} of the test rows, "
            f"and {summary['precision']:.1%} of those answers are right{short}."
        )
    yield from answers_in_words(summary)
    yield from unmet_in_words(saved.model.tuning)


def _refit(saved: Entry, comparison: Comparison) -> Iterator[str]:
    if saved.refitted:
        rows = len(comparison.train) + len(comparison.test)
        yield (
            f"The saved model is not the one that was scored: with only {rows:,} labelled rows, it was then trained "
            "again on all of them, the test rows too."
        )


def _baseline(saved: Entry, comparison: Comparison) -> Iterator[str]:
    baseline = next((entry for entry in comparison.entries if entry.name == BASELINE), None)
    if baseline is comparison.best:
        yield f"{BASELINE} ignores the text, yet no model beat it on validation. Check the columns, or add rows."
        if comparison.metric.name == "accuracy":
            yield "If one label is rare, try --metric macro_f1."
    elif baseline and baseline is not saved:
        score, gap = wording.score_with_unit(comparison.metric.name, baseline.test), baseline.against(saved)
        beaten = not (gap.tied_on_test or _ahead(gap, comparison.metric))
        yield f"Ignoring the text scores {score}{'' if beaten else ', which it does not clearly beat'}."


def _costs(saved: Entry) -> Iterator[str]:
    speed, size = compact(saved.texts_per_second or 0), wording.size(saved.bytes or 0)
    yield f"{saved.name} reads {speed} texts a second on one thread, and its file is {size}."
    if is_deep(saved):
        yield NEEDS_PYTORCH


def _alternatives(saved: Entry, comparison: Comparison) -> Iterator[str]:
    """The best, the full blend, and the best of the clearly faster models."""
    models = [entry for entry in comparison.entries if entry.model and entry.name != BASELINE]
    speed = _WORTHWHILE_SPEED * (saved.texts_per_second or 0)
    faster = next((entry for entry in models if (entry.texts_per_second or 0) >= speed), None)
    priced = set(deep_and_shallow(comparison) or ())
    if saved is comparison.best and len(models) > 1:
        yield "It is the best on validation."
    for entry in models:
        if entry is comparison.best:
            role = "the best on validation (--save best)"
        elif entry is faster:
            role = "the best of the faster models" + " (--save fastest)" * (entry is comparison.fastest_tied)
        elif entry.name == BLEND:
            role = "the full blend"
        else:
            continue
        if entry is not saved and {entry, saved} != priced:
            standing = _standing(entry.against(saved), comparison.metric)
            yield f"{entry.name}, {role}, takes {price(entry, saved)}; on the test rows it is {standing}."


def _upset(comparison: Comparison) -> Iterator[str]:
    metric, best = comparison.metric, comparison.best
    leader = max((entry for entry in comparison.entries if entry.model), key=lambda entry: metric.merit(entry.test))
    if not leader.tied_on_test and _ahead(leader, metric):
        yield (
            f"The test rows clearly favour {leader.name} over {best.name}, by "
            f"{wording.gap(metric.name, leader.difference)}. They choose nothing, but check whether they differ from "
            "the training rows."
        )


def _outside(entry: Entry, comparison: Comparison) -> str:
    bounds = wording.span(comparison.metric.name, entry.difference_interval, "+")
    rows = "test rows" if entry.rows is None else f"{counted(len(entry.rows), 'test row')} that neither has seen"
    cost = f", for {price(entry, comparison.best)}" if entry.texts_per_second and entry.bytes else ""
    return (
        f"Against {comparison.best.name} on the {rows}, {entry.name} is {_standing(entry, comparison.metric)} "
        f"(95% interval {bounds}){cost}."
    )


def _standing(entry: Entry, metric: Metric) -> str:
    if entry.difference == 0:
        return "level"
    lead = f"{wording.gap(metric.name, entry.difference)} {'ahead' if _ahead(entry, metric) else 'behind'}"
    return f"{lead}, which could be chance" if entry.tied_on_test else f"{lead}, a clear difference"


def _ahead(entry: Entry, metric: Metric) -> bool:
    return metric.merit(entry.difference) > 0
