"""The board in plain words. Choices rest on the validation rows, so where the test rows disagree, it says so."""

from collections.abc import Iterator

from shallows.base.phrases import counted
from shallows.models.metrics.metric import Metric
from shallows.report import wording
from shallows.report.abstention import answers_in_words
from shallows.report.depth import NEEDS_PYTORCH, depth_in_words, is_deep, price
from shallows.report.findings import Findings
from shallows.selection.abstention import against_goals
from shallows.selection.goals import Goals
from shallows.selection.lineup import BASELINE, FUSED
from shallows.selection.results import Comparison, Entry
from shallows.selection.significance import resampled_units
from shallows.selection.thresholds import unmet_in_words

_WORTHWHILE_SPEED = 1.5
_FEWEST_TO_RESAMPLE = 30


def verdict(findings: Findings, saved: Entry) -> list[str]:
    comparison = findings.comparison
    best, metric = comparison.best, comparison.metric.name
    name, score = wording.metric_name(metric), wording.score_with_unit(metric, best.test)
    units = resampled_units(comparison.metric, comparison.test, best.outcome)
    unit = "row" if units == len(comparison.test) else "group"
    return [
        f"{best.name} is the best on validation, with a test {name} of {score}{_on_new_rows(findings)}.",
        f"The 95% interval, from {counted(units, f'test {unit}')}, is "
        f"{wording.span(metric, best.interval)}{_caveat(best, units, unit)}. {_baseline(comparison)}".rstrip(),
        *depth_in_words(comparison),
        _why_saved(saved, comparison) + f" {NEEDS_PYTORCH}" * is_deep(saved),
        *_cheaper(comparison, saved),
        *_upset(comparison),
        *(_outside(entry, comparison) for entry in comparison.entries if entry.model is None),
        *_routing(saved, findings),
    ]


def _on_new_rows(findings: Findings) -> str:
    comparison, seen = findings.comparison, findings.audit.copied["test"]
    if seen.all():
        return ", but no test row is new: each resembles a text that the models or their teacher saw"
    if not findings.new_rows_differ or (score := findings.new_scores[comparison.best.name]) is None:
        return ""
    figure, rows = wording.score_with_unit(comparison.metric.name, score), counted(int((~seen).sum()), "new row")
    return f", or {figure} on the {rows}, unlike any text that the models saw"


def _caveat(best: Entry, units: int, unit: str) -> str:
    """Resampling shows only the outcomes that the rows hold."""
    low, high = best.interval
    if units < _FEWEST_TO_RESAMPLE:
        return f", but so few {unit}s make any interval unreliable"
    return ", which understates the doubt, as every resample scored alike" if low == high else ""


def _baseline(comparison: Comparison) -> str:
    baseline = next((entry for entry in comparison.entries if entry.name == BASELINE), None)
    if baseline is None:
        return ""
    if baseline is comparison.best:
        rare = " If one label is rare, try --metric macro_f1." if comparison.metric.name == "accuracy" else ""
        return f"It ignores the text, yet no model beat it on validation. Check the columns, or add rows.{rare}"
    score = wording.score_with_unit(comparison.metric.name, baseline.test)
    beaten = not (baseline.tied_on_test or _ahead(baseline, comparison.metric))
    return f"Ignoring the text scores {score}{'' if beaten else ', which it does not clearly beat'}."


def _why_saved(saved: Entry, comparison: Comparison) -> str:
    best, opening = comparison.best, f"The model to save is {saved.name}"
    if saved is best:
        table = next((entry for entry in comparison.entries if entry.name == FUSED and entry.model), None)
        behind = table is not None and not table.tied
        return f"{opening}, the best{f': {FUSED} is clearly behind it on validation' if behind else ''}."
    if saved is comparison.recommended:
        kind = "is one lookup table" if saved.name == FUSED else "answers most texts from one lookup table"
        reason = f"it {kind}, and is tied with {best.name} on validation"
    elif saved is comparison.fastest_tied:
        reason = f"it is the fastest model tied with {best.name} on validation"
    else:
        reason = "it was asked for"
    doubt = ", so the tie does not hold there" if saved.tied and not saved.tied_on_test else ""
    return (
        f"{opening}: {reason}; {_costs(saved, best)}. "
        f"On the test rows it is {_standing(saved, comparison.metric)}{doubt}."
    )


def _cheaper(comparison: Comparison, saved: Entry) -> Iterator[str]:
    best, fastest, metric = comparison.best, comparison.fastest_tied, comparison.metric
    if fastest is saved and saved is not best:
        return
    if fastest is not best:
        doubt = "" if fastest.tied_on_test else ", so the tie does not hold there"
        yield (
            f"{fastest.name} is the fastest model tied with {best.name} on validation: {_costs(fastest, best)}. "
            f"On the test rows it is {_standing(fastest, metric)}{doubt}."
        )
        return
    rivals = [entry for entry in comparison.entries[1:] if entry.model and entry.name != BASELINE]
    if not rivals or best.name == BASELINE:
        return
    quicker = (entry for entry in rivals if _speed(entry, best) >= _WORTHWHILE_SPEED)
    sentence = f"No faster model is tied with {best.name} on validation."
    if nearest := next(quicker, None):
        sentence += (
            f" The best of the clearly faster ones is {nearest.name}: {_costs(nearest, best)}. "
            f"On the test rows it is {_standing(nearest, metric)}."
        )
    yield sentence


def _upset(comparison: Comparison) -> Iterator[str]:
    metric, best = comparison.metric, comparison.best
    leader = max((entry for entry in comparison.entries if entry.model), key=lambda entry: metric.merit(entry.test))
    if not leader.tied_on_test and _ahead(leader, metric):
        yield (
            f"The test rows clearly favour {leader.name}, by {wording.gap(metric.name, leader.difference)}. "
            f"They choose nothing, so {best.name} stays the best; check whether they differ from the training rows."
        )


def _outside(entry: Entry, comparison: Comparison) -> str:
    bounds = wording.span(comparison.metric.name, entry.difference_interval, "+")
    rows = "test rows" if entry.rows is None else f"{counted(len(entry.rows), 'test row')} that neither has seen"
    cost = f", for {price(entry, comparison.best)}" if entry.texts_per_second and entry.bytes else ""
    return (
        f"Against {comparison.best.name} on the {rows}, {entry.name} is {_standing(entry, comparison.metric)} "
        f"(95% interval {bounds}){cost}."
    )


def _routing(saved: Entry, findings: Findings) -> Iterator[str]:
    if saved.model is None or not (goals := Goals.saved_in(saved.model.tuning)):
        return
    summary = findings.summaries[saved.name] | against_goals(saved.model, findings.comparison.test, saved.outcome)
    opening = f"Asked for {goals.shared or 'the precision of some labels'}, {saved.name}"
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
    yield " ".join([*answers_in_words(summary), *unmet_in_words(saved.model.tuning)])


def _standing(entry: Entry, metric: Metric) -> str:
    if entry.difference == 0:
        return "level"
    lead = f"{wording.gap(metric.name, entry.difference)} {'ahead' if _ahead(entry, metric) else 'behind'}"
    return f"{lead}, which could be chance" if entry.tied_on_test else f"{lead}, a clear difference"


def _ahead(entry: Entry, metric: Metric) -> bool:
    return metric.merit(entry.difference) > 0


def _speed(entry: Entry, other: Entry) -> float:
    return (entry.texts_per_second or 0) / (other.texts_per_second or 1)


def _costs(entry: Entry, best: Entry) -> str:
    speed = _speed(entry, best)
    times = "about" if 0.95 < speed < 1.05 else f"{speed:,.{1 if speed < 10 else 0}f} times"
    return f"{times} as fast, at {wording.size(entry.bytes or 0)} against {wording.size(best.bytes or 0)}"
