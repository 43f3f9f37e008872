"""What else there was to choose, and what it would gain and cost."""

from collections.abc import Iterator

from shallows.base import wording
from shallows.models.metrics.metric import Metric
from shallows.report.depth import deep_and_shallow, is_frozen
from shallows.report.findings import Findings
from shallows.report.performance import answers, goals_of
from shallows.selection.presets import BASELINE, CASCADE
from shallows.selection.results import Comparison, Entry
from shallows.selection.teaching import ROW_NAMES

_WORTHWHILE_SPEED = 1.5
_NOTICEABLE = 1.2  # A smaller ratio of two timings is noise.


def baseline(comparison: Comparison, chosen: Entry) -> Iterator[str]:
    blind = next((entry for entry in comparison.entries if entry.name == BASELINE), None)
    if blind is comparison.best:
        yield f"{BASELINE} ignores the text, yet no model beat it on validation."
    elif blind and blind is not chosen and not (goals_of(chosen) and beats_baseline(comparison, chosen)):
        score = wording.score_with_unit(comparison.metric.name, blind.test)
        doubt = "" if beats_baseline(comparison, chosen) else f", which {chosen.name} does not clearly beat"
        yield f"Ignoring the text scores {score}{doubt}."


def beats_baseline(comparison: Comparison, chosen: Entry) -> bool:
    """Clearly, on the test rows. It is taken on trust where the baseline was not tried."""
    blind = next((entry for entry in comparison.entries if entry.name == BASELINE), None)
    return blind is None or _is_clearly_ahead(chosen.against(blind), comparison.metric)


def best_and_faster(findings: Findings, chosen: Entry) -> Iterator[str]:
    """The best on validation, or if that was chosen, the best of the clearly faster models."""
    comparison = findings.comparison
    models = [entry for entry in comparison.entries if entry.model and entry.name not in (BASELINE, *ROW_NAMES)]
    other: Entry | None = comparison.best
    if other is chosen:
        speed = _WORTHWHILE_SPEED * (chosen.texts_per_second or 0)
        other = next((entry for entry in models if (entry.texts_per_second or 0) >= speed), None)
        if other:
            option = " (--save fastest)" * (other is comparison.fastest_tied)
            yield f"No model beat it on validation. The best of the faster ones is {other.name}{option}."
        elif len(models) > 1 and chosen in models:
            yield "No model beat it on validation, and none is much faster."
    elif other and other.name != BASELINE:
        yield f"{other.name} scored best on validation (--save best)."
    if other and other.name != BASELINE and {other, chosen} not in _deep_pairs(comparison):
        yield f"{_on_test(comparison, other, chosen)} {_price(other, chosen)}"
    if leader := upset(comparison):
        gap = wording.gap(comparison.metric.name, leader.difference)
        yield f"The test rows clearly favour {leader.name} over {comparison.best.name}, by {gap}; they choose nothing."


def _on_test(comparison: Comparison, other: Entry, chosen: Entry) -> str:
    if goals_of(chosen):
        return f"It {answers(comparison, other, 'the test rows')}."
    return f"On the test rows it is {_standing(other.against(chosen), chosen.name, comparison.metric)}."


def upset(comparison: Comparison) -> Entry | None:
    """A model that lost on validation, and clearly wins on the test rows."""
    metric = comparison.metric
    leader = max((entry for entry in comparison.entries if entry.model), key=lambda entry: metric.merit(entry.test))
    return leader if _is_clearly_ahead(leader, metric) else None


def _deep_pairs(comparison: Comparison) -> list[set[Entry]]:
    """The models that `deep` sets against each other."""
    if (pair := deep_and_shallow(comparison)) is None:
        return []
    return [set(pair), *({entry, pair[1]} for entry in comparison.entries if entry.name == CASCADE)]


def deep(comparison: Comparison) -> Iterator[str]:
    """Whether a deep model is worth it."""
    if (pair := deep_and_shallow(comparison)) is None:
        return
    (model, shallow), metric = pair, comparison.metric
    name = f"{model.name}, a frozen encoder," if is_frozen(model) else model.name
    yield f"On the test rows, {name} is {_standing(model.against(shallow), shallow.name, metric, interval=True)}."
    yield _price(model, shallow)
    cascade = next((entry for entry in comparison.entries if entry.name == CASCADE), None)
    if cascade and comparison.deferral:
        yield (
            f"{CASCADE} asks {model.name} only about the {comparison.deferral.share:.0%} of rows that {shallow.name} "
            f"is least sure of, and is {_standing(cascade.against(shallow), shallow.name, metric, interval=True)}."
        )
        yield _price(cascade, shallow)


def outside(findings: Findings, chosen: Entry) -> Iterator[str]:
    """A teacher, and the models of `--predictions`."""
    comparison = findings.comparison
    for entry in (entry for entry in comparison.entries if entry.model is None):
        standing = _standing(comparison.paired(entry, chosen), chosen.name, comparison.metric, interval=True)
        yield f"On the {findings.rows_judged(entry)}, {entry.name} is {standing}."
        if entry.texts_per_second and entry.bytes:
            yield _price(entry, chosen)


def _standing(entry: Entry, other: str, metric: Metric, *, interval: bool = False) -> str:
    """`entry` holds its difference from the `other`."""
    bounds = entry.difference_interval
    has_width = not all(wording.is_nil(metric.name, bound) for bound in bounds)
    shown = f" (95% interval {wording.span(metric.name, bounds, '+')})" if interval and has_width else ""
    if wording.is_nil(metric.name, entry.difference):
        return f"level with {other}{shown}"
    side = "ahead of" if metric.merit(entry.difference) > 0 else "behind"
    doubt = "which could be chance" if entry.tied_on_test else "a clear difference"
    return f"{wording.gap(metric.name, entry.difference)} {side} {other}{shown}, {doubt}"


def _is_clearly_ahead(entry: Entry, metric: Metric) -> bool:
    is_clear = not (entry.tied_on_test or wording.is_nil(metric.name, entry.difference))
    return is_clear and metric.merit(entry.difference) > 0


def _price(entry: Entry, other: Entry) -> str:
    """Both must have been timed and sized."""
    assert entry.texts_per_second and other.texts_per_second and entry.bytes
    ratio = entry.texts_per_second / other.texts_per_second
    if ratio > _NOTICEABLE:
        speed = f"predicts {wording.rounded(ratio)} times as fast"
    elif ratio < 1 / _NOTICEABLE:
        speed = f"takes {wording.rounded(1 / ratio)} times as long to predict"
    else:
        speed = "predicts about as fast"
    return f"{entry.name} {speed}, and its file is {wording.size(entry.bytes)}."
