"""Thresholds on probabilities, chosen on held-out rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shallows.data.examples import Examples
from shallows.models.decision import NEVER, Decision, Float64, ManyLabels, OneLabel
from shallows.models.metrics.answers import count_answers, share_bounds, tries_to_show
from shallows.models.metrics.metric import Metric
from shallows.models.scorer import Scores
from shallows.selection.goals import Goal, Goals

Thresholded = OneLabel | ManyLabels

_FEWEST_POSITIVES = 5  # Below this, a label's own threshold is noise, and it takes the global one.


class Sweep(NamedTuple):
    """Thresholds from high to low, each midway between two values; how many answers pass each; how many are right."""

    cuts: Float64
    answers: np.ndarray
    right: np.ndarray

    @staticmethod
    def of(confidence: np.ndarray, is_right: np.ndarray) -> "Sweep":
        order = np.argsort(-confidence)
        ordered = confidence[order]
        below = np.append(ordered[1:], -np.finfo(float).tiny)[: len(ordered)]
        ends = np.flatnonzero(ordered > below)
        return Sweep((ordered[ends] + below[ends]) / 2, ends + 1, np.cumsum(is_right[order])[ends])


class Fitted(NamedTuple):
    """`unmet` has, for each goal that the rows cannot show, its `labels` and the `more_rows` that would (or None)."""

    decision: Thresholded
    unmet: tuple[dict[str, Any], ...]


def tune_thresholds(decision: Decision, scores: Scores, held: Examples, metric: Metric) -> Decision:
    """For multi-label: one threshold for micro F1, or one for each label for macro F1."""
    if not isinstance(decision, ManyLabels) or metric.name not in ("micro_f1", "macro_f1"):
        return decision
    probabilities = decision.probabilities(scores)
    truth = held.targets.values[:, : len(decision.labels)]
    thresholds = np.full(len(decision.labels), _best_f1_threshold(probabilities.ravel(), truth.ravel()))
    if metric.name == "macro_f1":
        for label in np.flatnonzero(truth.sum(axis=0) >= _FEWEST_POSITIVES):
            thresholds[label] = _best_f1_threshold(probabilities[:, label], truth[:, label])
    return replace(decision, thresholds=thresholds)


def _best_f1_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    if not truth.any():
        return 0.5
    cuts, answers, right = Sweep.of(probabilities, truth)
    return float(cuts[(right / (answers + truth.sum())).argmax()])


def fit_thresholds(decision: Thresholded, scores: Scores, held: Examples, goals: Goals) -> Fitted:
    """The thresholds that meet the goals with 95% confidence. A label without a goal keeps its threshold."""
    probabilities = decision.probabilities(scores)
    label_rows = held.targets.counts()
    thresholds: dict[int, float] = {}
    sweeps = []
    for goal, places in goals.by_threshold(decision):
        if goal.measure == "threshold":
            thresholds |= dict.fromkeys(places, goal.value)
            continue
        sweep = _sweep_of(decision, probabilities, scores.answerable, held, goal, places)
        rows = int(label_rows[places].sum())
        if goal.measure == "precision":
            threshold = max(_for_precision(sweep, goal.value), _floor(decision))
        else:
            threshold = _for_recall(sweep, goal, rows)
        if not math.isnan(threshold):
            thresholds |= dict.fromkeys(places, threshold)
        sweeps.append((goal, places, sweep, rows))
    decision = set_thresholds(decision, thresholds)

    # Of two labels one threshold can move the other, so the goals are checked on the decision as it ends up.
    counts = count_answers(held, decision.outcome(scores), len(decision.labels))
    unmet = []
    for goal, places, sweep, rows in sweeps:
        tries = counts.answers[places].sum() if goal.measure == "precision" else rows
        if not tries or share_bounds(counts.right[places].sum(), tries)[0] < goal.value:
            labels = tuple(str(decision.labels[place]) for place in places)
            unmet.append({"labels": labels, "more_rows": _more_rows(sweep, goal, rows)})
    return Fitted(decision, tuple(unmet))


def set_thresholds(decision: Thresholded, by_place: Mapping[int, float]) -> Thresholded:
    """Of two exclusive labels, one that is given from under a half takes those rows from the other."""
    thresholds = decision.thresholds.copy()
    thresholds[list(by_place)] = list(by_place.values())
    if isinstance(decision, OneLabel) and len(thresholds) == 2 and thresholds.max() >= 0.5:
        other = thresholds.argmax()
        thresholds[other] = max(thresholds[other], 1 - thresholds.min())
    return decision.with_thresholds(thresholds)


def _sweep_of(
    decision: Thresholded, probabilities: Float64, answerable: np.ndarray, held: Examples, goal: Goal, places: list[int]
) -> Sweep:
    """Over the answers that these labels would give if they had no threshold."""
    truth = held.targets.values
    if isinstance(decision, ManyLabels):
        return Sweep.of(probabilities[:, places[0]], truth[:, places[0]])
    if len(decision.labels) == 2 and goal.measure == "recall":
        return Sweep.of(probabilities[answerable, places[0]], truth[answerable] == places[0])
    likeliest = probabilities.argmax(axis=1)
    rows = np.flatnonzero(answerable & np.isin(likeliest, places))
    return Sweep.of(probabilities[rows, likeliest[rows]], truth[rows] == likeliest[rows])


def _for_precision(sweep: Sweep, precision: float) -> float:
    """The lowest threshold that shows it."""
    shown = np.flatnonzero(share_bounds(sweep.right, sweep.answers)[0] >= precision)
    return float(sweep.cuts[shown[-1]]) if len(shown) else NEVER


def _floor(decision: Thresholded) -> float:
    """The lowest probability that an answer can have."""
    return 1 / len(decision.labels) if isinstance(decision, OneLabel) else 0.0


def _for_recall(sweep: Sweep, goal: Goal, rows: int) -> float:
    """The highest threshold that shows it, or else that finds all that can be found; NaN if that is nothing."""
    if not sweep.right.any():
        return math.nan
    shown = np.flatnonzero(share_bounds(sweep.right, rows)[0] >= goal.value)
    return float(sweep.cuts[shown[0] if len(shown) else sweep.right.argmax()])


def _more_rows(sweep: Sweep, goal: Goal, rows: int) -> int | None:
    """How many more rows of these labels would show the goal, if the new ones scored like the old."""
    tries = sweep.answers if goal.measure == "precision" else np.full(len(sweep.right), max(rows, 1))
    promising = sweep.right > goal.value * tries
    if not promising.any():
        return None
    growth = tries_to_show(sweep.right[promising] / tries[promising], goal.value) / tries[promising]
    return math.ceil((growth.min() - 1) * rows) if growth.min() > 1 else None


def tuning_of(goals: Goals, unmet: Sequence[dict[str, Any]], refused: dict[str, float]) -> dict[str, Any]:
    """What a model keeps of a fit."""
    return goals.as_tuning() | ({"unmet": tuple(unmet)} if unmet else {}) | refused


def refused_shares(decision: Decision, scores: Scores) -> dict[str, float]:
    """A model keeps those of its held-out rows, as what to expect while its inputs stay the same."""
    if not decision.may_abstain:
        return {}
    return {name: float(flags.mean()) for name, flags in decision.refusals(scores)._asdict().items()}


def thresholds_by_label(decision: Decision) -> dict[str, float | None]:
    """The least probability at which it gives each label; None for never. Empty if it chooses no labels."""
    if not isinstance(decision, Thresholded):
        return {}
    each = zip(decision.labels, decision.thresholds.tolist(), strict=True)
    return {str(label): None if least > 1 else least for label, least in each}


def never_answers(decision: Decision) -> bool:
    return isinstance(decision, Thresholded) and bool(decision.thresholds.min() > 1)
