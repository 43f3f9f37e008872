"""The board in plain words. Choices rest on the validation rows, so where the test rows disagree, it says so."""

from collections.abc import Iterator

from shallows.metrics.metric import Metric
from shallows.report import wording
from shallows.report.findings import Findings
from shallows.selection.lineup import BASELINE
from shallows.selection.results import Comparison, Entry

_WORTHWHILE_SPEED = 1.5


def verdict(findings: Findings, saved: Entry) -> list[str]:
    comparison = findings.comparison
    best, metric = comparison.best, comparison.metric.name
    headline = (
        f"{best.name} is the best on validation. Its {wording.metric_name(metric)} on "
        f"{wording.counted(len(comparison.test), 'test row')} is {wording.score_with_unit(metric, best.test)} "
        f"(95% interval {wording.span(metric, best.interval)})."
    )
    return [
        headline,
        *_baseline(comparison),
        *_cheaper(comparison),
        *_upset(comparison),
        *(_outside(entry, comparison) for entry in comparison.entries if entry.model is None),
        *_routing(saved, findings),
    ]


def _baseline(comparison: Comparison) -> Iterator[str]:
    baseline = next((entry for entry in comparison.entries if entry.name == BASELINE), None)
    if baseline is comparison.best:
        yield "It ignores the text, so no model learned anything useful. Check the columns, or add rows."
    elif baseline and (baseline.tied_on_test or _ahead(baseline, comparison.metric)):
        yield f"On the test rows it does not clearly beat {BASELINE}, which ignores the text."


def _cheaper(comparison: Comparison) -> Iterator[str]:
    best, fastest, metric = comparison.best, comparison.fastest_tied, comparison.metric
    if fastest is not best:
        doubt = "" if fastest.tied_on_test else ", so the tie does not hold there"
        yield (
            f"{fastest.name} is the fastest model tied with it on validation: {_costs(fastest, best)}. "
            f"On the test rows it is {_standing(fastest, metric)}{doubt}."
        )
        return
    if sum(entry.model is not None for entry in comparison.entries) == 1 or best.name == BASELINE:
        return
    quicker = (e for e in comparison.entries if e.name != BASELINE and _speed(e, best) >= _WORTHWHILE_SPEED)
    sentence = "No faster model is tied with it on validation."
    if nearest := next(quicker, None):
        sentence += (
            f" The best of the faster ones is {nearest.name}: {_costs(nearest, best)}. "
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
    return (
        f"Beside {comparison.best.name}, {entry.name} is {_standing(entry, comparison.metric)} "
        f"(95% interval of the difference: {bounds})."
    )


def _routing(saved: Entry, findings: Findings) -> Iterator[str]:
    summary = findings.summaries[saved.name]
    if saved.model is None or "coverage" not in summary:
        return
    target = saved.model.tuning["precision"]
    opening = f"Asked for {100 * target:g}% precision, {saved.name} answers"
    if summary["precision"] is None:
        yield f"{opening} none of the test rows. Lower --precision, or add data."
    else:
        short = ", short of the target" if summary["precision"] < target else ""
        yield (
            f"{opening} {summary['coverage']:.1%} of the test rows, "
            f"and {summary['precision']:.1%} of those answers are right{short}."
        )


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
    times = "about" if speed < 1.05 else f"{speed:,.{1 if speed < 10 else 0}f} times"
    return f"{times} as fast, at {wording.size(entry.bytes or 0)} against {wording.size(best.bytes or 0)}"
