"""Thresholds on probabilities, chosen on held-out rows."""

from dataclasses import replace

import numpy as np

from shallows.base.progress import log
from shallows.data.examples import Examples
from shallows.models.decision import Decision, ManyLabels, OneLabel
from shallows.models.metrics.metric import Metric
from shallows.models.scorer import Scores

_CONFIDENCE_Z = 1.645  # One-sided, 95%.
_FEWEST_POSITIVES = 5  # Below this, a label's own threshold is noise, and it takes the global one.
NEVER = 2.0


def tune_thresholds(decision: Decision, scores: Scores, held: Examples, metric: Metric) -> Decision:
    """For multi-label: one threshold for micro F1, or one for each label for macro F1."""
    if not isinstance(decision, ManyLabels) or metric.name not in ("micro_f1", "macro_f1"):
        return decision
    probabilities, truth = decision.probabilities(scores), held.targets.values[:, : len(decision.labels)]
    thresholds = np.full(len(decision.labels), _best_f1_threshold(probabilities.ravel(), truth.ravel()))
    if metric.name == "macro_f1":
        for label in np.flatnonzero(truth.sum(axis=0) >= _FEWEST_POSITIVES):
            thresholds[label] = _best_f1_threshold(probabilities[:, label], truth[:, label])
    return replace(decision, thresholds=thresholds)


def abstaining(decision: OneLabel, scores: Scores, held: Examples, precision: float) -> OneLabel:
    """The lowest threshold at which Wilson's lower bound on the answers' precision reaches `precision`."""
    confidence = decision.probabilities(scores).max(axis=1)[scores.known]
    cuts, answered, right = _sweep(confidence, (decision.choose(scores) == held.targets.values)[scores.known])
    share, spread = right / answered, _CONFIDENCE_Z**2 / answered
    bound = (share + spread / 2 - np.sqrt(spread * share * (1 - share) + spread**2 / 4)) / (1 + spread)
    reached = np.flatnonzero(bound >= precision)
    return replace(decision, abstain_below=float(cuts[reached[-1]]) if len(reached) else NEVER)


def warn_if_silent(decision: Decision, precision: float | None) -> None:
    if isinstance(decision, OneLabel) and decision.abstain_below == NEVER:
        log.warning(
            f"No threshold shows a precision of {precision} on the held-out rows, so the model always abstains. "
            "Lower --precision, or add data."
        )


def _best_f1_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    if not truth.any():
        return 0.5
    cuts, answered, right = _sweep(probabilities, truth)
    return float(cuts[(right / (answered + truth.sum())).argmax()])


def _sweep(confidence: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Thresholds from high to low, each midway between two values; how many pass each; how many are right."""
    order = np.argsort(-confidence)
    ordered = confidence[order]
    below = np.append(ordered[1:], -np.finfo(float).tiny)[: len(ordered)]
    ends = np.flatnonzero(ordered > below)
    return (ordered[ends] + below[ends]) / 2, ends + 1, np.cumsum(right[order])[ends]
